"""Of two notes that say the same, the command that is offered keeps the fuller."""

import re

import pytest

from tests.support.inprocess import ok

FULL = "Production deploys go out on Tuesdays at 10:00, after the smoke tests."


@pytest.mark.parametrize(
    ("earlier", "later", "offered"),
    [
        (FULL, "Production deploys go out on Tuesdays at 10:00.", ["1 0"]),
        ("Production deploys go out on Tuesdays at 10:00.", FULL, ["0 1"]),
        (FULL, "Production deploys go out on Mondays at 10:00.", ["0 1", "1 0"]),
        (FULL, FULL.replace("Tuesdays", "Mondays"), ["0 1"]),
        (FULL.replace("go", "never go"), FULL, ["0 1"]),
    ],
)
def test_the_offers_of_note_and_review(store, earlier, later, offered):
    ok(store, "note", earlier)
    for output in (ok(store, "note", later), ok(store, "review")):
        assert re.findall(r"memo replace (\d \d)", output) == offered
    ok(store, "replace", *offered[0].split())
    assert ok(store, "wake").count("deploys") == 1


def test_a_lasting_note_is_not_given_up_for_a_fuller_one_that_expires(store):
    ok(store, "note", FULL, "--until", "2999-01-01")
    output = ok(store, "note", "Production deploys go out on Tuesdays at 10:00.")
    assert re.findall(r"memo replace (\d \d)", output) == ["0 1"]
