"""Reads dates as people and programs write them.

order = order_of(every_date_in_the_file)
read_date("03/02/2026", order)
"""

import datetime
import re
from collections.abc import Iterable
from typing import Literal

from optmemd.core.errors import MemoError
from optmemd.core.text import quoted

Order = Literal["day-first", "month-first"] | None

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,?\s+)?"
_NAMES = [(name, number) for number, name in enumerate(_MONTHS.split(), 1)]
_NUMBER_OF = {"sept": 9} | {name[:size]: number for name, number in _NAMES for size in (3, 9)}
_MONTH = rf"(?:{'|'.join(sorted(_NUMBER_OF, key=len, reverse=True))})\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"

# For use within other patterns: they have no groups.
TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
DATE = (
    rf"(?i:{_WEEKDAY}(?:"
    + "|".join(
        rf"(?:\d{{4}}|\d\d?){mark}\d\d?{mark}(?:\d{{4}}|\d\d?)" for mark in ("-", "/", r"\.")
    )
    + rf"|{_DAY}[\s-](?:of\s)?{_MONTH},?[\s-]\d{{4}}|{_MONTH}\s{_DAY},?\s\d{{4}}))"
)

_WRITTEN = re.compile(
    rf"(?P<date>{DATE})(?:(?:T|,?\s+(?:at\s)?)(?P<time>{TIME})(?i:\s?[ap]m)?(?P<utc>\sUTC)?)?"
)
_ANYWHERE = re.compile(rf"(?<![\w./-]){DATE}(?![\d/]|[.-]\d)")


def is_date(text: str) -> bool:
    """Whether all of it has the form of a date, perhaps with a time. It may yet be unreadable."""
    return bool(_WRITTEN.fullmatch(text.strip()))


def date_in(text: str) -> re.Match[str] | None:
    """The first thing with the form of a date, as in a heading. A version, 1.2.3, is none."""
    dates = _ANYWHERE.finditer(text)
    return next((date for date in dates if re.search(r"\d{4}", date[0])), None)


def order_of(texts: Iterable[str]) -> Order:
    """One date such as 20/03/2026 settles a file's order. None if none does, or they disagree."""
    orders = set[Order]()
    for text in texts:
        numbers = _numbers(match["date"]) if (match := _WRITTEN.fullmatch(text.strip())) else []
        if len(numbers) == 3 and len(numbers[0]) < 4 and len(numbers[2]) == 4:
            first, second = int(numbers[0]), int(numbers[1])
            if min(first, second) <= 12 < max(first, second) <= 31:
                orders.add("day-first" if first > 12 else "month-first")
    return orders.pop() if len(orders) == 1 else None


def read_date(text: str, order: Order = None, *, is_utc: bool = False) -> str:
    """YYYY-MM-DD, or a MemoError that names the cause.

    A time with a zone gives the local date. `is_utc` is for a source whose times omit theirs.
    """
    if not (match := _WRITTEN.fullmatch(text.strip())):
        raise MemoError(f"{quoted(text)} is not a date. Write it as YYYY-MM-DD.")
    try:
        day = datetime.date(*_year_month_day(match["date"], order))
        if match["time"]:
            hour, _, rest = match["time"].partition(":")
            time = datetime.time.fromisoformat(f"{hour:0>2}:{rest}")
            if zone := time.tzinfo or (datetime.UTC if is_utc or match["utc"] else None):
                day = datetime.datetime.combine(day, time, zone).astimezone().date()
    except (ValueError, OverflowError):
        raise MemoError(f"there is no date {quoted(text.strip())}. Correct it.") from None
    return day.isoformat()


def local_date(unix_seconds: float) -> str:
    try:
        return datetime.date.fromtimestamp(unix_seconds).isoformat()
    except (ValueError, OverflowError, OSError):
        raise MemoError(f"there is no date for the time {unix_seconds}. Correct it.") from None


def _numbers(date: str) -> list[str]:
    return re.findall(r"\d+", date)


def _year_month_day(date: str, order: Order) -> tuple[int, int, int]:
    numbers = _numbers(date)
    if len(numbers) == 2:
        month = next(word for word in re.findall(r"[^\W\d]+", date.lower()) if word in _NUMBER_OF)
        return int(numbers[1]), _NUMBER_OF[month], int(numbers[0])
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4:
        return first, second, third
    order = order or order_of([date])
    if len(numbers[2]) != 4:
        raise MemoError(
            f"the date {quoted(date)} is ambiguous: its year lacks four digits. "
            "Write it as YYYY-MM-DD."
        )
    if not (order or first == second):
        raise MemoError(
            f"the date {quoted(date)} is ambiguous: day and month could be either way round. "
            "Write it as YYYY-MM-DD."
        )
    return (third, first, second) if order == "month-first" else (third, second, first)
