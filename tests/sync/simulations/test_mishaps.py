from collections import Counter

import pytest

from optmemd.memory.change import Change
from optmemd.memory.redaction import erasure
from optmemd.memory.summaries.reader import Summaries
from optmemd.store.markfile import MarkFile
from tests.support.economy import extent
from tests.sync.simulations.mishaps import TroubledWorld, simulate

SEEDS = [11, 1, 5, 3, 7, 42, 223, 27]  # enough to catch every planted bug


@pytest.mark.long
def test_the_properties_hold():
    happened = sum(map(simulate, extent(SEEDS, long=[*range(12), 42, 223])), Counter())
    assert happened.keys() == {*TroubledWorld.ACTIONS, *TroubledWorld.TROUBLES}


def notes_before_marks(self, bodies, marks, real=Change._write_with_marks):
    self.memory.log.append(bodies or [])
    real(self, None, marks)


BUGS = [
    ("a failed amend changed", (Change, "_write_with_marks", notes_before_marks)),
    ("a secret is left", (erasure, "unerased_notes", lambda memory: {})),
    ("shows a withdrawn note", (MarkFile, "read", lambda self: [])),
    ("shows a withdrawn note", (Summaries, "is_trusted", lambda self, block, text: True)),
]


@pytest.mark.parametrize(("symptom", "bug"), BUGS)
def test_a_planted_bug_is_caught(monkeypatch, symptom, bug):
    monkeypatch.setattr(*bug)
    with pytest.raises(AssertionError, match=symptom):
        for seed in SEEDS:
            simulate(seed)


def test_a_note_that_follows_a_restore_under_a_locked_state_is_not_taken_for_damage():
    assert not simulate(540)["reported as damage"]
