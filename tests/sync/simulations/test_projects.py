from collections import Counter

import pytest

from optmemd.memory.redaction import erasure
from optmemd.projects import removal, resolution
from optmemd.sync import rounds
from optmemd.sync.projects import listings, shelf
from optmemd.sync.projects.rounds import ProjectsRound
from tests.support.economy import extent
from tests.sync.simulations.projects import World, simulate

CHECKS = [f"{kind} checked" for kind in ("redaction", "removal", "seclusion", "correction")]
CHECKS += ["noted at a private place"]


@pytest.mark.long
def test_the_properties_hold():
    happened = +sum(map(simulate, extent(range(8), long=range(30))), Counter())
    assert happened.keys() == {*World.ACTIONS, *CHECKS}


@pytest.mark.parametrize("seed", [1984, 2337])
def test_they_hold_when_two_removals_meet_one_note(seed):
    assert simulate(seed)["remove"] > 1


def test_they_hold_when_two_projects_are_merged_both_ways():
    happened = simulate(3034)
    assert happened["merge"] > 1 and happened["correction checked"]


def nothing(*arguments):
    return []


BUGS = [  # the symptom, the bug, and seeds that meet it
    ("twins are left", (listings, "mark_twins_merged", nothing), [2, 7]),
    ("machines disagree", (ProjectsRound, "_replicate", nothing), [0, 1]),
    ("notes are lost", (removal, "set_aside_unseen", nothing), [5, 9]),
    ("text is left", (shelf.Shelf, "remove", nothing), [0, 1]),
    ("private note was published", (rounds, "take_in_bulletins", nothing), [1, 21]),
    ("private note was published", (resolution, "private_folder_around", nothing), [28, 42]),
    ("redacted text is left", (erasure, "notes_to_erase", nothing), [18, 21]),
    ("it still stands", (rounds, "follow_moves", nothing), [13]),
]


@pytest.mark.parametrize(("symptom", "bug", "seeds"), BUGS, ids=[bug[1] for _, bug, _ in BUGS])
def test_a_planted_bug_is_caught(monkeypatch, symptom, bug, seeds):
    monkeypatch.setattr(*bug)
    with pytest.raises(AssertionError, match=symptom):
        for seed in seeds:
            simulate(seed)
