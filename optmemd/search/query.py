"""What a search asks for, checked."""

import datetime
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.text import quoted

MAX_RESULTS = 500
MAX_QUERY_CHARS = 2000
_NO_END = "9"  # sorts after every date


class Query(NamedTuple):
    text: str
    most: int
    first_day: str = ""
    last_day: str = _NO_END

    @property
    def has_dates(self) -> bool:
        return (self.first_day, self.last_day) != ("", _NO_END)


def parse_query(words: list[str], most: int, since: str, until: str) -> Query:
    text = " ".join(words).encode(errors="replace").decode().strip()
    if not text:
        raise MemoError("search needs some words or a question.", "search --help")
    if len(text) > MAX_QUERY_CHARS:
        raise MemoError(f"The query is over {MAX_QUERY_CHARS} characters. Shorten it.")
    if not 1 <= most <= MAX_RESULTS:
        raise MemoError(f"-n must be from 1 to {MAX_RESULTS}.")
    first, last = _day("--since", since, "-01-01"), _day("--until", until, "-12-31") or _NO_END
    if first > last:
        raise MemoError("--since is after --until. Swap them.")
    return Query(text, most, first, last)


def _day(option: str, text: str, completion: str) -> str:
    """A year or a month stands for its first day, or for its last."""
    date = text.replace("/", "-")
    try:
        if date:
            datetime.date.fromisoformat(date + "-01-01"[len(date) - 4 :])
        if date and (len(date) not in (4, 7, 10) or "W" in date):
            raise ValueError(date)
    except ValueError:
        raise MemoError(
            f"{option} takes YYYY-MM-DD, YYYY-MM or YYYY, not {quoted(text)}."
        ) from None
    return date and date + completion[len(date) - 4 :]
