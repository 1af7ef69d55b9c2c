"""The weights are what the script makes, and they hold on memories that they have not seen."""

import json

import pytest

from optmemd.retrieval import scoring

pytest.importorskip("numpy")
from tests.benchmarks import fit, quality  # noqa: E402


@pytest.fixture
def trainer(tmp_path):
    trainer = fit.Trainer(tmp_path / "training")
    yield trainer
    trainer.close()


def test_the_weights_for_words_fit_the_features_as_they_are_now(trainer):
    """After a change to the pipeline, run `python -m tests.benchmarks.fit`."""
    with open(scoring.WEIGHTS_FILE) as file:
        shipped = json.load(file)["methods"][scoring.BY_WORDS]
    for purpose, scorer in trainer.fitted().items():
        assert scorer.weights == pytest.approx(shipped[purpose]["weights"], abs=0.05)
        assert scorer.bars == pytest.approx(shipped[purpose]["bars"], abs=0.01)


def test_each_workdays_memory_by_the_weights_of_the_others(trainer, tmp_path):
    data = trainer.sets[0]
    fitted = {name: trainer.fitted(without=name) for name in data.memories}
    store = quality.Store(tmp_path / "held out", data, model=None)
    measures = ["search", "hook", "similar"]
    found = quality.scores(store, data, lambda name: fit.using(fitted[name]), measures)
    search, hook, similar = ([float(each) for each in found[m].split(" / ")] for m in measures)
    assert search[1] >= 0.5
    assert hook[0] >= 0.3 and hook[1] >= 0.85 and hook[2] >= 0.5
    assert similar[0] >= 0.62 and similar[1] >= 0.88 and similar[2] <= 0.15
