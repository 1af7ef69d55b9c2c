"""The screen of stats."""

import pytest

from tests.support.repositories import repository

expect = pytest.importorskip("playwright.sync_api").expect
MARKUP, AGENT = "<img src=x onerror=alert(1)> is text", {"PI_SESSION_ID": "one"}


def test_counts_appear_by_themselves_and_an_erased_note_goes(direct, page, open_live):
    direct.fill([MARKUP, "nobody asks for this"])
    open_live(direct, at="view=stats")
    panel = page.locator("#panel")
    expect(panel).to_contain_text("Nothing has been counted yet.")
    woken = direct("wake", env=AGENT)
    direct("recall", "img", env=AGENT)
    for text in ("Tokens are estimates", f"Wake {round(len(woken) / 4)}", f"{MARKUP}1 time"):
        expect(panel).to_contain_text(text)
    expect(panel.locator(".figure", has_text="Sessions")).to_contain_text("Saved nothing 1")
    expect(panel.locator(".rows").last).to_contain_text("nobody asks for this")
    assert panel.locator(".stacks .blue").first.bounding_box()["height"] > 20
    direct("redact", 0, "--yes")
    expect(panel).to_contain_text("No note was recalled")


def test_all_memories_lead_to_each_project_and_fit_a_phone(direct, page, open_live):
    direct("note", "--here", "a fact", cwd=repository(direct.root / "api"), env=AGENT)
    page.set_viewport_size({"width": 360, "height": 700})
    open_live(direct, at="memory=global&view=stats")
    expect(page.locator("#panel")).to_contain_text("Nothing was counted in these weeks.")
    page.get_by_role("link", name="Show all memories").click()
    page.locator("table").get_by_role("link", name="api").click()
    expect(page.locator("#panel header")).to_contain_text("Counts for api")
    expect(page.locator(".figure", has_text="Notes saved").locator("strong")).to_have_text("1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_saved_page_holds_no_counts(direct, page, open_saved):
    direct("note", "a fact", env=AGENT)
    open_saved(direct)
    assert "Stats" not in page.locator("#views").inner_text()
    assert "notes_saved" not in page.locator("#data").text_content()
