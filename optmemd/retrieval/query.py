"""What a search asks for, checked."""

import re
from typing import NamedTuple

from optmemd.core.dates import Days, dates_in, days_in, parse_period
from optmemd.core.errors import MemoError
from optmemd.retrieval.text.english import THE_PAST
from optmemd.retrieval.text.stems import stem
from optmemd.retrieval.text.words import date_stem, everyday_stems, keywords_of, words_of

MAX_RESULTS = 500
MAX_QUERY_CHARS = 2000
_MOST_WORDS = 40
_NO_START, _NO_END = "0000-00-00", "9999-99-99"
_PREFIX = re.compile(r"(?<![*\w])(\w\w+)\*(?![*\w])")
_WEEK_SLACK = 3  # days by which "two weeks ago" in a question may be off


class Query(NamedTuple):
    text: str
    most: int
    first_day: str
    last_day: str
    words: list[str]  # none, if it asks only for `days`
    prefixes: set[str]  # the words that end in a star, which is the only syntax
    days: Days | None  # that the text names from today
    dates: list[tuple[str, str, str]]  # that it names outright

    @property
    def has_dates(self) -> bool:
        return (self.first_day, self.last_day) != (_NO_START, _NO_END)

    @property
    def date_stems(self) -> list[str]:
        return [date_stem(*each) for each in self.dates]

    @property
    def is_about_the_past(self) -> bool:
        return bool(self.dates or THE_PAST.search(self.text.lower()))

    def within_days(self) -> "Query":
        assert self.days
        first, last = max(self.first_day, self.days.first), min(self.last_day, self.days.last)
        return self._replace(first_day=first, last_day=last)

    def names(self, date: str) -> bool:
        return bool(self.days and self.days.first <= date <= self.days.last) or any(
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
    keywords = keywords_of(days.rest if days else text)[:_MOST_WORDS]
    if days and everyday_stems().issuperset(map(stem, keywords)):  # "what did we do yesterday"
        keywords = []
    prefixes = {each for word in _PREFIX.findall(text) for each in words_of(word)[-1:]}
    first, last = first or _NO_START, last or _NO_END
    return Query(text, most, first, last, keywords, prefixes, days, dates_in(text))
