"""Pairs of similar notes that were judged to be fine side by side."""

from collections.abc import Callable, Sequence
from functools import cache

from optmemd.core.keys import KEY_BYTES
from optmemd.core.marks import Mark, dismissal_of
from optmemd.memory.identity import digest_at
from optmemd.memory.memory import Memory


def dismissed(memory: Memory) -> Callable[[int, int], bool]:
    """Tells of two ids whether they were dismissed."""
    marks = _dismissals(memory)

    @cache
    def digest(note_id: int) -> bytes:
        return digest_at(memory.log, note_id)

    return lambda one, other: bool(marks) and dismissal_of(digest(one), digest(other)) in marks


def dismissed_pairs(memory: Memory, note_ids: Sequence[int]) -> list[tuple[int, int]]:
    """The dismissed pairs among these notes, the lower id first. It reads them all."""
    marks = _dismissals(memory)
    pairs = [(mark.subject[:KEY_BYTES], mark.successor[:KEY_BYTES]) for mark in marks]
    copies: dict[bytes, list[int]] = {digest: [] for pair in pairs for digest in pair}
    for note_id in note_ids if pairs else ():
        copies.get(digest_at(memory.log, note_id), []).append(note_id)
    found = {
        (min(one, other), max(one, other))
        for first, second in pairs
        for one in copies[first][:1]
        for other in copies[second][-1:]
        if one != other
    }
    return sorted(found)


def _dismissals(memory: Memory) -> set[Mark]:
    """Every dismissal, with those that only MARKS.txt has."""
    filed = (each for each in memory.marks.known.unrecorded if each.kind == "dismiss")
    marks = (dismissal_of(each.subject_digest, each.successor_digest) for each in filed)
    return {*memory.state.marks.dismissals(), *marks}
