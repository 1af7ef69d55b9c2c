"""Reads a history of dated lines, as people and their programs write them."""

import datetime
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.text import quoted

MAX_TITLE_LINES = 5
MAX_PROBLEMS_NAMED = 10

_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
_ENTRY = re.compile(
    r"(?:\#\d+\s+|[-*+•]\s+|\d{1,7}[.)]\s+)?"  # a record's id, or a list marker
    r"(?:\*\*|[\[(\"])?"
    r"(?P<date>(\d{4}|\d\d?)([-/.])(\d\d?)\3(\d{4}|\d\d?))"
    rf"(?:T{_TIME}|\s{_TIME}(?=[\])]))?"
    r"(?::?\*\*|[\])\"])?"
    r"(?:(?P<delimiter>[,;])|[:|]|(?=\s)|$)(?P<text>.*)",
    re.DOTALL,
)
# After a plain space these could be the start of a note, so they go only if every line has one.
_COLUMNS = [re.compile(rf"(?=\d\d:\d\d:\d\d){_TIME}\s+"), re.compile(r"[-–—|:]\s+")]
_DECORATION = re.compile(r"#{1,6}\s.*|[-=*_,;\s]+")


class Entry(NamedTuple):
    line: int
    date: str
    text: str


class History(NamedTuple):
    entries: list[Entry]  # by date; lines of one day keep their order
    skipped: list[tuple[int, str]]


def parse_history(lines: Iterable[str], check_text: Callable[[str], str]) -> History:
    """All of the lines, or an error that names each bad one.

    Bytes that are not UTF-8 arrive as surrogates, so that their line can be named.
    """
    entries: list[Entry] = []
    skipped: list[tuple[int, str]] = []
    problems: list[str] = []
    for number, raw in enumerate(lines, 1):
        line = raw.strip().lstrip("\ufeff")
        try:
            if not line.isascii() and any("\udc80" <= char <= "\udcff" for char in line):
                raise MemoError("this is not UTF-8. Save the file as UTF-8.")
            if "\x1b" in line:
                raise MemoError("it holds terminal colour codes. Save the file without them.")
            if match := _ENTRY.match(line):
                entries.append(Entry(number, _date(match), check_text(_text(match))))
            elif _DECORATION.fullmatch(line) or _is_title(line, bool(entries), len(skipped)):
                skipped.append((number, line))
            elif line:
                raise MemoError(
                    "it does not start with a date. Start it with YYYY-MM-DD, or join it to the "
                    "line above."
                )
        except MemoError as error:
            problems.append(f"line {number}: {error}")
            if len(problems) == MAX_PROBLEMS_NAMED:
                break
    if skipped and not entries and not problems:
        problems.append(f"line {skipped[0][0]}: no line has the form 'YYYY-MM-DD text'.")
    if problems:
        raise MemoError("\n".join(["Nothing was imported.", *problems]))
    return History(sorted(_without_columns(entries), key=lambda entry: entry.date), skipped)


def _is_title(line: str, after_entries: bool, titles: int) -> bool:
    """A list item, or a line that starts with a digit, is more likely a note with a bad date."""
    if not line or after_entries or titles >= MAX_TITLE_LINES:
        return False
    return not line[0].isdigit() and not line.startswith(("- ", "* "))


def _date(match: re.Match[str]) -> str:
    year, month, day = match.group(2, 4, 5)
    if len(year) != 4:
        raise MemoError(
            f"the date {quoted(match['date'])} is ambiguous: day and month could be either way "
            "round. Write it as YYYY-MM-DD."
        )
    try:
        return datetime.date(int(year), int(month), int(day)).isoformat()
    except ValueError:
        raise MemoError(f"there is no date {quoted(match['date'])}. Correct it.") from None


def _text(match: re.Match[str]) -> str:
    text = match["text"].strip()
    if match["delimiter"] and len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"')
    return text


def _without_columns(entries: list[Entry]) -> list[Entry]:
    for column in _COLUMNS:
        if len(entries) > 1 and all(column.match(entry.text) for entry in entries):
            entries = [entry._replace(text=column.sub("", entry.text, 1)) for entry in entries]
    return entries
