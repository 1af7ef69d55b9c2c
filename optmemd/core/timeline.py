"""When the notes of a log were written, whatever order they are in."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from operator import sub

from optmemd.core.blocks import Block
from optmemd.core.tiling import tiling, tiling_by_age, without_gone

Day = int  # YYYYMMDD
LAST_DAY = 9999_99_99
_BEFORE_ALL = -1
_TIME_ZONE_SECONDS = 26 * 3600  # between the first and the last


def day_of(date: str) -> Day:
    return int(date.replace("-", ""))


@lru_cache(maxsize=256)
def date_of(day: Day) -> str:
    return f"{day // 10_000:04}-{day // 100 % 100:02}-{day % 100:02}"


def horizon_at(unix_seconds: float) -> Day:
    """The last date that any time zone can have reached. A later one is in the future."""
    return int(time.strftime("%Y%m%d", time.localtime(unix_seconds + _TIME_ZONE_SECONDS)))


class Timeline:
    """The first `count` notes, as runs of neighbours with one date.

    Notes are ordered by date, then by id. A date after `horizon` is a mistake that says nothing,
    so such a note counts as older than all others.
    """

    def __init__(self, starts: Sequence[int], days: list[Day], count: int, horizon: Day) -> None:
        runs = bisect_left(starts, count)
        self.count, self.horizon = count, horizon
        self._starts, self._days = [*starts[:runs], count], days[:runs]
        self._has_future = max(self._days, default=0) > horizon
        self._ranked_days = self._days
        if self._has_future:
            self._ranked_days = [day if day <= horizon else _BEFORE_ALL for day in self._days]
        self._is_in_order = self._ranked_days == sorted(self._ranked_days)
        self._ages: dict[Block, int] = {}
        self._tilings: dict[int, Sequence[Block]] = {}

    @cached_property
    def has_late_notes(self) -> bool:
        if self._is_in_order:
            return False
        days = self._believable(self._days)
        return days != sorted(days)

    def tiling(self, budget: int, gone: Sequence[int] = ()) -> Sequence[Block]:
        """The tiles of a wake that leaves out the notes in `gone`, which is sorted."""
        if gone:
            return without_gone(
                self.tiling(budget), budget, gone, lambda block: self._age_without(gone, block)
            )
        if self._is_in_order or self.count <= budget:
            return tiling(self.count, budget)
        if budget not in self._tilings:
            self._tilings[budget] = tiling_by_age(self.count, budget, self.age)
        return self._tilings[budget]

    def _age_without(self, gone: Sequence[int], block: Block) -> int:
        """Out of order, those notes still count: to date each would cost too much."""
        newer = len(gone) - bisect_left(gone, block.end) if self._is_in_order else 0
        return self.age(block) - newer

    def age(self, block: Block) -> int:
        """How many notes are newer than all of the block's."""
        if self._is_in_order:
            return self.count - block.end
        if block not in self._ages:
            first, last = self._run_of(block.first), self._run_of(block.end - 1)
            of_last_note = self._run_ages[last] + self._starts[last + 1] - block.end
            self._ages[block] = min([of_last_note, *self._run_ages[first:last]])
        return self._ages[block]

    def span(self, block: Block) -> list[str]:
        """Its earliest and latest dates. Empty if it has none that can be believed."""
        days = self._days[self._run_of(block.first) : self._run_of(block.end - 1) + 1]
        days = self._believable(days)
        return [date_of(min(days)), date_of(max(days))] if days else []

    def is_in_future(self, note_id: int) -> bool:
        return self._has_future and self._days[self._run_of(note_id)] > self.horizon

    def between(self, first_day: Day, last_day: Day) -> Iterator[range]:
        """The ids of those days' notes, the earliest day first."""
        runs = (run for run, day in enumerate(self._days) if first_day <= day <= last_day)
        for run in sorted(runs, key=self._days.__getitem__):
            yield range(self._starts[run], self._starts[run + 1])

    def notes_by_day(self) -> dict[Day, int]:
        notes = dict.fromkeys(self._days, 0)
        for day, start, end in zip(self._days, self._starts, self._starts[1:], strict=False):
            notes[day] += end - start
        return notes

    @cached_property
    def _run_ages(self) -> list[int]:
        """That of each run's last note."""
        sizes = list(map(sub, self._starts[1:], self._starts))
        ages, newer = [0] * len(sizes), 0
        oldest_first = sorted(range(len(sizes)), key=self._ranked_days.__getitem__)
        for run in reversed(oldest_first):
            ages[run] = newer
            newer += sizes[run]
        return ages

    def _run_of(self, note_id: int) -> int:
        return bisect_right(self._starts, note_id) - 1

    def _believable(self, days: list[Day]) -> list[Day]:
        return [day for day in days if day <= self.horizon] if self._has_future else days
