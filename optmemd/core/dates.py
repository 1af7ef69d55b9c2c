"""Reads dates as people and programs write them: in a flag, a question or an imported file.

read_date("03/02/2026", order_of(every_date_in_the_file))    # a date that is written out
parse_period("last week", "", today)                          # --since and --until
days_in("what did we do yesterday", today)                    # within a question

Patterns are compiled at their first use, since most calls need none of them.
"""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.text import quoted

Order = Literal["day-first", "month-first"] | None

_MONTHS = "january february march april may june july august september october november december"
MONTHS = _MONTHS.split()
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,?\s+)?"
_NUMBER_OF = {"sept": 9} | {name[:size]: n for n, name in enumerate(MONTHS, 1) for size in (3, 9)}
_MONTH_NAME = "|".join(sorted(_NUMBER_OF, key=len, reverse=True))
_MONTH = rf"(?:{_MONTH_NAME})\.?"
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

_WRITTEN = (
    rf"(?P<date>{DATE})(?:(?:T|,?\s+(?:at\s)?)(?P<time>{TIME})(?i:\s?[ap]m)?(?P<utc>\sUTC)?)?"
)
_ORDINAL = r"(\d\d?)(?:st|nd|rd|th)?"
_IN_WORDS = rf"\b(?:{_ORDINAL} (?:of )?)?({_MONTH_NAME})\b\.?(?: {_ORDINAL}\b)?(?:,? (\d{{4}}))?"

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_COUNTS = {"a": 1} | {word: count for count, word in enumerate(_NUMBERS.split(), 1)}
_DAYS_BACK = {
    "day before yesterday": 2,
    "yesterday": 1,
    "last night": 1,
    "today": 0,
    "this morning": 0,
    "this afternoon": 0,
}
_DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 366}
_COUNT, _UNIT = rf"\d{{1,4}}|{'|'.join(_COUNTS)}", "|".join(_DAYS_IN)
_PHRASE = (
    rf"(?<![\w./-])(?P<since>since )?(?:(?P<named>{'|'.join(_DAYS_BACK)})"
    rf"|(?P<ago>{_COUNT}) (?P<ago_unit>{_UNIT})s? ago"
    rf"|(?:the last|past|last(?= (?:{_COUNT}) )) (?:(?P<span>{_COUNT}) )?(?P<span_unit>{_UNIT})s?"
    r"|(?P<which>this|last) (?P<unit>week|month|year)"
    rf"|last (?P<weekday>{_WEEKDAYS.replace(' ', '|')}))(?![./-]?\w| of\b)"
)
_CUE = "(?i)day|week|month|year|night|morning|afternoon"  # quicker to compile than _PHRASE


class Days(NamedTuple):
    first: str
    last: str
    rest: str  # of the text that named them


def parse_period(since: str, until: str, today: str) -> tuple[str | None, str | None]:
    """The first and last dates of `--since` and `--until`, both included. None for an open end."""
    first = str(_days_of_flag("--since", since, today)[0]) if since else None
    last = str(_days_of_flag("--until", until, today)[1]) if until else None
    if first and last and first > last:
        raise MemoError("--since is after --until. Swap them.")
    return first, last


def parse_last_day(until: str, today: str) -> str:
    """The last day on which a note holds. One in the past must be written out, with its year."""
    try:
        last = str(_days_of_flag("--until", until, today)[1])
    except MemoError:
        raise MemoError(
            "Nothing was saved. --until takes the note's last day as YYYY-MM-DD, "
            f"not {quoted(until)}."
        ) from None
    if last < "2000" or (last < today and last[:4] not in until):
        raise MemoError(
            f"Nothing was saved. {quoted(until)} ends on {last}, which is past. "
            "Give --until the note's last day as YYYY-MM-DD."
        )
    return last


def parse_past_day(text: str, today: str) -> str:
    """The day under which a note is saved."""
    try:
        is_day = date.fromisoformat(text).isoformat() == text and text >= "1970"
    except ValueError:
        is_day = False
    if not is_day:
        raise MemoError(
            f"Nothing was saved. --date takes YYYY-MM-DD, from 1970 on, not {quoted(text)}."
        )
    if text > today:
        raise MemoError(f"Nothing was saved. {text} is in the future. Give a day up to {today}.")
    return text


def days_in(text: str, today: str, slack: int = 0) -> Days | None:
    """The days up to today that a phrase in the text names, such as "3 weeks ago".

    `slack` is how many days "two weeks ago" may be off.
    """
    text = " ".join(text.split())
    if phrase := re.search(_CUE, text) and re.search(_PHRASE, text, re.IGNORECASE | re.ASCII):
        with suppress(ValueError, OverflowError):  # before the year 1
            first, last = _days_of_phrase(phrase, date.fromisoformat(today), timedelta(slack))
            rest = f"{text[: phrase.start()]} {text[phrase.end() :]}".strip()
            return Days(str(first), min(str(last), today), rest)
    return None


def dates_in(query: str) -> list[tuple[str, str, str]]:
    """The year, month and day of each date in a question. The year or the day may be empty."""
    lowered, dates = query.lower(), []
    for day, month, day_after, year in re.findall(_IN_WORDS, lowered):
        if day or day_after or year or re.search(rf"\b(?:in|last|during) {month}\b", lowered):
            day = day or day_after
            dates.append((year, f"{_NUMBER_OF[month]:02}", day and day.zfill(2)))
    return dates + re.findall(r"\b(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?\b", query)


def is_date(text: str) -> bool:
    """Whether all of it has the form of a date, perhaps with a time. It may yet be unreadable."""
    return bool(_written(text))


def date_in(text: str) -> re.Match[str] | None:
    """The first thing with the form of a date, as in a heading. A version, 1.2.3, is none."""
    found = re.finditer(rf"(?<![\w./-]){DATE}(?![\d/]|[.-]\d)", text)
    return next((each for each in found if re.search(r"\d{4}", each[0])), None)


def order_of(texts: Iterable[str]) -> Order:
    """One date such as 20/03/2026 settles a file's order. None if none does, or they disagree."""
    orders = set[Order]()
    for text in texts:
        numbers = _numbers(match["date"]) if (match := _written(text)) else []
        if len(numbers) == 3 and len(numbers[0]) < 4 and len(numbers[2]) == 4:
            first, second = int(numbers[0]), int(numbers[1])
            if min(first, second) <= 12 < max(first, second) <= 31:
                orders.add("day-first" if first > 12 else "month-first")
    return orders.pop() if len(orders) == 1 else None


def read_date(text: str, order: Order = None, *, is_utc: bool = False) -> str:
    """YYYY-MM-DD, or a MemoError that names the cause.

    A time with a zone gives the local date. `is_utc` is for a source whose times omit theirs.
    """
    if not (match := _written(text)):
        raise MemoError(f"{quoted(text)} is not a date. Write it as YYYY-MM-DD.")
    try:
        day = date(*_year_month_day(match["date"], order))
        if match["time"]:
            hour, _, rest = match["time"].partition(":")
            clock = time.fromisoformat(f"{hour:0>2}:{rest}")
            if zone := clock.tzinfo or (UTC if is_utc or match["utc"] else None):
                day = datetime.combine(day, clock, zone).astimezone().date()
    except (ValueError, OverflowError):
        raise MemoError(f"there is no date {quoted(text.strip())}. Correct it.") from None
    return day.isoformat()


def local_date(unix_seconds: float) -> str:
    try:
        return date.fromtimestamp(unix_seconds).isoformat()
    except (ValueError, OverflowError, OSError):
        raise MemoError(f"there is no date for the time {unix_seconds}. Correct it.") from None


def _written(text: str) -> re.Match[str] | None:
    return re.fullmatch(_WRITTEN, text.strip())


def _numbers(written: str) -> list[str]:
    return re.findall(r"\d+", written)


def _year_month_day(written: str, order: Order) -> tuple[int, int, int]:
    numbers = _numbers(written)
    if len(numbers) == 2:
        month = next(
            word for word in re.findall(r"[^\W\d]+", written.lower()) if word in _NUMBER_OF
        )
        return int(numbers[1]), _NUMBER_OF[month], int(numbers[0])
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4:
        return first, second, third
    order = order or order_of([written])
    if len(numbers[2]) != 4:
        raise MemoError(
            f"the date {quoted(written)} is ambiguous: its year lacks four digits. "
            "Write it as YYYY-MM-DD."
        )
    if not (order or first == second):
        raise MemoError(
            f"the date {quoted(written)} is ambiguous: day and month could be either way round. "
            "Write it as YYYY-MM-DD."
        )
    return (third, first, second) if order == "month-first" else (third, second, first)


def _days_of_flag(flag: str, text: str, today: str) -> tuple[date, date]:
    words, now = " ".join(text.lower().split()), date.fromisoformat(today)
    with suppress(ValueError, OverflowError, MemoError):
        if ago := re.fullmatch(r"(\d+)([dw])", words):
            return _unit_back("day", int(ago[1]) * (7 if ago[2] == "w" else 1), now)
        if start := re.fullmatch(r"(\d{4})(?:[-/](\d\d?))?", words):
            first = date(int(start[1]), int(start[2] or 1), 1)
            return _unit_back("month" if start[2] else "year", 0, first)
        if phrase := re.search(_CUE, words) and re.fullmatch(_PHRASE, words, re.ASCII):
            return _days_of_phrase(phrase, now, timedelta(0))
        day = date.fromisoformat(read_date(text))
        return day, day
    raise MemoError(
        f"{flag} takes YYYY-MM-DD, YYYY-MM, YYYY, or days counted from today such as yesterday, "
        f'7d, 2w or "this month", not {quoted(text)}.'
    )


def _days_of_phrase(phrase: re.Match[str], today: date, slack: timedelta) -> tuple[date, date]:
    parts = {name: part.lower() for name, part in phrase.groupdict("").items()}
    first, last = _period(parts, today, slack)
    return first, today if parts["since"] else last


def _period(phrase: dict[str, str], today: date, slack: timedelta) -> tuple[date, date]:
    if phrase["named"]:
        return _unit_back("day", _DAYS_BACK[phrase["named"]], today)
    if phrase["weekday"]:
        back = (today.weekday() - _WEEKDAYS.split().index(phrase["weekday"])) % 7 or 7
        return _unit_back("day", back, today)
    if phrase["which"]:
        return _unit_back(phrase["unit"], int(phrase["which"] == "last"), today)
    number = phrase["ago"] or phrase["span"] or "1"
    count = _COUNTS.get(number) or int(number)
    if phrase["span_unit"]:
        return today - timedelta(count * _DAYS_IN[phrase["span_unit"]]), today
    if phrase["ago_unit"] == "week":
        day = today - timedelta(weeks=count)
        return day - slack, day + slack
    return _unit_back(phrase["ago_unit"], count, today)


def _unit_back(unit: str, count: int, today: date) -> tuple[date, date]:
    """A whole day, week, month or year of the calendar. Weeks start on Monday."""
    if unit == "day":
        return today - timedelta(count), today - timedelta(count)
    if unit == "week":
        monday = today - timedelta(today.weekday(), weeks=count)
        return monday, monday + timedelta(6)
    if unit == "year":
        return date(today.year - count, 1, 1), date(today.year - count, 12, 31)
    year, months = divmod(today.year * 12 + today.month - 1 - count, 12)
    first = date(year, months + 1, 1)
    return first, first.replace(day=calendar.monthrange(year, first.month)[1])
