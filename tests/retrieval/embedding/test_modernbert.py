"""The reference is transformers 5.27 in float32: its vectors, in thousandths, and its tokens."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from optmemd.retrieval.embedding.profiles import MULTILINGUAL
from tests.support.machine import DATA

REFERENCE = list(map(json.loads, (DATA / "granite-reference.jsonl").read_text().splitlines()))


@pytest.fixture
def files(real_home, monkeypatch):
    from optmemd.retrieval.embedding.files import model_files

    monkeypatch.setenv("HOME", str(real_home))
    return model_files(MULTILINGUAL.name, download=False)


def test_vectors_equal_those_of_the_reference(files):
    from optmemd.retrieval.embedding.model import Embedder

    embedder = Embedder(files._replace(profile=files.profile._replace(centre=None)))
    assert max(len(case["tokens"]) for case in REFERENCE) > 100  # beyond a local layer's window
    for case in REFERENCE:
        assert embedder.embed_note(case["text"]) @ case["vector"] / 1000 > 0.995, case["text"]
    for text in ("", " ", "\0", "\udcff", "語" * 100_000):
        assert float(sum(embedder.embed_query(text, len) ** 2)) == pytest.approx(1, abs=1e-3)


def test_centred_vectors_fit_their_scale_and_unrelated_ones_are_far_apart(files):
    from optmemd.retrieval.embedding.model import Embedder

    embedder = Embedder(files)
    vectors = [embedder.embed_note(case["text"]) for case in REFERENCE]
    assert max(abs(vector).max() for vector in vectors) * files.profile.scale < 127
    deploys, database, deploys_in_japanese = vectors[:3]
    assert deploys @ deploys_in_japanese > deploys @ database
    assert max(vectors[-1] @ other for other in vectors[:-1]) < 0.3


def test_tokens_equal_those_of_the_library(files):
    from tokenizers import Tokenizer

    from optmemd.retrieval.embedding.modernbert import Inputs

    ours = Inputs(files.original, files.tokenizer, 10_000)
    theirs = Tokenizer.from_file(f"{files.original}/tokenizer.json").compile()
    assert [ours.tokens(case["text"]) for case in REFERENCE] == [c["tokens"] for c in REFERENCE]
    assert len(ours.tokens("<|return|>")) > 3  # a note's text is never a control token

    # Newer characters depend on each library's version of Unicode.
    @given(st.text(st.characters(max_codepoint=0x52F) | st.sampled_from("語のデ한글ไทยहिन्दी🙂")))
    @example("DON'T  run\n\n`rm -rf /tmp/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` 1234567 times")
    def compare(text):
        assert ours.tokens(text) == list(theirs.encode(text).ids)

    compare()
