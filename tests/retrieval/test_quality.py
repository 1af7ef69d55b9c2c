"""The weights are what the script makes, and they hold on memories that they have not seen."""

import json
from functools import cache

import pytest

from optmemd.retrieval import scoring

pytest.importorskip("numpy")
from tests.benchmarks import fit, quality  # noqa: E402


def test_the_weights_for_words_are_up_to_date_and_hold_on_unseen_projects(tmp_path):
    """After a change to the pipeline, run `python -m tests.benchmarks.fit`."""
    trainer = fit.Trainer(tmp_path / "training")
    with open(scoring.WEIGHTS_FILE) as file:
        shipped = json.load(file)["methods"][scoring.BY_WORDS]
    for purpose, scorer in trainer.fitted().items():
        assert scorer.weights == pytest.approx(shipped[purpose]["weights"], abs=0.05)
        assert scorer.bars == pytest.approx(shipped[purpose]["bars"], abs=0.011)

    fitted = cache(trainer.fitted)

    def held_out(data, name):
        store, measures = quality.Store(tmp_path / name, data, None), ["search", "hook", "similar"]
        found = quality.scores(store, data, quality.held_out(fitted, data), measures)
        return ([float(each) for each in found[m].split(" / ")] for m in measures)

    search, hook, similar = held_out(trainer.sets[0].with_cues(0), "plain")
    assert search[1] >= 0.5
    assert hook[0] >= 0.3 and hook[1] >= 0.85 and hook[2] >= 0.5
    assert similar[0] >= 0.62 and similar[1] >= 0.88 and similar[2] <= 0.15
    search, hook, similar = held_out(trainer.sets[0], "cued")
    assert search[1] >= 0.7
    assert hook[0] >= 0.45 and hook[1] >= 0.8 and hook[2] >= 0.5
    assert similar[0] >= 0.8 and similar[2] <= 0.08
