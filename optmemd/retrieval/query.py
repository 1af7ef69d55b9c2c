"""What a search asks for, checked."""

from typing import NamedTuple

from optmemd.core.dates import Days, dates_in, days_in, parse_period
from optmemd.core.errors import MemoError
from optmemd.core.words import STOP_WORDS
from optmemd.retrieval.text.words import query_terms

MAX_RESULTS = 500
MAX_QUERY_CHARS = 2000
_NO_END = "9"  # sorts after every date
_WEEK_SLACK = 3  # days by which "two weeks ago" in a question may be off
# With these alone beside its days, a query asks for all that they hold.
_ANYTHING = """
all anything everything change changed decide decided done get go going got happen happened learn
learned learnt list memories new note noted notes recap remember save saved show stuff summarise
summarize summary tell thing things up went work worked working
"""
_FILLERS = STOP_WORDS.union(_ANYTHING.split())


class Query(NamedTuple):
    text: str
    most: int
    first_day: str
    last_day: str
    terms: list[str]  # none, if it asks only for `days`
    days: Days | None  # that the text names from today
    dates: list[tuple[str, str, str]]  # that it names outright

    @property
    def has_dates(self) -> bool:
        return (self.first_day, self.last_day) != ("", _NO_END)

    def within_days(self) -> "Query":
        assert self.days
        first, last = max(self.first_day, self.days.first), min(self.last_day, self.days.last)
        return self._replace(first_day=first, last_day=last)

    def is_in_days(self, date: str) -> bool:
        return self.days is not None and self.days.first <= date <= self.days.last

    def names(self, date: str) -> bool:
        return self.is_in_days(date) or any(
            date.startswith(year) and date[5:7] == month and date.endswith(day)
            for year, month, day in self.dates
        )


def parse_query(words: list[str], most: int, since: str, until: str, today: str) -> Query:
    text = " ".join(words).encode(errors="replace").decode().strip()
    if not text:
        raise MemoError("search needs some words or a question.", "search --help")
    if len(text) > MAX_QUERY_CHARS:
        raise MemoError(f"The query is over {MAX_QUERY_CHARS} characters. Shorten it.")
    if not 1 <= most <= MAX_RESULTS:
        raise MemoError(f"-n must be from 1 to {MAX_RESULTS}.")
    first, last = parse_period(since, until, today)
    days = days_in(text, today, _WEEK_SLACK)
    terms = query_terms(days.rest if days else text)
    if days and _FILLERS.issuperset(terms):
        terms = []
    return Query(text, most, first or "", last or _NO_END, terms, days, dates_in(text))
