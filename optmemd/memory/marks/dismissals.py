"""Pairs of similar notes that were judged to be fine side by side."""

from collections.abc import Callable, Sequence
from functools import cache

from optmemd.core.keys import KEY_BYTES
from optmemd.core.marks import Mark, dismissal_of
from optmemd.memory.change import Change
from optmemd.memory.identity import digest_at
from optmemd.memory.marks.reconcile import dismissal_in
from optmemd.memory.memory import Memory


def judge(change: Change, pairs: Sequence[tuple[int, int]], are_fine: bool) -> None:
    """Dismisses the pairs, or takes that back. One that is so already is left alone."""
    memory, clocks = change.memory, _clocks(change.memory) if pairs else {}
    for one, other in pairs:
        pair = dismissal_of(digest_at(memory.log, one), digest_at(memory.log, other))
        clock = clocks.get(pair, -1)
        if (clock % 2 == 0) != are_fine:
            change.dismiss(one, other, clock + 1)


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
    """The dismissals that hold, each with the clock 0."""
    return {pair for pair, clock in _clocks(memory).items() if clock % 2 == 0}


def _clocks(memory: Memory) -> dict[Mark, int]:
    """The highest of each pair, with the marks that only MARKS.txt has."""
    filed = (dismissal_in(each) for each in memory.marks.known.unrecorded if each.kind == "dismiss")
    marks = sorted([*memory.state.marks.dismissals(), *filed], key=lambda mark: mark.clock)
    return {mark._replace(clock=0): mark.clock for mark in marks}
