from collections import Counter

import pytest

from optmemd.core import versions
from optmemd.state.keys import KeyTables
from optmemd.state.versions import VersionTables
from optmemd.store.details import DetailFile
from optmemd.sync.replica import ledger, publish, replica
from tests.support.economy import extent
from tests.sync.simulations.notes import World, simulate

SEEDS = range(20)  # enough to catch every planted bug


class WithoutDetails(World):
    """The actions with which the seeds below were found."""

    ACTIONS = {name: weight for name, weight in World.ACTIONS.items() if name != "describe"}


@pytest.mark.long
@pytest.mark.parametrize("seeds", extent([SEEDS], long=[range(40), range(40, 80)]), ids=str)
def test_the_properties_hold(seeds):
    happened = sum(map(simulate, seeds), Counter())
    assert happened.keys() == World.ACTIONS.keys()


def test_they_hold_when_a_forget_crosses_a_resolution():
    happened = simulate(7083, WithoutDetails)
    assert happened["forget"] and happened["resolve"]


def test_they_hold_when_two_machines_redact_one_note_around_a_summary():
    happened = simulate(38531, WithoutDetails)
    assert happened["redact"] == 2 and happened["nap"]


BUGS = {
    "notes differ|machines disagree|a secret is left|corrections hit": [
        (
            KeyTables,
            "copies_of_each",
            lambda self, digests, real=KeyTables.copies_of_each: {
                digest: copies * 9 for digest, copies in real(self, digests).items()
            },
        ),
        (replica, "has_foreign_segment", lambda state, seen: False),
    ],
    "a summary sits over other notes": [
        (ledger, "block_key", lambda older, newer: versions.hashed(b"", older)),
    ],
    "machines disagree on a block": [
        (
            ledger.Ledger,
            "standing",
            lambda self, block, events: sorted(
                versions.standing(self.state.versions.of(block), events.under(block)),
                key=lambda version: version.author != self.author,
            ),
        ),
    ],
    "a dropped summary is back|machines disagree|a secret is left": [
        (versions.Version, "missed", lambda self, events: False),
    ],
    "a dropped summary is back": [
        (
            versions,
            "heads",
            lambda known, real=versions.heads: real([version for version in known if version.text]),
        ),
    ],
    "a secret is left": [
        (VersionTables, "remove", lambda self, versions: None),
        (DetailFile, "erase", lambda self, is_doomed: 0),
    ],
    "disagree on details|a wrong detail": [
        (KeyTables, "add_detail_updates", lambda self, ids: None)
    ],
    "rounds keep writing": [(publish.Publisher, "_live", lambda self, seen: [])],
}


@pytest.mark.parametrize(
    ("symptom", "bug"), [(symptom, bug) for symptom, bugs in BUGS.items() for bug in bugs]
)
def test_a_planted_bug_is_caught(monkeypatch, symptom, bug):
    monkeypatch.setattr(*bug)
    with pytest.raises(AssertionError, match=symptom):
        for seed in SEEDS:
            simulate(seed)
