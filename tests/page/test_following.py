"""What an open page does when the memory, or its server, changes under it."""

import pytest

from tests.support.browser import PageServer

expect = pytest.importorskip("playwright.sync_api").expect


def look_again(page):
    """Spares the wait for the next poll."""
    page.clock.fast_forward(1000)


@pytest.fixture(autouse=True)
def clock(page):
    page.clock.install()


def project(machine, name, *texts):
    (folder := machine.root / name).mkdir()
    machine("import", "--here", "-", stdin="".join(f"2026-01-01 {t}\n" for t in texts), cwd=folder)


def test_erased_text_leaves_reviews_editors_and_a_removed_project(direct, page, open_live):
    project(direct, "shop", "The zanzibar API listens on port 30.", "wombat", "unrelated")
    direct("note", "--project", "shop", "The API now listens on port 90.")
    server = open_live(direct, at="memory=shop&view=review")
    body, field, press = page.locator("body"), page.locator("textarea"), page.keyboard.press
    expect(body).to_contain_text("zanzibar")
    direct("redact", "shop:0", "--yes"), look_again(page)
    expect(body).to_contain_text("Nothing is left to judge.")
    assert "zanzibar" not in page.content()

    page.goto(f"{server.base}#memory=shop&view=note&id=1")
    page.get_by_role("button", name="Edit").click()
    direct("redact", "shop:2", "--yes"), look_again(page)
    expect(body).not_to_contain_text("unrelated")
    expect(field).to_have_value("wombat")
    direct("redact", "shop:1", "--yes"), look_again(page)
    expect(field).to_have_count(0)
    expect(body).not_to_contain_text("wombat")

    page.get_by_text("#shop:3").click()
    expect(page.locator("#panel h2")).to_have_text("Note #shop:3")
    press("e"), field.wait_for()
    direct("projects", "remove", "shop", "--yes"), look_again(page)
    expect(page.locator("#panel")).to_contain_text("There is no project")
    expect(field).to_have_count(0)
    assert "port 90" not in page.content()
    assert page.locator("option").all_inner_texts() == ["Global (0 notes)"]


def test_an_edit_outlasts_a_renaming_a_merge_and_a_restart(direct, page, open_live):
    project(direct, "shop", "of the shop"), project(direct, "mall", "first", "second")
    server = open_live(direct, at="memory=shop&view=note&id=0")
    title, field, press = page.locator("#panel h2"), page.locator("textarea"), page.keyboard.press
    press("e"), field.fill("renamed")
    direct("projects", "rename", "shop", "store"), press("Enter")
    expect(title).to_have_text("Note #store:1")

    press("e"), field.fill("merged")
    direct("projects", "merge", "store", "mall"), press("Enter")
    expect(title).to_have_text("Note #mall:3")  # not #mall:1, which is another note
    expect(page.locator("dialog")).to_contain_text("changed meanwhile")

    server.process.terminate(), server.process.wait(), press("Enter")
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    expect(title).to_have_text("Note #mall:3")
    page.goto(PageServer(direct, "--port", server.port).address)
    expect(title).to_have_text("Overview")
    field.press("Enter")
    expect(title).to_have_text("Note #mall:4")
    history = direct.json("show", "mall:4")["lines"]
    assert [line["text"] for line in history] == ["of the shop", "renamed", "merged"]


def test_a_slip_of_the_hand_changes_nothing(direct, page, open_live):
    direct.fill(["as it was", "another"])
    open_live(direct, at="view=note&id=0")
    toast, press = page.locator("#toast"), page.keyboard.press
    press("e"), press("Enter")
    expect(toast).to_contain_text("Nothing was changed.")
    assert direct.texts() == ["as it was", "another"]

    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    page.get_by_role("button", name="Pin").dblclick()
    expect(toast).to_contain_text("Pinned")
    held = []
    page.route("**/note?*id=1", lambda route: held.append(route))
    with page.expect_request("**/note?*id=1"):
        page.get_by_text("#1", exact=True).click()
    press("x")  # while #0 is still on the screen
    expect(toast).to_be_empty()
    held[0].continue_()
    expect(page.locator("#panel h2")).to_have_text("Note #1")
    assert len(sent) == 1


def test_a_draft_outlasts_its_note(direct, page, open_live):
    direct.fill(["retracted", "moved", "The safe opens with zanzibar."])
    project(direct, "shop", "of the shop")
    server = open_live(direct, at="view=wake")
    dialog, field, press = page.locator("dialog"), page.locator("textarea"), page.keyboard.press

    def draft(note_id, text):
        page.goto(f"{server.base}#view=note&id={note_id}")
        expect(page.locator("#panel h2")).to_have_text(f"Note #{note_id}")
        press("e"), field.fill(text)

    def save_as(note_id):
        page.keyboard.down("Enter")
        expect(dialog).to_contain_text("to the global memory as a new note")
        expect(dialog.locator("form")).not_to_have_attribute("aria-busy", "true")
        page.keyboard.down("Enter"), page.keyboard.up("Enter")  # it is still held
        assert dialog.locator("form").get_attribute("aria-busy") is None
        press("Enter")
        expect(page.locator("#panel h2")).to_have_text(f"Note #{note_id}")

    draft(0, "first draft"), direct("retract", 0), save_as(3)
    draft(1, "second draft"), direct("move", 1, "--project", "shop"), save_as(4)
    draft(2, "The safe opens with zanzibar2. Ask Ines first.")
    direct("redact", 2, "--yes"), look_again(page)
    expect(field).to_have_value("…. Ask Ines first.")
    expect(page.locator("body")).not_to_contain_text("zanzibar")
    save_as(5)
    assert direct.texts()[3:] == ["first draft", "second draft", "…. Ask Ines first."]


def test_a_draft_outlasts_escape_back_and_a_reload_but_no_erasure(direct, page, open_live):
    direct.fill(["The safe opens with zanzibar.", "another"])
    open_live(direct, at="view=notes")
    field, banner, press = page.locator("textarea"), page.locator(".draft"), page.keyboard.press
    typed = "The safe opens with zanzibar. Ask first."
    page.get_by_text("#0", exact=True).click()
    page.get_by_role("button", name="Edit").click(), field.fill(typed), press("Escape")
    expect(banner).to_contain_text("Not saved yet: Edit #0")
    for leave in (page.go_back, page.reload):
        banner.get_by_text("Continue").click()
        expect(field).to_have_value(typed)
        leave()
        expect(banner).to_be_visible()

    direct("cue", 0, "open the safe")  # which the draft has not seen
    banner.get_by_text("Continue").click(), press("Enter")
    expect(page.locator("dialog")).to_contain_text("changed meanwhile")
    expect(page.get_by_label("Cues")).to_have_value("open the safe")
    press("Escape"), direct("redact", 0, "--yes"), page.reload()
    banner.get_by_text("Continue").click()
    expect(field).to_have_value("…. Ask first.")
    stored = page.evaluate("JSON.stringify(sessionStorage)")
    assert "Ask first" in stored and "zanzibar" not in stored and "safe" not in stored
    press("Escape"), banner.get_by_text("Discard").click()
    assert "Ask first" not in page.evaluate("JSON.stringify(sessionStorage)")
