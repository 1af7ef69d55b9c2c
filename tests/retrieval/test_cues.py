"""Cues in the indexes, and in each kind of retrieval."""

import fcntl
import json
import shutil
from pathlib import Path

import pytest

from optmemd.machine import paths
from tests.support.inprocess import ok
from tests.support.pairs import settle
from tests.support.repositories import repository
from tests.support.scenes import fill

RULE = "Amounts are kept as integers of the smallest unit."
CUES = "add a currency; totals are a cent off"


def filler(count):
    return [f"ticket{number} concerns part{number}" for number in range(count)]


def found(store, query):
    return [line["first"] for line in json.loads(ok(store, "search", query, "--json"))["lines"]]


def cached(store):
    files = Path(paths.store_cache(str(store))).iterdir()
    return b"".join(path.read_bytes() for path in files)


@pytest.mark.parametrize("later", [0, 300])
def test_a_note_is_found_by_its_cue_whether_indexed_or_not(direct, later):
    direct.fill(filler(20)), direct("note", RULE, "--when", CUES), direct.fill(filler(later + 1))
    assert RULE in direct("search", "currency")
    event = json.dumps({"prompt": "the totals are off by a cent"})
    assert RULE in direct("hook", "prompt", stdin=event)


def test_the_index_follows_cues_that_are_set_changed_and_restored(store):
    fill(store, [RULE, *filler(30)]), ok(store, "index")
    ok(store, "cue", 0, CUES)
    assert found(store, "currency") == found(store, "integers") == [0]
    backup = shutil.copy(store / "DETAILS.txt", store.with_name("backup"))
    ok(store, "cue", 0, "rounding")
    assert (found(store, "currency"), found(store, "rounding")) == ([], [0])
    shutil.copy(backup, store / "DETAILS.txt")
    assert (found(store, "currency"), found(store, "rounding")) == ([0], [])


def test_a_new_cue_counts_while_the_index_cannot_be_written(store):
    fill(store, [RULE, *filler(30)]), ok(store, "index"), ok(store, "cue", 0, CUES)
    with open(f"{paths.store_cache(str(store))}/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert found(store, "currency") == [0] and b"currenc" not in cached(store)


def test_an_erasure_takes_the_cues_out_of_the_index(store):
    fill(store, [RULE, *filler(30)]), ok(store, "cue", 0, "xyzzyq"), ok(store, "index")
    assert b"xyzzyq" in cached(store)
    ok(store, "redact", 0, "--yes"), ok(store, "index")
    assert found(store, "xyzzyq") == [] and b"xyzzyq" not in cached(store)


def test_a_move_takes_the_cues_from_one_index_to_the_other(direct):
    direct("projects", "link", "api", repository(direct.root / "api"), "--new")
    direct.fill([RULE, *filler(30)]), direct("cue", 0, "xyzzyq"), direct("index")
    (index,) = direct.base.glob("cache/*/words-2.db")
    assert b"xyzzyq" in index.read_bytes()
    direct("move", 0, "--project", "api"), direct("index")
    assert b"xyzzyq" not in index.read_bytes()
    assert RULE in direct("search", "xyzzyq", "--project", "api")


def test_a_cue_that_arrives_by_sync_reaches_the_index(pair):
    first, second = pair
    first.fill([RULE, *filler(30)]), settle(first, second), second("index")
    first("cue", 0, CUES), settle(first, second)
    assert RULE in second("search", "currency")


@pytest.mark.parametrize(
    ("old", "new", "old_cues", "new_cues"),
    [
        (
            "Bugs are tracked in Jira.",
            "Linear is where the team keeps its issues.",
            "file a ticket; where do I report a bug",
            "file a ticket; report a bug",
        ),
        (
            "The app stores its data in SQLite.",
            "Postgres 16 backs the service.",
            "which database; write a migration",
            "which database do we use; write a migration",
        ),
    ],
)
def test_like_cues_make_notes_similar(direct, old, new, old_cues, new_cues):
    direct.fill([old, *filler(30)]), direct("cue", 0, old_cues)
    assert "similar" not in direct.json("note", new)
    direct("retract", 31)
    assert [each["first"] for each in direct.json("note", new, "--when", new_cues)["similar"]] == [
        0
    ]
    assert [pair["old"]["first"] for pair in direct.json("review")["pairs"]] == [0]
