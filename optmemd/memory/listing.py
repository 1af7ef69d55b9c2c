"""Lists notes by date."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from optmemd.core.lines import line_bytes
from optmemd.core.results import Line
from optmemd.core.timeline import LAST_DAY, Day
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory


class Page(NamedTuple):
    notes: int  # in the whole period
    lines: list[Line]  # the earliest first


def page_of(memory: Memory, first_day: Day, last_day: Day, skip: int = 0) -> Page:
    """The newest notes of those days that fit in one part, after the `skip` newest."""
    total, ids = newest_ids(memory, first_day, last_day, skip)
    room, most = memory.config.part_chars, memory.config.part_lines
    lines: list[Line] = []
    for note_id in ids:
        line = marked_line(memory, note_id)
        room -= line_bytes(line)
        if lines and (room < 0 or len(lines) == most):
            break
        lines.append(line)
    return Page(total, lines[::-1])


def newest_ids(
    memory: Memory, first_day: Day, last_day: Day, skip: int
) -> tuple[int, Iterator[int]]:
    """How many notes those days have, and their ids after the `skip` newest."""
    runs = list(memory.store.dates.timeline().between(first_day, last_day))
    return sum(map(len, runs)), _newest_first(runs, skip)


def dated_in_future(memory: Memory) -> list[int]:
    timeline = memory.store.dates.timeline()
    return sorted(chain.from_iterable(timeline.between(timeline.horizon + 1, LAST_DAY)))


def _newest_first(runs: Sequence[range], skip: int) -> Iterator[int]:
    for run in reversed(runs):
        yield from run[::-1][skip:]
        skip = max(skip - len(run), 0)
