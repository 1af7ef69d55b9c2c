from collections import Counter

import pytest

from optmemd.projects import removal
from optmemd.sync import exchange, projects, shelf
from tests.support.economy import extent
from tests.sync.project_simulation import World, simulate

SEEDS = range(6)  # enough to catch every planted bug
CHECKS = [f"{kind} checked" for kind in ("redaction", "removal", "seclusion", "correction")]
CHECKS += ["noted at a private place"]


@pytest.mark.long
def test_the_properties_hold():
    happened = sum(map(simulate, extent(SEEDS, long=range(10))), Counter())
    assert happened.keys() == {*World.ACTIONS, *CHECKS}


BUGS = {
    "twins are left": (exchange, "mark_twins_merged", lambda catalog: None),
    "machines disagree": (projects.ProjectsRound, "_replicate", lambda *arguments: None),
    "notes are lost": (removal, "set_aside_unseen", lambda *arguments: None),
    "text is left": (shelf.Shelf, "remove", lambda self, file: None),
}


@pytest.mark.parametrize("symptom", BUGS)
def test_a_planted_bug_is_caught(monkeypatch, symptom):
    monkeypatch.setattr(*BUGS[symptom])
    with pytest.raises(AssertionError, match=symptom):
        for seed in SEEDS:
            simulate(seed)
