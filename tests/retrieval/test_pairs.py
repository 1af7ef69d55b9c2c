"""The pairs that `review` remembers."""

import json
import random

import pytest

from optmemd.retrieval import pairs
from tests.benchmarks.harness import sentence
from tests.retrieval.test_review import FACTS, listed, with_outdated_facts

NOTES = 106


@pytest.fixture
def reviewed(direct):
    choose = random.Random(1)
    with_outdated_facts(direct).fill((sentence(choose) for _ in range(NOTES - 6)), "2026-01-02")
    assert {(0, 3), (1, 4), (2, 5)} <= set(listed(direct))
    return direct


@pytest.fixture
def compared(reviewed, monkeypatch):
    """The ids of the notes that are compared with earlier ones from now on."""
    seen, real = [], pairs.likely_earlier
    monkeypatch.setattr(pairs, "likely_earlier", lambda *a: seen.append(a[2].key) or real(*a))
    return seen


def saved(machine):
    (path,) = machine.base.glob("cache/*/pairs-1.json")
    return path


def test_only_new_notes_are_compared(reviewed, compared):
    reviewed("note", FACTS[0].format(30), "--when", "a charge is refused")
    found = listed(reviewed)
    assert compared == [NOTES] and (3, NOTES) in found
    assert listed(reviewed) == found and compared == [NOTES]
    assert all(
        type(each) in (int, float)
        for pair in json.loads(saved(reviewed).read_text())[-1]
        for each in pair
    )
    saved(reviewed).unlink()
    assert set(listed(reviewed)) == set(found) and len(compared) > NOTES


def rewrite(machine):
    machine.log.write_bytes(machine.log.read_bytes().replace(b"retried 10", b"retried 11"))


@pytest.mark.parametrize(
    "change",
    [
        lambda machine: machine("retract", 50),
        lambda machine: machine("redact", 50, "--yes"),
        lambda machine: machine("cue", 50, "a charge is refused"),
        lambda machine: machine.fill(["one", "two", "three"]),
        lambda machine: machine("index", "--rebuild"),
        lambda machine: saved(machine).write_text("[1, 2"),
        rewrite,
    ],
)
def test_all_are_compared_again_after_a_change(reviewed, compared, change):
    change(reviewed)
    assert (0, 3) in listed(reviewed) and compared[:3] == [0, 1, 2]


def test_a_restored_note_has_its_pair_again(reviewed):
    reviewed("retract", 0)
    assert (0, 3) not in listed(reviewed)
    reviewed("restore", 0)
    assert (0, 3) in listed(reviewed)


def test_another_model_starts_afresh(reviewed, compared, monkeypatch):
    class Indifferent:
        weights, model = "minilm", 1

        def between(self, note, others):
            return [0.5] * len(others)

    monkeypatch.setattr(pairs, "meaning_of", lambda *_, **__: (Indifferent(), "on"))
    for model, rounds in ((1, 1), (1, 1), (2, 2)):
        Indifferent.model = model
        listed(reviewed)
        assert len(compared) == rounds * NOTES
