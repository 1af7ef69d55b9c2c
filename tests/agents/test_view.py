import os
import shutil
import stat

import pytest

from tests.support.pairs import LONG, settle

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
HOSTILE = '</script><img src="x" onerror="document.title=1"><!-- $data ${x} &amp;'


def launch(driver, home):
    flags = ["--disable-gpu", "--disable-quic", *["--no-sandbox"] * (os.getuid() == 0)]
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    return driver.chromium.launch(executable_path=CHROMIUM, args=flags, env=env)


@pytest.fixture
def browse(scratch_home):
    """Opens a machine's view. Any error, or any request but for the file, fails the test."""
    complaints = []
    with playwright.sync_playwright() as driver:
        page = launch(driver, scratch_home).new_page()
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda r: r.url.endswith("view.html") or complaints.append(r.url))

        def open_view(machine, *flags):
            path = machine.json("view", *flags)["path"]
            assert stat.S_IMODE(os.stat(path).st_mode) == 0o600
            page.goto(f"file://{path}")
            return page

        yield open_view
    assert complaints == []


def test_every_part_by_keyboard(pair, browse):
    first, second = pair
    first("config", "WAKE_LINES=4")
    first.fill([HOSTILE + LONG, *(f"note {number} {LONG}" for number in range(1, 7))])
    first.fill(["Zürich is the newest"], "2026-02-01")
    settle(first, second)
    first("nap", "0-1", "one view"), second("nap", "0-1", HOSTILE)
    first("amend", 3, "corrected"), first("pin", 2), first("retract", 4)
    settle(first, second, first)
    page = browse(first)
    panel, press = page.locator("#panel"), page.keyboard.press
    shown = [f"#{line['first']}" for line in first.json("wake")["lines"]]
    assert [name.split("-")[0] for name in panel.locator(".id").all_inner_texts()] == shown

    page.get_by_role("tab", name="Wake").focus()
    press("ArrowRight")
    for name in ("#0-3", "#0-1", "#0"):
        press("Tab"), press("Enter")
        panel.get_by_text(name, exact=True).wait_for()
    assert HOSTILE in panel.inner_text() and page.title() == "Memory"

    press("/"), page.keyboard.type("zurich")
    assert "1 of 9 notes" in panel.inner_text()
    page.locator("#chart button").first.press("Enter")
    assert "7 of 9 notes" in panel.inner_text()
    page.get_by_role("tab", name="Notes").focus()
    for expected in ("pinned", "replaced by #8", "not compressed yet", "one view"):
        press("ArrowRight")
        assert expected in panel.inner_text()
    left, right = (side.bounding_box() for side in panel.locator(".side").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]


def test_light_and_dark_and_an_empty_memory(direct, browse):
    page, colours = browse(direct), []
    assert "No memories yet." in page.inner_text("#panel")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.locator("body").evaluate("e => getComputedStyle(e).backgroundColor"))
    page.click("#theme")
    assert colours[0] != colours[1]
    assert page.locator("body").evaluate("e => getComputedStyle(e).backgroundColor") == colours[0]


def test_a_large_memory_keeps_the_page_small(direct, browse):
    direct.fill(f"note {number} {LONG}" for number in range(20_000))
    page = browse(direct)
    page.fill("#filter", "note")
    page.get_by_text("Show more").click()
    assert page.locator(".row").count() == 400


def test_the_output_cannot_replace_the_log(direct):
    direct("note", "kept")
    assert "in the store" in direct.fails("view", "--output", direct.log)
    direct("view", "--output", "page.html")
    assert direct.texts() == ["kept"] and (direct.root / "page.html").exists()


def test_a_projects_page_has_its_name_and_its_ids(direct, browse):
    (folder := direct.root / "my-shop").mkdir()
    direct("note", "--here", "old", cwd=folder), direct("amend", "my-shop:0", "new")
    page = browse(direct, "--project", "my-shop")
    assert page.title() == page.inner_text("h1") == "Memory of my-shop"
    assert page.locator(".id").all_inner_texts() == ["#my-shop:0", "#my-shop:1"]
    assert "replaced by #my-shop:1" in page.inner_text("#panel")
