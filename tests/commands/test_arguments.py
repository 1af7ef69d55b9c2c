"""Several ids at once, and what was meant by a command line that is wrong."""

import json

import pytest

from tests.support.inprocess import ok, run
from tests.support.pairs import LONG
from tests.support.repositories import repository


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("serach x", "memo search"),
        ("list", "memo log"),
        ("delete 0 api:1", "memo retract 0 api:1"),
        ("delete 0", "memo redact 0"),
        ("edit 0", "memo amend 0 TEXT"),
        ("forget 0", "memo retract 0"),
        ("zoom api:3", "memo show api:3"),
        ("stop", "memo daemon stop"),
        ("sync stauts", "memo sync status"),
        ("projects list", "memo projects"),
        ("projects delete x", "memo projects remove"),
        ("daemon status", "memo status"),
        ("help serach", "memo search"),
        ("log --sinse 7d", "--since?"),
        ("redact 0 --force", "--yes?"),
        ("log -g", "--global?"),
    ],
)
def test_what_was_meant_is_offered_and_not_run(store, typed, meant):
    ok(store, "note", "a fact")
    reply = run(store, *typed.split())
    assert reply.code == 1 and meant in reply.err.partition("Did you mean")[2]
    assert "Run:" not in reply.err and ok(store, "show", 0).splitlines()[0].endswith(" a fact")


def test_a_command_like_no_other_gets_the_help(store):
    assert run(store, "xyzzy").err == "There is no command 'xyzzy'.\nRun: memo --help\n"


def test_several_ids_may_be_of_several_memories(memo):
    memo.fill(["one", "two"])
    memo("note", "--here", "three", cwd=repository(memo.root / "api"))
    for command, done in [
        ("pin", "Pinned"),
        ("unpin", "Unpinned"),
        ("retract", "Retracted"),
        ("restore", "Restored"),
    ]:
        starts = [line.split()[:2] for line in memo(command, 0, "api:0", 1, 0).splitlines()]
        assert starts == [[done, "#0."], [done, "#api:0."], [done, "#1."]]
    shown = memo("show", "api:0", 1, "--json").splitlines()
    assert [json.loads(each)["lines"][0]["text"] for each in shown] == ["three", "two"]
    memo("redact", 1, "api:0", "--yes")
    assert memo("recall", "--all", "one|two|three").endswith(" one\n1 match.\n")


def test_one_id_that_fails_stops_no_other_but_a_word_stops_all(store):
    ok(store, "note", "one"), ok(store, "note", "two")
    assert run(store, "retract", 0, "because").code == 1 and "retracted" not in ok(store, "log")
    reply = run(store, "retract", 0, 9, 1)
    assert (reply.code, reply.out) == (1, "Retracted #0.\nRetracted #1.\n") and "#9" in reply.err


def test_several_corrections_end_with_one_request(direct):
    direct.fill([f"{number} {LONG}" for number in range(32)])
    direct("config", "WAKE_LINES=4")
    out = direct("retract", 0, 17)
    assert out.startswith("Retracted #0.\nRetracted #17.\n") and out.count("Run: ") == 1
