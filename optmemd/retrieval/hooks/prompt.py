"""Chooses the notes that a prompt, or a failed command's output, calls for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optmemd.retrieval import pipeline
from optmemd.retrieval.candidates import Passage, Reach, look_up
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.hooks.passages import passages_of
from optmemd.retrieval.hooks.subjects import Choice
from optmemd.retrieval.pipeline import Question, Scored
from optmemd.retrieval.scoring import Purpose
from optmemd.retrieval.text.words import everyday_stems, stop_stems

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

MOST_NOTES = {"prompt": 8, "error": 2, "file": 8}  # besides the other parts of their subjects
_REACH = Reach(pool=16)  # twice as many as can be shown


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

    def passes(purpose: Purpose, each: Scored) -> bool:
        scorer = pipeline.scorer_for(purpose, meaning, bool(each.note.cues))
        return scorer.probability(each.features | {"score": each.score}) > scorer.bars[kind]

    scored = scored_for(corpus, meaning, text, kind)
    if not (scored and passes("need", scored[0])):
        return []
    passed_over = pipeline.passed_over(scored)
    likely = {e.note for e in scored if passes("hook", e)} - passed_over
    likely.update([later for each in scored if each.note in likely for later in each.successors])
    ordered = pipeline.successors_first([each for each in scored if each.note in likely])
    choices: dict[str, Choice] = {}
    for each in sorted(ordered, key=lambda each: each.note in passed_over):
        for note in corpus.read(each.note.standing):
            matched = frozenset(note.stems.intersection(each.passage.forms))
            successors = frozenset(later.key for later in each.successors)
            choices.setdefault(note.text.strip(), Choice(note.key, matched, successors))
    return list(choices.values())[: MOST_NOTES[kind]]
