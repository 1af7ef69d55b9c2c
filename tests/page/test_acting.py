"""What a person does on the live page."""

import json

import pytest

from tests.support.leaks import files_holding
from tests.support.pairs import LONG, settle

expect = pytest.importorskip("playwright.sync_api").expect


def marks_of(machine, note_id):
    return next(line for line in machine.json("show", note_id)["lines"] if line["first"] == note_id)


def press_button(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_each_action_on_a_note(direct, page, open_live):
    (shop := direct.root / "shop").mkdir()
    direct("note", "--here", "the shop's own", cwd=shop)
    direct("note", "Deploy on Monday."), direct("note", "the word is zanzibar")
    open_live(direct, at="view=note&id=0")
    title, card, press = page.locator("#panel h2"), page.locator(".card"), page.keyboard.press
    assert "token" not in page.url

    press("e"), page.fill("textarea", "--help <b>Tuesday</b>"), press("Enter")
    expect(title).to_have_text("Note #2")
    assert direct.texts()[2] == "--help <b>Tuesday</b>"
    assert marks_of(direct, 0)["replaced_by"] == [2]
    for key, tags in [("p", ["pinned"]), ("p", []), ("x", ["retracted"]), ("u", [])]:
        press(key)
        expect(card.locator(".tag")).to_have_text(tags)
        assert [mark for mark in ("pinned", "retracted") if mark in marks_of(direct, 2)] == tags
    press("m"), press("Enter")
    expect(title).to_have_text("Note #shop:2")
    assert "Tuesday" in direct("show", "shop:2") and marks_of(direct, 2)["moved"]

    page.go_back()
    expect(card).to_contain_text("It is now #shop:2.")
    card.get_by_role("link").click()
    expect(title).to_have_text("Note #shop:2")

    press("/"), page.keyboard.type("#1"), press("Enter")
    expect(title).to_have_text("Note #1")
    press_button(page, "Redact…")
    expect(page.locator("dialog")).to_contain_text("cannot be undone")
    press("Enter")  # Cancel has the focus
    expect(page.locator("dialog")).to_have_count(0)
    assert files_holding(direct.home, "zanzibar")
    press_button(page, "Redact…"), page.locator("dialog").wait_for(), press_button(page, "Erase")
    expect(card.locator(".tag")).to_have_text("redacted")
    assert not files_holding(direct.home, "zanzibar") and "zanzibar" not in page.content()


def test_a_refused_edit_keeps_what_was_typed(direct, page, open_live):
    direct.fill([f"first {LONG}", f"second {LONG}"])
    direct("nap", "0-1", "an agent's summary")
    open_live(direct, at="view=block&id=0-1")
    dialog, field, press = page.locator("dialog"), page.locator("textarea"), page.keyboard.press

    press("e"), field.fill("x" * 281), press("Enter")
    expect(dialog).to_contain_text("Too long")
    field.fill("my summary")
    direct("rewrite", "0-1", "somebody else's")
    expect(page.locator(".card")).to_contain_text("somebody else's")  # behind the dialog
    press("Enter")
    expect(dialog).to_contain_text("changed meanwhile")
    assert field.input_value() == "my summary" and "somebody else's" in dialog.inner_text()
    assert "#0-1 somebody else's" in direct("zoom", "0-3")
    press("Enter")
    expect(page.locator(".card")).to_contain_text("my summary")

    page.get_by_text("#0", exact=True).click()
    press_button(page, "Edit"), field.fill("my correction")
    direct("amend", 0, "an agent's correction")
    press("Enter")
    expect(dialog).to_contain_text("an agent's correction")
    assert field.input_value() == "my correction" and len(direct.texts()) == 3
    press("Enter")
    expect(page.locator("#panel h2")).to_have_text("Note #3")
    assert marks_of(direct, 2)["replaced_by"] == [3]


def test_review_and_conflicts_by_keyboard(pair, page, open_live):
    first, second = pair
    facts = ["The API listens on port {}.", "Backups are kept for {} days in cold storage."]
    first.fill([f"one {LONG}", f"two {LONG}", "Lunch is at noon.", *(f.format(30) for f in facts)])
    first.fill([fact.format(90) for fact in facts], "2026-02-01")
    settle(first, second)
    for machine, word in ((first, "ours"), (second, "theirs")):
        machine("nap", "0-1", f"{word} in short"), machine("amend", 2, f"Lunch: {word}")
    settle(first, second, first)
    open_live(first, at="view=conflicts")
    cards, press = page.locator(".card"), page.keyboard.press

    assert "this machine" in cards.last.locator(".side", has_text="ours").inner_text()
    assert "It said: Lunch is at noon." in cards.last.inner_text()
    second_version = first.json("conflicts")[0]["versions"][1]["text"]
    press("j"), press("e"), page.fill("textarea", "Lunch is at one."), press("Enter")
    expect(cards).to_have_count(1)
    expect(page.locator("dialog")).to_have_count(0)
    press("2")
    expect(page.locator(".empty")).to_have_text("No conflicts.")
    settle(first, second)
    assert second.json("conflicts") == [] and second_version in second("zoom", "0-3")

    def pairs():
        return [(p["old"]["first"], p["new"]["first"]) for p in first.json("review")["pairs"]]

    (older, _), judged_fine = pairs()[:2]
    page.get_by_role("link", name="Review").click()
    expect(cards.first).to_be_focused()
    expect(page.locator("#panel header")).to_contain_text("2 pairs of notes")
    press("r")
    expect(cards.nth(1)).to_be_focused()
    assert "replaced_by" in marks_of(first, older)
    press("f")
    expect(cards.nth(1)).to_contain_text("Both stand.")
    assert judged_fine not in pairs()
    press("u")
    expect(cards.nth(1)).to_contain_text("Both are fine")
    assert judged_fine in pairs() and "replaced_by" in marks_of(first, older)
    press("u")  # from another card
    expect(cards.first).to_contain_text("Both are fine")
    assert "replaced_by" not in marks_of(first, older)

    page.set_viewport_size({"width": 900, "height": 220})
    cards.last.evaluate("card => card.scrollIntoView()")
    expect(cards.first).to_be_focused()
    press("f")  # on a card out of sight, which only moves the highlight
    expect(cards.first).not_to_be_focused()
    assert len(pairs()) == 2 and page.locator("[aria-busy]").count() == 0


def test_it_follows_the_memory_and_honours_read_only(served, page, open_live):
    (shop := served.root / "shop").mkdir()
    served("note", "--here", "Staging needs the wireguard tunnel.", cwd=shop)
    server = open_live(served, at="view=wake", env={"OPTMEM_READONLY": "1"}, cwd=shop)
    panel = page.locator("#panel")
    assert page.title() == "Memory of shop"
    served("note", "--here", "fresh from an agent", cwd=shop)
    expect(panel).to_contain_text("fresh from an agent")

    page.get_by_role("link", name="Recalled").click()
    expect(panel).to_contain_text("No prompt from this project")
    event = {"prompt": "the wireguard tunnel to staging is down", "cwd": str(shop)}
    served("hook", "prompt", stdin=json.dumps(event))
    expect(panel.locator(".row")).to_contain_text("For: Staging, wireguard, tunnel")
    page.fill("#query", "tunnels")
    expect(panel.locator("h2")).to_have_text("Search")
    panel.get_by_text("#shop:0").click()
    expect(panel.locator("h2")).to_have_text("Note #shop:0")
    assert page.locator("#column button").count() == 0
    assert "may only read" in server.act("amend", 0, memory="shop", details={"when": "x"}).text
    assert "may only read" in server.act("retract", 0, memory="shop").text
    assert "retracted" not in served("show", "shop:0")

    server.process.terminate()
    assert server.process.wait() == 0
    expect(page.locator("#trouble")).to_contain_text("The server does not answer")


def test_a_long_review_waits_to_be_asked_for(direct, page, open_live):
    direct.fill(map(str, range(10_001)))
    asked = []
    page.route("**/review?*", lambda route: (asked.append(route), route.abort()))
    open_live(direct, at="view=review")
    assert not asked
    page.get_by_text("Compare them").click()
    expect(page.locator("#trouble")).to_be_visible()
    assert asked
