"""Every screen and one edit in Firefox, through WebDriver. `.ci/wide firefox` installs it."""

import json
import os
import re
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

from tests.support.browser import PageServer
from tests.support.leaks import start
from tests.support.machine import wait_until

ENTER, ESCAPE = "\ue007", "\ue00c"


class Firefox:
    def __init__(self, machine, tools):
        command = [f"{tools}/geckodriver", "--port=0", "--websocket-port=0"]
        driver = machine.spawn(command, {"TMPDIR": str(machine.root)}, text=True, stderr=None)
        self._port = int(re.search(r"Listening on .*:(\d+)", driver.stdout.readline())[1])
        options = {
            "binary": f"{tools}/FirefoxApp/firefox",
            "args": ["-headless"],
            "prefs": {"network.dns.disabled": True},
        }
        self._session = "/session"
        started = self.send("", capabilities={"alwaysMatch": {"moz:firefoxOptions": options}})
        self._session += f"/{started['sessionId']}"

    def send(self, path, method="POST", **body):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=120)) as connection:
            connection.request(
                method, self._session + path, json.dumps(body) if method == "POST" else None
            )
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def run(self, script, *args):
        return self.send("/execute/sync", script=script, args=args)

    def shows(self, selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        with suppress(AssertionError):  # the next one says what is there instead
            wait_until(lambda: text in self.run(script, selector))
        assert text in self.run(script, selector)

    def click(self, selector):
        (element,) = self.send("/element", using="css selector", value=selector).values()
        self.send(f"/element/{element}/click")

    def type(self, text):
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self.send("/actions", actions=[{"type": "key", "id": "keys", "actions": keys}])

    def close(self):
        self.send("", "DELETE")


@pytest.fixture
def firefox(direct):
    if not (tools := os.environ.get("OPTMEM_FIREFOX")):
        pytest.skip("OPTMEM_FIREFOX does not name a folder with Firefox and geckodriver")
    with closing(Firefox(direct, tools)) as browser:
        yield browser


def test_every_screen_and_an_edit(direct, firefox):
    start(direct, "shop")
    for days, date in ((30, "2026-01-01"), (90, "2026-02-01")):
        fact = f"Backups are kept for {days} days in cold storage."
        direct("note", "--project", "shop", "--date", date, fact)
    direct("note", "--pin", "Staging needs the wireguard tunnel.")
    direct("hook", "prompt", stdin=json.dumps({"prompt": "the wireguard tunnel to staging"}))
    server = PageServer(direct)
    screens = {
        "memory=shop&view=wake": "90 days",
        "memory=shop&view=notes": "2 notes",
        "memory=shop&view=note&id=1": "Neighbours",
        "memory=shop&view=summaries": "#shop:0-1",
        "memory=shop&view=block&id=0-1": "Its notes",
        "memory=shop&view=corrections": "Nothing was corrected.",
        "memory=shop&view=conflicts": "No conflicts.",
        "memory=shop&view=search&q=backups": "2 notes match",
    }
    live_only = {
        "memory=shop&view=pins": "wireguard",
        "memory=shop&view=review": "Both are fine",
        "memory=shop&view=team": "in no team",
        "view=recalled": "For: Staging",
        "view=stats": "Tokens given",
        "view=overview": "1 pair to review",
        "view=trial": "Nothing is recorded.",
    }
    saved = f"file://{direct.json('view', '--all')['path']}"
    for address, base, places in [
        (saved, saved, screens),
        (server.address, server.base, screens | live_only),
    ]:
        firefox.send("/url", url=address), firefox.shows("#panel header", ".")
        firefox.run("onerror = onunhandledrejection = (e) => (window.failed = `${e.reason ?? e}`)")
        for place, text in places.items():
            firefox.send("/url", url=f"{base}#{place}"), firefox.shows("#panel", text)
        assert firefox.run("return window.failed") is None

    firefox.click("textarea"), firefox.type(f"is the wireguard tunnel to staging down{ENTER}")
    firefox.shows(".brought mark", "Staging")
    firefox.click(".brought .id"), firefox.shows("#panel h2", "Note #0")
    firefox.type(f"e Start it first.{ESCAPE}"), firefox.shows(".draft", "Edit #0")
    firefox.send("/refresh"), firefox.shows(".draft", "Edit #0")
    firefox.click(".draft button"), firefox.type(ENTER), firefox.shows("#panel h2", "Note #1")
    assert direct.texts()[1] == "Staging needs the wireguard tunnel. Start it first."

    firefox.send("/url", url=f"{server.base}#memory=shop&view=notes"), firefox.shows("h2", "Notes")
    firefox.click("[name=every]"), firefox.type("x"), firefox.shows("#toast", "Retracted 2 notes.")
    firefox.type("u"), firefox.shows("#toast", "Restored 2 notes.")
