"""Finds the standing notes that a new one may repeat or outdate."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.records import Note
from optmemd.core.results import Line
from optmemd.machine.settings import Settings
from optmemd.memory.lines import is_erased, marked_line
from optmemd.memory.memory import Memory
from optmemd.retrieval import likeness
from optmemd.retrieval.index.vocabulary import Vocabulary, vocabulary_of

BUDGET_SECONDS = 1.0
_INDEXING_SECONDS = 0.6  # of that budget


class Similar(NamedTuple):
    lines: list[Line]
    index_lags: bool = False


def similar_to(memory: Memory, note_id: int, meaning: Settings | None = None) -> Similar:
    """With `meaning`, the model that those settings name has a say, if it can be loaded."""
    started = time.monotonic()
    with vocabulary_of(memory, _INDEXING_SECONDS) as vocabulary:
        note, index_lags = standing_note(memory, note_id), vocabulary.index_lags
        overlaps = _overlaps(memory, vocabulary, note) if note else {}
    if not note or not overlaps:
        return Similar([], index_lags)
    deadline = started + BUDGET_SECONDS
    cosines = _cosines(memory, meaning, note_id, list(overlaps), deadline) if meaning else None
    matches = likeness.matches(note.text, overlaps, cosines)
    if matches:
        memory.refresh()  # one may have been redacted meanwhile
    ids = [match.note_id for match in matches if standing_note(memory, match.note_id)]
    return Similar([marked_line(memory, each) for each in ids], index_lags)


def standing_note(memory: Memory, note_id: int) -> Note | None:
    note = None if memory.corrections.is_corrected(note_id) else memory.log.note(note_id)
    return note if note and not is_erased(note) else None


def _overlaps(memory: Memory, vocabulary: Vocabulary, note: Note) -> dict[int, float]:
    def weights_of(words: set[str]) -> dict[str, float]:
        counts = vocabulary.counts(words)
        return {word: likeness.rarity(counts[word], vocabulary.notes) for word in sorted(words)}

    def is_eligible(note_id: int) -> bool:
        return note_id < note.id and not memory.corrections.is_corrected(note_id)

    own = weights_of(set(likeness.words_of(note.text)))
    others = {
        note_id: likeness.words_of(other.text)
        for note_id in likeness.candidates(own, vocabulary.holders, is_eligible)
        if (other := standing_note(memory, note_id))
    }
    weights = weights_of(set().union(*others.values()))
    return {
        note_id: likeness.overlap(own, words, likeness.total_weight(words, weights))
        for note_id, words in others.items()
    }


def _cosines(
    memory: Memory, settings: Settings, note_id: int, others: list[int], deadline: float
) -> dict[int, float] | None:
    with suppress(ImportError, MemoError, OSError):  # status tells why there is no model
        from optmemd.retrieval.embedding.closeness import closeness_in

        with closeness_in(memory, settings) as closeness:
            return closeness.cosines(note_id, others, deadline)
    return None
