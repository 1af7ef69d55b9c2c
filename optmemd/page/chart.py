"""How many notes each day, month or year has."""

import datetime
from collections import Counter
from contextlib import suppress
from typing import TypedDict

from optmemd.core.timeline import date_of
from optmemd.memory.memory import Memory

_MOST_BARS = 120
_UNITS = (("day", 10, 1), ("month", 7, 28), ("year", 4, 365))  # a name's length, and days


class Chart(TypedDict):
    unit: str
    bars: list[tuple[str, int]]  # each period, as --since and --until take it


def chart_of(memory: Memory) -> Chart:
    """Counts notes by period, without those in the future, which would squeeze the others."""
    timeline, days = memory.store.dates.timeline(), Counter[datetime.date]()
    for day, notes in timeline.notes_by_day().items():
        if day <= timeline.horizon:
            with suppress(ValueError):
                days[datetime.date.fromisoformat(date_of(day))] = notes
    if not days:
        return {"unit": "day", "bars": []}
    first, span = min(days), (max(days) - min(days)).days
    fitting = (unit for unit in _UNITS if span < unit[2] * _MOST_BARS)
    unit, length, step = next(fitting, _UNITS[-1])
    bars = Counter[str]()
    if span < step * _MOST_BARS:
        for offset in range(0, span, step):
            bars[str(first + datetime.timedelta(offset))[:length]] = 0
    for date, notes in days.items():
        bars[str(date)[:length]] += notes
    return {"unit": unit, "bars": sorted(bars.items())}
