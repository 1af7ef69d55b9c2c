"""note --date: a note under the earlier day on which it was learnt."""

import pytest

from tests.support.inprocess import run
from tests.support.repositories import repository

NOW = "The staging database is Postgres 16, on port 5433."
THEN = "The staging database is Postgres 14, on port 5433."


def test_it_has_that_date_and_nothing_of_the_checkout(memo):
    here = {"cwd": repository(memo.root / "api")}
    memo("note", "--here", "Of today.", **here)
    memo("note", "--here", "--date", "2025-03-04", "Of last year.", "--when", "a cue", **here)
    assert "#api:1 2025-03-04 Of last year." in memo("wake", "--here", **here)
    assert "Of today" not in memo("log", "--here", "--until", "2025-12-31", **here)
    assert "Of last year" in memo("log", "--here", "--until", "2025-12-31", **here)
    today, earlier = (memo.json("show", f"api:{n}")["origin"] for n in range(2))
    assert today["commit"] and today["branch"] and earlier["machine"]
    assert not (earlier.get("commit") or earlier["branch"])


@pytest.mark.parametrize("date", ["2026-01-02", "DATE", "2025-02-30", "20250304", "0001-01-01"])
def test_a_future_or_unreadable_date_saves_nothing(store, date):
    reply = run(store, "note", "A fact.", "--date", date, today="2026-01-01")
    assert reply.code == 1 and "Nothing was saved" in reply.err


def test_it_is_not_offered_as_the_successor_of_a_later_note(memo):
    memo("note", NOW, "--date", "2025-06-01")
    answer = memo("note", THEN, "--date", "2025-03-04")
    assert "Similar: #0" in answer and "replace 1 0" in answer and "replace 0 1" not in answer
    memo("replace", 1, 0)
    assert NOW in memo("wake") and THEN not in memo("export", "--current")


def test_it_may_succeed_an_earlier_one(direct):
    direct("note", THEN, "--date", "2025-03-04")
    assert "replace 0 1" in direct("note", NOW, "--date", "2025-06-01")


def test_the_original_reads_dates_that_are_out_of_order(direct, original):
    direct("note", "Of today."), direct("note", "Of last year.", "--date", "2025-03-04")
    assert "#1 2025-03-04 Of last year." in original(direct, "recall", "last year").stdout
