"""log: the notes of a period, by date."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.periods import parse_period
from optmemd.core.results import Line
from optmemd.core.timeline import LAST_DAY, day_of
from optmemd.memory.lines import dated_in_future, page_of


class Listed(TypedDict):
    since: str | None
    until: str | None
    notes: int  # in the period
    skipped: int
    lines: list[Line]
    in_future: int  # notes that were left out for their dates


def log(context: Context, since: str = "", until: str = "", skip: int = 0) -> Listed:
    """Notes dated in the future are listed only if the period names such a date."""
    first, last = parse_period(since, until, context.request.today)
    result: Listed = {
        "since": first,
        "until": last,
        "notes": 0,
        "skipped": skip,
        "lines": [],
        "in_future": 0,
    }
    if context.unregistered:
        return result
    memory = context.memory
    first_day, last_day = day_of(first) if first else 0, day_of(last) if last else LAST_DAY
    horizon = memory.store.dates.horizon()
    if not last and first_day <= horizon:
        last_day, result["in_future"] = horizon, len(dated_in_future(memory))
    result["notes"], result["lines"] = page_of(memory, first_day, last_day, skip)
    return result
