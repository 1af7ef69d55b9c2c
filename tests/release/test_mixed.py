"""Machines upgrade at different times."""

import json

import pytest

from tests.release.compare import assert_keeps
from tests.release.record import SECRET
from tests.support.agent import summarise_all
from tests.support.pairs import LONG, contents, settle


def everything(machine):
    return [json.loads(line) for line in machine("export", "--json").splitlines()[1:]]


@pytest.mark.parametrize("starter", ["release", "today"])
def test_the_release_and_today_sync_every_kind_of_change(new_machine, release, folder, starter):
    old, new = new_machine(program=release).init(), new_machine().init()
    first, second = (old, new) if starter == "release" else (new, old)
    key = folder.with_name("key")
    first.fill([f"{SECRET} {LONG}", *(f"fact {number} {LONG}" for number in range(1, 8))])
    first("sync", "init", folder, "--encrypt", "--key-file", key)
    second("sync", "join", folder, "--key-file", key)
    first("nap", "6-7", "ours"), second("nap", "6-7", "theirs")
    summarise_all(first, lambda block: f"{block} {SECRET}" if block[0] == "0" else block)
    settle(first, second)
    second("resolve", "6-7", "agreed"), second("amend", 2, f"amended {LONG}")
    second("redact", 0, "--yes"), first("pin", 3), first("retract", 4)
    settle(first, second)
    summarise_all(second), second("forget", "2-3")
    settle(second, first)
    assert_keeps(everything(new), everything(old))
    kinds = {entry["type"] for entry in everything(new)}
    assert kinds >= {"note", "amend", "retract", "redact", "pin", "summary"}
    assert old.json("sync", "status")["problems"] == []
    (problem,) = new.json("sync", "status")["problems"]
    assert "older optmemd" in problem
    for machine in (old, new):
        assert SECRET.encode() not in b"".join(contents(machine.home).values())
