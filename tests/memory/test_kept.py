"""A process that stays open answers as one that has just started, whatever others write."""

import json
import shutil
import time

import pytest

from optmemd.commands.context import Context, Request
from optmemd.commands.dispatch import execute, prepare
from optmemd.memory import kept
from optmemd.memory.summaries import due
from optmemd.projects.library import Library
from tests.support.inprocess import opened

TODAY = "2026-01-02"
SETTLED_SECONDS = 0.05
PROMPT = json.dumps({"prompt": "Which port does the pgbouncer of staging listen on?"}).encode()
FILE_READ = {"tool_name": "Read", "tool_input": {"file_path": "/srv/pools.ini"}}
READS = [
    (["wake"], b""),
    (["hook", "session-start"], b"{}"),
    (["hook", "prompt"], PROMPT),
    (["hook", "tool"], json.dumps(FILE_READ).encode()),
    (["search", "pgbouncer", "heliotrope"], b""),
]


@pytest.fixture
def machine(direct, monkeypatch):
    """Of its two notes on pgbouncer, the index has #3 and lacks #40."""
    monkeypatch.setenv("HOME", str(direct.home))
    monkeypatch.setattr(kept, "SETTLED_SECONDS", SETTLED_SECONDS)
    texts = [f"Parcel {number} was weighed." for number in range(40)]
    texts[3] = "The pgbouncer of production pools 90 connections."
    direct.fill(texts)
    direct("index")
    direct("note", "The pgbouncer of staging listens on port 6432.")
    direct("pin", 0)
    shutil.copytree(direct.store, direct.root / "backup")
    direct("amend", 7, "Parcel 7 was lost.")
    return direct


def answers(library, today=TODAY):
    time.sleep(2 * SETTLED_SECONDS)
    requests = [
        Request(argv, library.root, today, stdin=stdin, readonly=True) for argv, stdin in READS
    ]
    replies = [execute(prepare(each), Context(each, library)) for each in requests]
    assert all(reply.code == 0 for reply in replies)
    return [reply.out for reply in replies]


def fresh_answers(machine, today=TODAY):
    with Library(str(machine.store)) as library:
        return answers(library, today)


def restore_backup(machine):
    shutil.copytree(machine.root / "backup", machine.store, dirs_exist_ok=True)


def edit_in_place(machine):
    machine.log.write_bytes(machine.log.read_bytes().replace(b"6432", b"7432"))


WRITES = {
    "note": lambda machine: machine("note", "The heliotrope server has no pgbouncer."),
    "amend": lambda machine: machine("amend", 40, "The pgbouncer of staging has port 7000."),
    "retract": lambda machine: machine("retract", 40),
    "restore": lambda machine: machine("restore", 7),
    "redact": lambda machine: machine("redact", 40, "--yes"),
    "redact an indexed note": lambda machine: machine("redact", 3, "--yes"),
    "pin": lambda machine: machine("pin", 40),
    "cue": lambda machine: machine("cue", 41, "heliotrope"),
    "file": lambda machine: machine("note", "Restart after an edit.", "--file", "pools.ini"),
    "config": lambda machine: machine("config", "WAKE_LINES=12"),
    "backup": restore_backup,
    "editor": edit_in_place,
}


@pytest.mark.parametrize("write", WRITES)
def test_another_writer_is_followed(machine, write):
    with Library(str(machine.store)) as library:
        answers(library)
        before = answers(library)
        assert library.global_memory.kept.results
        WRITES[write](machine)
        assert before != answers(library) == fresh_answers(machine)


@pytest.mark.parametrize("write", ["amend", "config", "backup"])
def test_what_a_wake_lacks_follows_another_writer(machine, write):
    def shown(memory):
        time.sleep(2 * SETTLED_SECONDS)
        memory.refresh()
        return due.shown_by_wakes(memory)

    machine("hook", "session-start")
    with opened(machine.store) as memory:
        assert (before := shown(memory)) is shown(memory)
        WRITES[write](machine)
        with opened(machine.store) as fresh:
            assert before != shown(memory) == shown(fresh)


def test_a_note_expires_with_the_callers_date(machine):
    machine("note", "The heliotrope freeze holds.", "--until", "2099-01-01")
    with Library(str(machine.store)) as library:
        answers(library)
        assert answers(library) != answers(library, "2099-01-02")
        assert answers(library, "2099-01-02") == fresh_answers(machine, "2099-01-02")


def test_nothing_is_kept_of_files_that_were_just_written(machine, monkeypatch):
    reads = []
    read = kept.while_unchanged(lambda memory: reads.append(1))
    with opened(machine.store) as memory:
        for seconds, expected in (3600, 2), (0, 3):
            monkeypatch.setattr(kept, "SETTLED_SECONDS", seconds)
            for _ in range(2):
                memory.refresh()
                read(memory)
            assert len(reads) == expected
