"""Every flag that takes a date takes the same forms."""

import pytest

from optmemd.core.dates import parse_period
from optmemd.core.errors import MemoError
from tests.support.inprocess import ok, run

TODAY = "2026-03-18"  # a Wednesday
FORMS = {
    "2026-03-11": ("2026-03-11", "2026-03-11"),
    "2026/3/9": ("2026-03-09", "2026-03-09"),
    "2026-02": ("2026-02-01", "2026-02-28"),
    "2025": ("2025-01-01", "2025-12-31"),
    "March 11, 2026": ("2026-03-11", "2026-03-11"),
    "13/03/2026": ("2026-03-13", "2026-03-13"),
    "1w": ("2026-03-11", "2026-03-11"),
    "Yesterday": ("2026-03-17", "2026-03-17"),
    "last week": ("2026-03-09", "2026-03-15"),
    "last Friday": ("2026-03-13", "2026-03-13"),
    "this month": ("2026-03-01", "2026-03-31"),
    "past 3 days": ("2026-03-15", "2026-03-18"),
}


@pytest.mark.parametrize(("text", "days"), FORMS.items())
def test_a_form_names_its_days(text, days):
    assert parse_period(text, text, TODAY) == days


@pytest.mark.parametrize(
    "text", ["03/02/2026", "2026-13", "0000", "9" * 30 + "d", "last week or so"]
)
def test_an_unclear_date_is_refused(text):
    with pytest.raises(MemoError, match="--since takes YYYY-MM-DD"):
        parse_period(text, "", TODAY)


@pytest.mark.parametrize("command", [["log"], ["search", "deploy"]])
def test_log_and_search_keep_to_the_same_days(store, command):
    for day in ("2026-03-08", "2026-03-11", "2026-03-16"):
        ok(store, "note", f"deploy of {day}", today=day)
    found = ok(store, *command, "--since", "last week", "--until", "last week", today=TODAY)
    assert "#1 " in found and "#0 " not in found and "#2 " not in found


@pytest.mark.parametrize(
    ("text", "day"), [("this week", "2026-03-22"), ("2026-04", "2026-04-30"), ("today", TODAY)]
)
def test_a_note_holds_until_the_last_of_the_days(store, text, day):
    assert f"holds until {day}" in ok(store, "note", "frozen", "--until", text, today=TODAY)


def test_a_last_day_that_counts_back_saves_nothing(store):
    assert "which is past" in run(store, "note", "frozen", "--until", "7d", today=TODAY).err
    assert ok(store, "note", "y").startswith("Saved as #0.")
