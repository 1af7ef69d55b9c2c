"""Finds the pairs of standing notes in which the later may repeat or outdate the earlier."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.records import Note
from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.retrieval import likeness
from optmemd.retrieval.similar import standing_note

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.closeness import Closeness

_MOST_TO_EMBED = 500


class Pair(NamedTuple):
    score: float
    old: int
    new: int


class LikelyPairs(NamedTuple):
    pairs: list[Pair]  # the surest first
    semantic: bool


def likely_pairs(memory: Memory, settings: Settings) -> LikelyPairs:
    with ExitStack() as stack:
        closeness = _closeness(stack, memory, settings)
        return LikelyPairs(sorted(_pairs(memory, closeness), reverse=True), closeness is not None)


def _closeness(stack: ExitStack, memory: Memory, settings: Settings) -> Closeness | None:
    if settings.flag("search.semantic"):
        with suppress(ImportError, MemoError, OSError):  # status tells why there is no model
            from optmemd.retrieval.embedding.closeness import closeness_in

            closeness = stack.enter_context(closeness_in(memory, settings))
            if closeness.notes_to_embed() <= _MOST_TO_EMBED:
                return closeness
    return None


def _pairs(memory: Memory, closeness: Closeness | None) -> Iterator[Pair]:
    """Goes by date, since an import or a join gives old notes new ids."""
    notes = [note for each in range(memory.log.count) if (note := standing_note(memory, each))]
    notes.sort(key=lambda note: note.date)
    words = {note.id: tuple(map(sys.intern, likeness.words_of(note.text))) for note in notes}
    counts = Counter(word for its_words in words.values() for word in its_words)
    weights = {word: likeness.rarity(count, len(notes)) for word, count in counts.items()}
    totals = {each: likeness.total_weight(its_words, weights) for each, its_words in words.items()}
    holders = defaultdict[str, list[int]](list)

    def newest_holders(word: str) -> list[int]:
        return holders[word][: -likeness.HOLDERS_OF_A_WORD - 1 : -1]

    def matches(note: Note) -> list[likeness.Match]:
        own = {word: weights[word] for word in words[note.id]}
        others = likeness.candidates(own, newest_holders, lambda _: True)
        overlaps = {each: likeness.overlap(own, words[each], totals[each]) for each in others}
        cosines = closeness.cosines(note.id, others) if closeness else None
        return likeness.matches(note.text, overlaps, cosines)

    for note in notes:
        yield from (Pair(score, old, note.id) for score, old in matches(note))
        for word in words[note.id]:
            holders[word].append(note.id)
