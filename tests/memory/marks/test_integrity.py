"""Corrections hold, whatever happens to the files around them."""

import errno
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest

from optmemd.machine.disk import Disk
from optmemd.retrieval.index.words import WordIndex
from optmemd.retrieval.regex.trigrams import TrigramIndex
from optmemd.state.database import REVISION
from tests.support.agent import asked_blocks, summarise_all
from tests.support.fakedisk import each_fault
from tests.support.inprocess import ok, run, summaries_of
from tests.support.machine import memory_lines, wait_until
from tests.support.pairs import LONG
from tests.support.scenes import (
    SECRET,
    WRONG,
    diary,
    fill,
    problems,
    put_back,
    summarised_diary,
    traces,
)


@contextmanager
def locked(database):
    database.execute("BEGIN EXCLUSIVE")
    yield
    database.execute("ROLLBACK")


@contextmanager
def from_a_newer_release(database):
    database.execute("PRAGMA user_version = 99")
    yield
    database.execute(f"PRAGMA user_version = {REVISION}")


@pytest.mark.parametrize(("ailment", "told"), [(locked, "locked"), (from_a_newer_release, "newer")])
def test_no_summary_is_written_without_knowing_the_corrections(store, ailment, told):
    ok(store, "note", f"the port is {WRONG}"), ok(store, "retract", 0)
    database = sqlite3.connect(store / "STATE.db", isolation_level=None)
    with closing(database), ailment(database):
        assert ok(store, "note", "second").startswith("Saved as #1.")
        assert told in problems(store)
    assert summaries_of(store) == {}
    ok(store, "note", "third")
    assert summaries_of(store) == {"0-1": "second"}
    assert f"{WRONG} [retracted]" in ok(store, "log") and WRONG not in ok(store, "wake")


@pytest.mark.parametrize("synced_before", [False, True])
def test_an_old_tree_brings_nothing_back(store, tmp_path, scratch_home, monkeypatch, synced_before):
    monkeypatch.setenv("OPTMEM_DIRECT", "1")
    other, folder, copy = tmp_path / "other", tmp_path / "synced", tmp_path / "copy"
    other.mkdir()
    ok(store, "sync", "init", folder, "--plain"), ok(other, "sync", "join", folder)
    summarised_diary(store)
    if synced_before:
        ok(store, "sync", "now"), ok(other, "sync", "now")
    shutil.copytree(store / "TREE", copy)
    ok(store, "redact", 5, "--yes"), ok(store, "retract", 2)
    put_back(copy, store / "TREE")
    assert traces(store) and SECRET not in ok(store, "zoom", "0-15")
    for each in (store, other, store):
        ok(each, "sync", "now")
    assert traces(store, other, folder, scratch_home) == []
    for each in (store, other):
        assert WRONG not in str(summaries_of(each)) and "8-15" in summaries_of(each)
        ok(each, "check")
    put_back(copy, store / "TREE")
    ok(store, "redact", 5, "--yes")
    assert traces(store) == []


@pytest.mark.parametrize("moment", ["open_for_writing", "rename"])
def test_a_redaction_while_the_page_is_written(store, scratch_home, moment):
    summarised_diary(store)
    disk, redactions = Disk(), []
    step = getattr(disk, moment)

    def redact_first(*arguments):
        if not redactions:
            redactions.append(ok(store, "redact", 5, "--yes"))
        return step(*arguments)

    setattr(disk, moment, redact_first)
    ok(store, "view", disk=disk)
    assert redactions and traces(store, scratch_home) == []
    assert "fact 6" in next(scratch_home.rglob("view.html")).read_text()


@pytest.mark.parametrize("index", [TrigramIndex, WordIndex])
def test_a_redaction_while_an_index_is_written(store, scratch_home, monkeypatch, index):
    summarised_diary(store)
    add_notes, redactions = index.add_notes, []

    def add_then_redact(*arguments):
        add_notes(*arguments)
        if not redactions:
            redactions.append(pool.submit(ok, store, "redact", 5, "--yes"))
            wait_until(lambda: SECRET not in (store / "LOG.txt").read_text())

    monkeypatch.setattr(index, "add_notes", add_then_redact)
    with ThreadPoolExecutor() as pool:
        ok(store, "index")
    assert "#5" in redactions[0].result() and traces(store, scratch_home) == []
    assert ok(store, "search", SECRET) == "No match.\n" and "#2 " in ok(store, "search", "port")
    ok(store, "check")


class NoRoomForACopy(Disk):
    attempts = 0

    def vacuum(self, database):
        self.attempts += 1
        raise OSError(errno.ENOSPC, "No space left on device")


def test_notes_go_on_while_an_erasure_lacks_space(store):
    summarised_diary(store)
    disk = NoRoomForACopy()
    reply = run(store, "redact", 5, "--yes", disk=disk)
    assert disk.attempts and "space" in reply.out + reply.err
    assert ok(store, "note", "later", disk=disk).startswith("Saved as #16.")
    assert "erasure is unfinished" in problems(store) and SECRET not in ok(store, "wake")
    ok(store, "note", "with room again")
    assert problems(store) == "" and traces(store) == []


def test_an_amendment_on_a_full_disk_is_all_or_nothing(store, tmp_path):
    summarised_diary(store, 8)

    def amend(folder, disk=None):
        return run(folder, "amend", 2, "the port is 6543", disk=disk)

    outcomes = set()
    for folder, reply in each_fault(store, tmp_path, amend, "error"):
        wake, is_done = ok(folder, "wake"), reply.code == 0
        assert ("6543" in wake, WRONG not in wake) == (is_done, is_done)
        outcomes.add(is_done)
        assert amend(folder).code == 0 or is_done
        ok(folder, "note", "later")
        wake = ok(folder, "wake")
        assert wake.count("6543") == ok(folder, "log").count("[replaced by #8]") == 1
        assert WRONG not in str(summaries_of(folder))
    assert outcomes == {False, True}


@pytest.mark.parametrize("seconds_later", [0, 3600])
@pytest.mark.parametrize(
    ("answering", "offered_again"), [("asked", False), ("asked", True), ("another", False)]
)
def test_an_answer_is_refused_after_an_amendment(
    store, monkeypatch, seconds_later, answering, offered_again
):
    fill(store, diary(4)), ok(store, "settings", "naps=eager")
    assert "2-3" in asked_blocks(ok(store, "nap", "--batch", caller="asked"))
    later = time.time() + seconds_later
    monkeypatch.setattr(time, "time", lambda: later)
    ok(store, "amend", 2, f"the port is 6543 {LONG}", caller="another")
    if offered_again:
        assert "6543" in ok(store, "nap", "--batch", caller="a third")
    assert "out of date" in run(store, "nap", "2-3", WRONG, caller=answering).err
    assert WRONG not in str(summaries_of(store))


@pytest.mark.parametrize("half_is_rewritten", [False, True])
def test_an_answer_is_refused_after_a_half_is_forgotten(store, half_is_rewritten):
    summarised_diary(store, 32)
    ok(store, "forget", "0-31")
    assert asked_blocks(ok(store, "nap", caller="asked")) == ["0-31"]
    ok(store, "forget", "0-15", caller="another")
    if half_is_rewritten:
        ok(store, "nap", "0-15", "better words", caller="another")
    assert run(store, "nap", "0-31", "from the bad half", caller="asked").code == 1
    assert "0-31" not in summaries_of(store)


@pytest.mark.parametrize(
    "text",
    [
        "[redacted by legal] the contract ends in March",
        "the rule is [pinned]",
        "the rule is [retracted]",
        "the rule is [replaced by #1]",
        "[withdrawn]",
        "[redacted]",
    ],
)
def test_text_never_acts_or_reads_as_a_mark(store, text):
    ok(store, "note", text), ok(store, "note", "other")
    summarise_all(partial(ok, store))
    assert summaries_of(store) == {"0-1": f"{text}; other"}
    for argv in (["wake"], ["zoom", "0-1"], ["show", 0], ["recall", "^#0"]):
        line = memory_lines(ok(store, *argv))[0]
        assert text in line and not line.endswith("]"), argv


@pytest.mark.parametrize("restored", ["older", "none"])
def test_corrections_do_not_vanish_with_the_state(store, restored):
    summarised_diary(store)
    ok(store, "pin", 7)
    older = (store / "STATE.db").read_bytes()
    ok(store, "amend", 2, "the port is 6543"), ok(store, "retract", 3)
    wake = memory_lines(ok(store, "wake", readonly=True))
    (store / "STATE.db").unlink()
    if restored == "older":
        (store / "STATE.db").write_bytes(older)
    checked = run(store, "check")
    assert "STATE.db lacks" in problems(store) and "STATE.db lacks" in checked.out + checked.err
    assert checked.code == 1 and memory_lines(ok(store, "wake", readonly=True)) == wake
    ok(store, "check", "--repair")
    assert problems(store) == "" and memory_lines(ok(store, "wake")) == wake


def test_a_reader_is_told_when_corrections_may_be_missing(store):
    ok(store, "note", WRONG), ok(store, "retract", 0)
    (store / "MARKS.txt").unlink()
    database = sqlite3.connect(store / "STATE.db", isolation_level=None)
    with closing(database), from_a_newer_release(database):
        for argv in (["show", 0], ["recall", "."], ["zoom", "0-1"], ["search", WRONG]):
            assert "may not be marked" in run(store, *argv).err


def test_a_restored_summary_is_erased_although_the_state_is_damaged(store):
    ok(store, "note", SECRET), ok(store, "note", "other")
    summary = (store / "TREE/2").read_bytes()
    assert SECRET.encode() in summary
    ok(store, "redact", 0, "--yes")
    (store / "TREE/2").write_bytes(summary), (store / "STATE.db").write_bytes(b"junk" * 1024)
    ok(store, "note", "a write")
    assert SECRET.encode() not in (store / "TREE/2").read_bytes()
    assert "The old one" not in ok(store, "check", "--repair")


def test_a_summary_does_not_outlive_the_successor_that_it_quotes(store):
    ok(store, "note", f"port 5432 {LONG}"), ok(store, "note", f"other {LONG}")
    log = (store / "LOG.txt").read_bytes()
    ok(store, "amend", 0, f"port 6543 {LONG}"), ok(store, "nap", "0-1", "port 6543; other")
    (store / "LOG.txt").write_bytes(log)
    ok(store, "note", "later")
    assert "6543" not in str(summaries_of(store))
