"""Chooses the notes that a prompt, or a failed command's output, calls for."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from optmemd.retrieval import pipeline
from optmemd.retrieval.candidates import Passage, Reach, look_up
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.hooks.passages import passages_of
from optmemd.retrieval.pipeline import Question, Scored
from optmemd.retrieval.text.words import everyday_stems, stop_stems

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

MOST_NOTES = {"prompt": 5, "error": 2}
_REACH = Reach(pool=16)


class Choice(NamedTuple):
    key: int
    matched: frozenset[str]  # stems; empty if it was found by meaning, or as a successor
    successors: frozenset[int] = frozenset()  # later notes that seem to outdate it


def scored_for(corpus: Corpus, meaning: Meaning | None, text: str, kind: str) -> list[Scored]:
    # In a small memory "again" is as rare as "pgbouncer", and only a model knows better.
    ignored = stop_stems() if meaning else everyday_stems()
    passages = [Passage(each, ignored) for each in passages_of(text)]
    if not any(passage.words for passage in passages):
        return []
    look_up(corpus, passages, is_typed=kind == "prompt")
    question = Question("hook", passages, _REACH, corpus.has_standing)
    return pipeline.ranked(corpus, meaning, question)


def notes_for(corpus: Corpus, meaning: Meaning | None, text: str, kind: str) -> list[Choice]:
    """The best first. A replaced note brings its successor, and of copies one is enough."""
    scorer, scored = pipeline.scorer_for("hook", meaning), scored_for(corpus, meaning, text, kind)
    likely = [each for each in scored if scorer.probability(each.features) > scorer.bars[kind]]
    choices: dict[str, Choice] = {}
    for each in pipeline.successors_first(likely):
        for note in corpus.read(each.note.standing):
            matched = frozenset(note.stems.intersection(each.passage.forms))
            successors = frozenset(later.key for later in each.successors)
            choices.setdefault(note.text.strip(), Choice(note.key, matched, successors))
    return list(choices.values())[: MOST_NOTES[kind]]
