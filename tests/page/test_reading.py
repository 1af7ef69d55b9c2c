"""What the saved page and the live one show."""

import itertools
import re

import pytest

from tests.support.pairs import LONG, settle
from tests.support.repositories import commit, git, repository

expect = pytest.importorskip("playwright.sync_api").expect
HOSTILE = '</script><img src="x" onerror="document.title=1"><!-- $data ${x} &amp;'
ARABIC = "النسخ الاحتياطي يعمل كل ليلة."


def ids(page):
    return page.locator("#panel .row .id")


def section(page, title):
    return page.locator(f"h3:text('{title}') + .rows")


def go(page, view):
    page.locator("#views a", has_text=view).click()
    expect(page.locator("#panel h2")).to_have_text(view)


def search(page, query):
    page.keyboard.press("/"), page.fill("#query", query), page.keyboard.press("Enter")


def test_every_way_through_a_memory(pair, page, open_either):
    first, second = pair
    first.fill([HOSTILE + LONG, f"two   spaces {LONG}", "We adopt the new linter.", "due 2026-02"])
    first.fill(["Zürich is the newest", "a secret"], "2026-02-01")
    settle(first, second)
    first("nap", "0-1", "Giraffes, in short"), second("nap", "0-1", ARABIC)
    settle(first, second, first)
    first("amend", 4, "Bern is"), first("amend", 6, "Basel is"), first("redact", 5, "--yes")
    first("pin", 2)
    open_either(first, at="view=wake")
    panel = page.locator("#panel")
    assert HOSTILE in panel.inner_text() and page.title() == "Memory"
    assert "two   spaces" in panel.inner_text()
    assert "Zürich" not in panel.inner_text()

    page.get_by_label("2026-02: 2 notes").click()  # not #3, whose text has that month
    expect(ids(page)).to_have_text(["#5", "#4"])
    expect(panel.locator(".row", has_text="#5").locator(".tag")).to_have_text("redacted")
    page.get_by_text("replaced by #6").click()
    expect(section(page, "History").locator(".id")).to_have_text(["#4", "#6", "#7"])
    expect(section(page, "Neighbours").locator(".id")).to_have_text([f"#{n}" for n in range(2, 8)])
    expect(panel.locator(".card")).to_contain_text("Origin: machine ")
    page.reload()
    expect(panel.locator("h2")).to_have_text("Note #6")
    page.go_back()
    expect(panel.locator("h2")).to_have_text("Notes of 2026-02")

    go(page, "Corrections")
    expect(panel.locator(".rows").first.locator(".id")).to_have_text(["#4", "#6", "#7"])
    search(page, "adopt")
    expect(ids(page)).to_have_text(["#2"])
    search(page, "giraffe" if "Giraffes" in first("zoom", "0-3") else "الاحتياطي")
    section(page, "Summaries that match").get_by_text("#0-1").click()
    expect(section(page, "Its notes").locator(".id")).to_have_text(["#0", "#1"])

    page.get_by_text("in conflict").click()
    arabic, other = (panel.locator(".side", has_text=text) for text in (ARABIC, "Giraffes"))
    assert arabic.locator(".text").evaluate("e => getComputedStyle(e).direction") == "rtl"
    assert "the other machine" in arabic.inner_text() and "this machine" in other.inner_text()

    page.set_viewport_size({"width": 375, "height": 700})
    for view in ("Conflicts", "Summaries", "Pins", "Corrections", "Notes", "Wake"):
        go(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    labels = [each.bounding_box() for each in panel.locator(".axis > :visible").all()]
    assert len(labels) > 1
    assert all(a["x"] + a["width"] < b["x"] for a, b in itertools.pairwise(labels))


def test_the_wakes_are_what_agents_get(direct, page, open_either):
    (shop := direct.root / "shop").mkdir()
    direct.fill([f"fact {number} {LONG * (number % 7 == 0)}" for number in range(400)])
    direct.fill(["from long ago"], "2020-01-01")
    direct("note", "--here", "only in the shop", cwd=shop), direct("amend", 3, "corrected")
    direct("config", "PART_LINES=60")
    open_either(direct, at="view=wake&exact=1")
    shown = page.locator("pre").text_content()
    assert shown == direct("hook", "session-start", cwd=direct.home) and "arrived late" in shown
    assert f"{len(shown.encode()):,} bytes" in page.locator(".choices a").first.inner_text()

    page.get_by_text("memo wake").click()
    expect(page.locator("pre")).to_contain_text("part 2 of 2")
    shown = page.locator("pre").text_content()
    assert shown == direct("wake") + direct("wake", 2, 402)
    page.get_by_text("Show as a list").click()
    expect(page.locator("#panel .notice")).to_contain_text("arrived late")


def test_a_saved_page_finds_the_notes_with_all_the_words(direct, page, open_saved):
    cases = {
        "Authentication goes through the gateway.": ["auth", "GATEWAY through"],
        "We studied the retries of paymentWorker.": ["the retries", "worker"],
        "Пароль меняется ежеквартально": ["пароль"],
        "数据库每晚备份": ["备份"],
        "Zürich builds with C++": ["zurich", "c++"],
    }
    direct.fill(cases)
    open_saved(direct)
    for note_id, queries in enumerate(cases.values()):
        for query in queries:
            search(page, "constructor")
            expect(page.locator("#panel .empty")).to_have_text("No match.")
            search(page, query)
            expect(ids(page)).to_have_text([f"#{note_id}"])


def test_light_and_dark_and_an_empty_memory(direct, page, open_saved):
    def colour():
        return page.locator("body").evaluate("e => getComputedStyle(e).backgroundColor")

    open_saved(direct)
    assert "No memories yet." in page.inner_text("#panel")
    light = colour()
    page.emulate_media(color_scheme="dark")
    assert colour() != light
    page.click("#theme"), page.reload()
    expect(page.locator("#panel h2")).to_be_visible()
    assert colour() == light


def test_a_large_memory_keeps_the_page_small_and_its_place(direct, page, open_saved):
    direct.fill(f"note {number} {LONG}" for number in range(3000))
    open_saved(direct, at="view=notes")
    page.get_by_text("Older").click()
    expect(ids(page)).to_have_text([f"#{n}" for n in range(2899, 2799, -1)])
    page.get_by_text("#2810").click()
    expect(page.locator("#panel h2")).to_have_text("Note #2810")
    page.go_back()
    expect(page.get_by_text("#2810", exact=True)).to_be_in_viewport()
    expect(page.get_by_text("#2810", exact=True)).to_be_focused()
    assert page.title() == "Notes · Memory"

    page.keyboard.press("/"), page.keyboard.press("Escape")
    page.get_by_text("#2830", exact=True).evaluate("id => id.parentNode.scrollIntoView()")
    page.keyboard.press("j")
    expect(page.get_by_text("#2830", exact=True)).to_be_focused()
    search(page, "2345")
    expect(ids(page)).to_have_text(["#2345"])
    page.keyboard.press("j"), page.keyboard.press("Enter")
    expect(page.locator("#panel h2")).to_have_text("Note #2345")


def test_a_saved_page_holds_one_project_or_all(direct, page, open_saved):
    for name in ("my-shop", "wombat"):
        (direct.root / name).mkdir()
        direct("note", "--here", f"apples of {name}", cwd=direct.root / name)
    direct("amend", "my-shop:0", "pears"), direct("note", "apples everywhere")
    open_saved(direct, "--project", "my-shop")
    assert page.title() == "Memory of my-shop" and "wombat" not in page.content()
    expect(ids(page)).to_have_text(["#my-shop:1"])
    search(page, "apples")
    page.get_by_text("replaced by #my-shop:1").click()
    expect(page.locator("#panel h2")).to_have_text("Note #my-shop:1")
    assert page.locator("#panel button").count() == 0

    open_saved(direct, "--all")
    page.select_option("#memory", label="wombat (1 note)")
    expect(page).to_have_url(re.compile("memory=wombat"))
    search(page, "apples")
    expect(ids(page)).to_have_text(["#wombat:0", "#0"])
    page.check("#all")
    expect(ids(page)).to_have_count(3)


def test_the_checkouts_marks_are_shown(direct, page, open_saved, open_live):
    code = repository(direct.root / "api")
    (code / "old.py").write_text("pass\n")
    git(code, "add", "."), commit(code)
    direct("note", "--here", "Run old.py nightly.", cwd=code)
    git(code, "mv", "old.py", "<b>new.py"), commit(code)
    mark = page.locator(".tag", has_text="now <b>new.py").first
    open_saved(direct, "--project=api", at="memory=api&view=notes")
    expect(mark).to_be_visible()
    open_live(direct, at="memory=api&view=notes", cwd=code)
    expect(mark).to_be_visible()


def test_a_project_has_the_global_notes_that_its_agents_get(direct, page, open_either):
    (shop := direct.root / "shop").mkdir()
    direct.fill([f"Deploys of service{number} wait for a review. {LONG}" for number in range(260)])
    direct.fill(["from long ago"], "2001-03-04")
    direct("note", "--here", "--pin", "The shop is deployed by hand.", cwd=shop), direct("pin", 7)
    open_either(direct, "--all", at="memory=shop&view=wake")
    panel = page.locator("#panel")
    expect(ids(page).first).to_have_text("#shop:0")
    go(page, "Pins")
    expect(section(page, "Global memory").locator(".id")).to_have_text(["#7"])
    expect(section(page, "This project").locator(".id")).to_have_text(["#shop:0"])

    search(page, "deploy")
    expect(panel.locator("header")).to_contain_text("261 notes match")
    expect(panel.locator("mark").first).to_have_text(re.compile("deploy"))
    page.get_by_text("Show all 260").click()
    expect(section(page, "Global memory").locator(".row")).to_have_count(260)

    search(page, "#4-7")  # a summary that is due
    expect(panel.locator(".card")).to_contain_text("Deploys of service4")
    go(page, "Notes")
    page.get_by_label("2001: 1 note").click(), page.get_by_label("2001-03: 1 note").click()
    expect(page.get_by_label("2001-03-04: 1 note")).to_be_visible()
    expect(ids(page)).to_have_text(["#260"])
