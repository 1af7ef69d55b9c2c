"""The days that --since and --until name."""

import calendar
import datetime
import re

from optmemd.core.errors import MemoError
from optmemd.core.text import quoted

_NAMED_DAYS = {"today": "0d", "yesterday": "1d"}
_DAYS_IN = {"d": 1, "w": 7}


def parse_period(since: str, until: str, today: str) -> tuple[str | None, str | None]:
    """Its first and last dates, both included. None for an open end."""
    first = _days("--since", since, today)[0].isoformat() if since else None
    last = _days("--until", until, today)[1].isoformat() if until else None
    if first and last and first > last:
        raise MemoError("--since is after --until. Swap them.")
    return first, last


def _days(option: str, text: str, today: str) -> tuple[datetime.date, datetime.date]:
    word = text.strip().lower()
    try:
        if ago := re.fullmatch(r"(\d+)([dw])", _NAMED_DAYS.get(word, word)):
            days = int(ago[1]) * _DAYS_IN[ago[2]]
            day = datetime.date.fromisoformat(today) - datetime.timedelta(days)
            return day, day
        if date := re.fullmatch(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", word):
            year, last_month = int(date[1]), int(date[2] or 12)
            first = datetime.date(year, int(date[2] or 1), int(date[3] or 1))
            last_day = int(date[3] or calendar.monthrange(year, last_month)[1])
            return first, datetime.date(year, last_month, last_day)
    except (ValueError, OverflowError):
        pass
    raise MemoError(
        f"{option} takes YYYY-MM-DD, YYYY-MM, YYYY, today, yesterday, or days or weeks ago such "
        f"as 7d or 2w, not {quoted(text)}."
    )
