"""The moment of an upgrade."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from optmemd.core.keys import NoteKey, digest_of
from optmemd.core.marks import Mark
from optmemd.sync.format import segments
from optmemd.sync.replica import intake, replica
from tests.release.compare import assert_reads_alike
from tests.release.record import FIXTURE
from tests.release.test_stored import READINGS, without_extracts
from tests.support.agent import summarise_all
from tests.support.fakedisk import each_fault
from tests.support.inprocess import ok, summaries_of
from tests.support.inprocess import run as run_here
from tests.support.machine import memory_lines
from tests.support.pairs import Stranger, contents, settle
from tests.support.scenes import SECRET, diary, fill, put_back, quoting, traces

RELEASED_STORE = FIXTURE / "home/.optmem/memory"


def is_migrated(store):
    with closing(sqlite3.connect(store / "STATE.db")) as database:
        return bool(
            database.execute("SELECT 1 FROM sqlite_master WHERE name = 'detail_updates'").fetchall()
        )


def assert_reads_as_released(store):
    for reading in READINGS:
        found = json.loads(ok(store, *reading["argv"], "--json", readonly=True))
        assert_reads_alike(
            reading["argv"], without_extracts(found), without_extracts(reading["json"])
        )


def sharing_the_home_of(machine, other):
    """`other` runs its own program, and no installed client, on the machine's store."""
    other.env, other.store = machine.env, machine.store
    other.client = other.root / "none"
    return other


def test_a_reader_neither_needs_the_migration_nor_starts_it(tmp_path):
    store = shutil.copytree(RELEASED_STORE, tmp_path / "store")
    before = contents(store)
    assert_reads_as_released(store)
    assert json.loads(ok(store, "status", "--json", readonly=True))["problems"] == []
    assert before.items() <= contents(store).items() and not is_migrated(store)


@pytest.mark.parametrize("aftermath", ["power cut", "zero fill", "kill", "error"])
def test_a_migration_that_is_interrupted_at_every_step(tmp_path, aftermath):
    def write(folder, disk=None):
        return run_here(folder, "config", "WAKE_LINES=12", disk=disk)

    summaries, stages = summaries_of(shutil.copytree(RELEASED_STORE, tmp_path / "store")), set()
    for folder, _ in each_fault(RELEASED_STORE, tmp_path, write, aftermath):
        stages.add(is_migrated(folder))
        assert_reads_as_released(folder)
        assert write(folder).code == 0 and is_migrated(folder)
        assert_reads_as_released(folder)
        assert summaries_of(folder) == summaries
        assert json.loads(ok(folder, "check", "--json"))["damage"] == []
    assert stages == {False, True}


def test_one_more_redaction_erases_a_secret_that_came_back_under_the_release(
    new_machine, release, folder, tmp_path
):
    first, second = (new_machine(program=release).init() for _ in range(2))
    first("sync", "init", folder), second("sync", "join", folder)
    first.fill(diary(8))
    summarise_all(first, quoting)
    copy = shutil.copytree(first.store / "TREE", tmp_path / "copy")
    first("redact", 5, "--yes")
    put_back(copy, first.store / "TREE")
    settle(first, second)
    first("redact", 5, "--yes")
    settle(first, second)
    assert traces(first.home) and traces(second.home) and traces(folder)

    first, second = (sharing_the_home_of(each, new_machine()) for each in (first, second))
    settle(first, second)
    second("redact", 5, "--yes")
    settle(second, first)
    assert traces(first.store.parent, second.store.parent, folder) == []
    for machine in (first, second):
        assert SECRET not in machine("export", "--json") and "0-3" in summaries_of(machine.store)


def test_a_store_that_today_has_written_is_left_alone_by_the_release(new_machine, release):
    today = new_machine().init()
    today("note", "one"), today("pin", 0)
    old, before = sharing_the_home_of(today, new_machine(program=release)), contents(today.store)
    assert "newer optmemd" in old.fails("retract", 0)
    assert contents(today.store)[today.store / "STATE.db"] == before[today.store / "STATE.db"]


def key_of(text):
    return NoteKey(digest_of(f"2026-01-01 {text}".encode()), 0).packed()


def test_a_segment_that_the_release_rejected_is_read_after_the_upgrade(
    new_machine, release, folder
):
    old = new_machine(program=release).init()
    old("sync", "init", folder)
    marks = [Mark("forecast", key_of("one"), b"", 7), Mark("retract", key_of("two"), b"", 0)]
    Stranger(folder).publish(["one", "two"], marks)
    assert "Rejected" in old.run("sync", "now", "--json").stdout and old.texts() == []
    today = sharing_the_home_of(old, new_machine())
    assert today.json("sync", "now")["problems"] == []
    assert memory_lines(today("log")) == ["#0 2026-01-01 one", "#1 2026-01-01 two [retracted]"]


def test_a_mark_of_an_unknown_kind_is_skipped_until_a_release_knows_it(store, folder, monkeypatch):
    monkeypatch.setenv("OPTMEM_DIRECT", "1")
    fill(store, ["ours"])
    ok(store, "sync", "init", folder, "--plain")
    Stranger(folder).publish(["theirs"], [Mark("pin", key_of("theirs"), b"", 1)])
    with monkeypatch.context() as earlier:
        earlier.setattr(replica, "RELEASE", "one that has no pins")
        for module in (segments, intake):
            earlier.setattr(module, "KINDS", ("amend", "retract", "redact"))
        assert json.loads(ok(store, "sync", "now", "--json"))["problems"] == []
        assert "#1 2026-01-01 theirs\n" in ok(store, "wake")
    ok(store, "sync", "now")
    assert "#1 2026-01-01 theirs [pinned]\n" in ok(store, "wake")
