"""Work that is handed to a second thread is done once, and gives the same."""

import pytest

from optmemd.retrieval.embedding.profiles import ENGLISH
from tests.support.inprocess import ok, opened

TEXTS = [f"Parcel {number} went to depot {number * 7}." for number in range(11)]


@pytest.fixture
def embedder(real_folders, monkeypatch):
    from optmemd.retrieval.embedding import model

    monkeypatch.setattr(model, "_loaded", {})
    return model.load(str(real_folders[ENGLISH.name]), False)


def test_a_text_that_was_begun_is_read_once(embedder, monkeypatch):
    expected, runs, run = list(embedder.embed_note(TEXTS[0])), [], embedder._run
    monkeypatch.setattr(embedder, "_run", lambda given: runs.append(1) or run(given))
    embedder.begin(TEXTS[0], is_query=False)
    embedder.begin(TEXTS[0], is_query=False)
    assert list(embedder.embed_note(TEXTS[1])) != expected
    assert list(embedder.embed_note(TEXTS[0])) == expected
    assert len(runs) == 2


@pytest.mark.parametrize("kind", ["Vectors", "CueVectors"])
def test_a_scan_in_halves_gives_each_notes_best_product(embedder, store, monkeypatch, kind):
    import numpy as np

    from optmemd.retrieval.embedding import vectors

    monkeypatch.setattr(vectors, "_WORTH_TWO_CORES", 1)
    monkeypatch.setattr(vectors, "_ROWS_AT_ONCE", 4)
    for text in TEXTS:
        ok(store, "note", text, "--when", f"where is {text[:9]}; a late delivery")
    probes = np.stack([embedder.embed_note(text) for text in ("depot 14", "parcel 9")])
    with opened(store) as memory, getattr(vectors, kind)(memory, embedder) as rows:
        expected = (rows.of(range(len(TEXTS))) @ probes.T).max(axis=(1, 2))
        assert rows.products(probes) == pytest.approx(expected, abs=1e-5)
