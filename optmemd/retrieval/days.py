"""Days that are named from today, such as "yesterday" or "3 weeks ago"."""

import calendar
import re
from datetime import date, timedelta
from typing import NamedTuple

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
_CUE = re.compile("(?i)day|week|month|year|night|morning|afternoon")  # _PHRASE is slow to compile


class Days(NamedTuple):
    first: str
    last: str
    rest: str  # of the text that named them


def days_in(text: str, today: str, slack: int = 0) -> Days | None:
    """`slack` is how many days "two weeks ago" may be off."""
    text = " ".join(text.split())
    if not (phrase := _CUE.search(text) and re.search(_PHRASE, text, re.IGNORECASE | re.ASCII)):
        return None
    parts = {name: part.lower() for name, part in phrase.groupdict("").items()}
    try:
        first, last = _period(parts, date.fromisoformat(today), timedelta(slack))
    except (ValueError, OverflowError):  # before the year 1
        return None
    rest = f"{text[: phrase.start()]} {text[phrase.end() :]}".strip()
    return Days(str(first), today if phrase["since"] else min(str(last), today), rest)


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
    return date(year, months + 1, 1), date(
        year, months + 1, calendar.monthrange(year, months + 1)[1]
    )
