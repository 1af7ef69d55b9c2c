import os
import stat

import pytest

from tests.support.browser import CHROMIUM, PageServer, launch


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    playwright.expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield launch(driver, tmp_path_factory.mktemp("browser"))


@pytest.fixture
def page(browser):
    """A script's error, a broken policy or a request to anywhere else fails the test."""
    page, complaints = browser.new_page(), []
    own = ("file://", "http://127.0.0.1:")
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda m: "Failed to load resource" in m.text or complaints.append(m.text))
    page.on("request", lambda sent: sent.url.startswith(own) or complaints.append(sent.url))
    yield page
    page.context.close()
    assert complaints == []


@pytest.fixture
def open_saved(page):
    def open_page(machine, *flags, at=""):
        path = machine.json("view", *flags)["path"]
        assert stat.S_IMODE(os.stat(path).st_mode) == 0o600
        page.goto(f"file://{path}#{at}")
        page.locator("#panel h2").wait_for()

    return open_page


@pytest.fixture
def open_live(page):
    def open_page(machine, *flags, at="", **options):
        server = PageServer(machine, *flags, **options)
        page.goto(f"{server.address}&{at}")
        page.locator("#panel h2").wait_for()
        return server

    return open_page


@pytest.fixture(params=["saved", "live"])
def open_either(request):
    return request.getfixturevalue(f"open_{request.param}")
