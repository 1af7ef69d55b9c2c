"""Finds the standing notes that a new one may repeat or outdate."""

import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.errors import Busy, MemoError
from optmemd.core.lines import Line
from optmemd.core.records import Note
from optmemd.machine.settings import Settings
from optmemd.memory.lines import is_erased, marked_line
from optmemd.memory.memory import Memory
from optmemd.search import likeness
from optmemd.search.stems import StemIndex

BUDGET_SECONDS = 1.0
_INDEXING_SECONDS = 0.6  # of that budget
_LAG = 8  # notes that are read from the log each time, before the index is written again
_MOST_UNINDEXED = 128  # of a longer lag, only the newest are compared
_MOST_TO_CATCH_UP = 20_000  # more is left to the daemon's indexer, or to `memo index`
_INDEXING_STEP = 1024


class Similar(NamedTuple):
    lines: list[Line]
    index_lags: bool = False


def similar_to(memory: Memory, note_id: int, meaning: Settings | None = None) -> Similar:
    """With `meaning`, the model that those settings name has a say, if it can be loaded."""
    started = time.monotonic()
    with StemIndex(memory) as index:
        _catch_up(index, started + _INDEXING_SECONDS)
        index_lags = memory.log.count - index.covered > _MOST_UNINDEXED
        note = standing_note(memory, note_id)
        overlaps = _overlaps(index, note) if note else {}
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


def _catch_up(index: StemIndex, deadline: float) -> None:
    if _LAG < index.memory.log.count - index.covered <= _MOST_TO_CATCH_UP:
        with suppress(OSError, Busy), index.writing(0):
            while index.extend(_INDEXING_STEP) and time.monotonic() < deadline:
                pass


def _overlaps(index: StemIndex, note: Note) -> dict[int, float]:
    memory, count = index.memory, index.memory.log.count
    start = max(index.covered, count - _MOST_UNINDEXED)
    unindexed = {
        note_id: set(likeness.words_of(each.text))
        for note_id, each in memory.log.notes(start, count)
        if each
    }
    recent_counts = Counter(word for words in unindexed.values() for word in words)
    notes_counted = index.covered + count - start

    def weights_of(words: set[str]) -> dict[str, float]:
        counts = index.counts(words)
        return {
            word: likeness.rarity(counts.get(word, 0) + recent_counts.get(word, 0), notes_counted)
            for word in sorted(words)
        }

    def holders_of(word: str) -> list[int]:
        recent = [note_id for note_id in reversed(unindexed) if word in unindexed[note_id]]
        return recent + index.newest_holders(word, likeness.HOLDERS_OF_A_WORD)

    def is_eligible(note_id: int) -> bool:
        return note_id < note.id and not memory.corrections.is_corrected(note_id)

    own = weights_of(set(likeness.words_of(note.text)))
    others = {
        note_id: likeness.words_of(other.text)
        for note_id in likeness.candidates(own, holders_of, is_eligible)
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
        from optmemd.search.closeness import closeness_in

        with closeness_in(memory, settings) as closeness:
            return closeness.cosines(note_id, others, deadline)
    return None
