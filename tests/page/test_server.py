"""Who gets in to the live page, and what its actions leave behind."""

import json
import socket
import sys

import pytest

from tests.support.browser import PageServer
from tests.support.machine import wait_until
from tests.support.pairs import LONG

pytest.importorskip("hypercorn")


def test_only_the_owner_gets_in(direct):
    direct("note", "zanzibar")
    (browser := direct.root / "browser").write_text('#!/bin/sh\necho "$1" > "$HOME/opened"\n')
    browser.chmod(0o755)
    server = PageServer(direct, env={"BROWSER": str(browser)}, opens=True)
    retract = json.dumps({"name": "retract", "ids": ["0"], "stamps": []})
    for headers, status in [
        ({"authorization": None}, 401),
        ({"authorization": f"Bearer {server.token[:-1]}é"}, 401),
        ({"host": f"example.org:{server.port}"}, 403),
        ({"origin": "http://example.org"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ]:
        assert server.request("/api/1/notes", **headers).status == status
        assert server.request("/api/1/action", retract, **headers).status == status
    assert f"127.0.0.1:{server.port}." in server.request("/", host="localhost:1").text
    assert "retracted" not in direct("show", 0)
    assert "zanzibar" in server.request("/api/1/notes", origin=server.base[:-1]).text

    document = server.request("/", authorization=None)
    assert "zanzibar" not in document.text and server.token not in document.text
    policy = document.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy
    if sys.platform == "linux":  # macOS has no second loopback address
        with socket.socket() as beside:  # this would fail if it listened on every address
            beside.bind(("127.0.0.2", server.port))

    opened = direct.home / "opened"
    address = wait_until(lambda: opened.exists() and opened.read_text().strip())
    assert address.startswith(f"{server.base}#ticket=") and server.token not in address
    tries = ["wrong", *[address.partition("=")[2]] * 2]
    answers = [server.request("/ticket", ticket, authorization=None) for ticket in tries]
    assert [server.token in answer.text for answer in answers] == [False, True, False]
    assert "--port" in direct.fails("view", "--serve", "--port", server.port)


def test_bad_requests_change_nothing_and_a_person_takes_no_lease(direct):
    direct("config", "WAKE_LINES=2")
    direct.fill([f"note {number} {LONG}" for number in range(4)])
    server, before = PageServer(direct), direct.texts()
    for body in ("", "[", "[1]", '{"name": "amend"}', '{"name": "pin", "ids": [0], "stamps": []}'):
        assert server.request("/api/1/action", body).status == 400
    assert server.act("amend", 0, text="x" * 70_000).status == 413
    assert server.act("pin", 0, memory="nowhere").status == 410
    for refused in (
        server.act("settings", 0),
        server.act("retract", "--help"),
        server.act("retract", 99, stamps=["0"]),
        server.act("amend", 0, text="two\nlines"),
        server.request("/api/1/note?id=x"),
        server.request("/api/1/block?id=0-63"),
    ):
        assert refused.status == 422 and "Internal" not in refused.text
    stamp = server.read("note?id=0")["stamp"]
    direct("redact", 0, "--yes")
    assert server.act("amend", 0, stamps=[stamp], text="note 0, typed again").status == 409
    assert direct.texts()[1:] == before[1:]

    server.read("wake")
    assert server.act("amend", 3, text=f"new {LONG}").status == 200
    assert "0-3" in [each["block"] for each in direct.json("wake")["request"]["blocks"]]


def test_the_exact_wake_has_the_request_and_leaves_it_to_an_agent(direct):
    direct("config", "WAKE_LINES=2")
    direct.fill([f"note {number} {LONG}" for number in range(4)])
    shown = PageServer(direct).read("wake")["wakes"][-1]["text"]
    assert "Compress" in shown and shown == direct("wake")
