"""Dated lines, as the original imports them and as people and their programs write them.

A file that is named by itself is saved verbatim. `read` is for one among others, in a folder.
"""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from optmemd.core.dates import DATE, TIME, order_of, read_date
from optmemd.core.errors import MemoError
from optmemd.importers.formats.csv import MAX_PROBLEMS_NAMED, is_one_text
from optmemd.importers.input.files import File
from optmemd.importers.items import Found, Item, Place, Refusal, Skip

MAX_TITLE_LINES = 5


def _entry(date: str, separator: str) -> re.Pattern[str]:
    return re.compile(
        r"(?:\#\d+\s+|[-*+•]\s+|\d{1,7}[.)]\s+)?"  # a record's id, or a list marker
        r"(?:\*\*|[\[(\"])?"
        rf"(?P<date>{date})"
        rf"(?:T{TIME}|\s{TIME}(?=[\])]))?"
        r"(?::?\*\*|[\])\"])?"
        rf"(?:(?P<delimiter>[,;])|{separator}|(?=\s)|$)(?P<text>.*)",
        re.DOTALL,
    )


_PLAIN_ENTRY = _entry(r"\d{4}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?", "[:|]")
_ANY_ENTRY = _entry(DATE, r"[:|]|\.(?=\s)")
# After a plain space these could be the start of a note, so they go only if every line has one.
_COLUMNS = [re.compile(rf"(?=\d\d:\d\d:\d\d){TIME}\s+"), re.compile(r"[-–—|:]\s+")]
_AFTER_TIME = re.compile(rf"(?: {TIME}\"?)?([,;\t])")
_DECORATION = re.compile(r"#{1,6}\s.*|[-=*_,;\s]+|```\w*")


class Entry(NamedTuple):
    line: int
    date: str
    text: str


class DatedLines(NamedTuple):
    entries: list[Entry]  # by date; lines of one day keep their order
    skipped: list[tuple[int, str]]
    with_columns: list[int]  # the lines whose text seems to go on into a further column
    project_kind: str = ""  # the kind that would read this file into a project


class BadLines(Refusal):
    def __init__(self, problems: list[tuple[int, str]], lacks_dates: bool) -> None:
        self.lacks_dates = lacks_dates  # in some line, so it may be a file of another kind
        named = [f"line {n}: {cause}" for n, cause in sorted(problems)[:MAX_PROBLEMS_NAMED]]
        message = "\n".join(["Nothing was imported.", *named])
        super().__init__(message, f"the whole file, for {named[0]}")


def read(path: Path) -> Found:
    lines = parse_lines(File(str(path)).lines, str)
    with_columns = set(lines.with_columns)
    for number, date, text in lines.entries:
        place = Place(path, f"line {number}")
        if number in with_columns:
            yield Skip(place, "it has a further column, and no header names it")
        else:
            yield Item(text, place, date=date)
    yield from (Skip(Place(path, f"line {number}"), "a title") for number, _ in lines.skipped)


def parse_lines(lines: Callable[[], Iterable[str]], check_text: Callable[[str], str]) -> DatedLines:
    """Reads all of the lines, or raises an error that names each bad one.

    Bytes that are not UTF-8 arrive as surrogates, so that their line can be named.
    """
    try:  # above plain entries, a line such as "March 20, 2026 onwards" is a title
        return _parse(lines(), _PLAIN_ENTRY, check_text)
    except BadLines:
        history = _parse(lines(), _ANY_ENTRY, check_text)
        titles = [line for _, line in history.skipped if not _DECORATION.fullmatch(line)]
        if len(titles) > len(history.entries):  # prose, whose last sentence starts with a date
            raise
        return history


def is_mostly_dated(lines: Sequence[str]) -> bool:
    """Whether so many lines are dated that one without is a mistake, and not another format."""
    content = [line for line in map(str.strip, lines) if line and not _DECORATION.fullmatch(line)]
    dated = [bool((match := _ANY_ENTRY.match(line)) and match["text"]) for line in content]
    titles = 1 if len(dated) > 3 and not dated[0] else 0
    return any(dated) and 2 * sum(dated) >= len(dated) - titles


def has_dated_line(lines: Sequence[str]) -> bool:
    return any(_ANY_ENTRY.match(line.strip()) for line in lines)


def is_table(lines: Sequence[str]) -> bool:
    """Whether what follows each date is more than a note: further columns, or an open quote."""
    lines = [line.strip("\r\n") for line in lines if line.strip(",;\t\r\n ")]
    dated = {n: match for n, line in enumerate(lines) if (match := _ANY_ENTRY.match(line))}
    marks = {match["delimiter"] or _delimiter_after_time(match) for match in dated.values()}
    if len(marks) != 1 or not (delimiter := marks.pop()):
        return False
    starts = [match["text"].strip() for match in dated.values()]
    if any(text.startswith('"') and text.count('"') % 2 for text in starts) and any(
        n not in dated and '"' in line for n, line in enumerate(lines)
    ):
        return True
    first = min(dated)
    rows = [next(csv.reader([lines[n]], delimiter=delimiter)) for n in dated]
    # In prose, a space follows a comma.
    above = lines[first - 1].lower().split(delimiter) if first else []
    is_header = "date" in map(str.strip, above) or not any(cell[:1] == " " for cell in above)
    if len(above) > 2 and is_header:
        return any(len(row) > 2 for row in rows)
    is_tight = all(len(row) > 2 and " " not in (row[1][:1], row[2][:1]) for row in rows)
    return delimiter != "\t" and is_tight and (len(rows) > 1 or not rows[0][2])


def _delimiter_after_time(entry: re.Match[str]) -> str:
    match = _AFTER_TIME.match(entry["text"])
    return match[1] if match else ""


def _parse(
    lines: Iterable[str], pattern: re.Pattern[str], check_text: Callable[[str], str]
) -> DatedLines:
    entries: list[Entry] = []  # with their dates as written
    shared = cache(str)  # one copy of each date
    skipped: list[tuple[int, str]] = []
    with_columns: list[int] = []
    problems: list[tuple[int, str]] = []
    lacks_dates = False
    for number, raw in enumerate(lines, 1):
        line = raw.strip().lstrip("\ufeff")
        try:
            if not line.isascii() and any("\udc80" <= char <= "\udcff" for char in line):
                raise MemoError("this is not UTF-8. Save the file as UTF-8.")
            if "\x1b" in line:
                raise MemoError("it holds terminal colour codes. Save the file without them.")
            if match := pattern.match(line):
                entries.append(Entry(number, shared(match["date"]), check_text(_text(match))))
                if _has_further_column(match):
                    with_columns.append(number)
            elif _DECORATION.fullmatch(line) or _is_title(line, bool(entries), len(skipped)):
                skipped.append((number, line))
            elif line:
                lacks_dates = True
                raise MemoError(
                    "it does not start with a date. Start it with YYYY-MM-DD, or join it to the "
                    "line above."
                )
        except MemoError as error:
            problems.append((number, str(error)))
            if len(problems) == MAX_PROBLEMS_NAMED:
                raise BadLines(problems, lacks_dates) from None
    if skipped and not entries and not problems:
        raise BadLines([(skipped[0][0], "no line has the form 'YYYY-MM-DD text'.")], True)
    problems += _read_dates(entries)
    if problems:
        raise BadLines(problems, lacks_dates)
    by_date = sorted(_without_columns(entries), key=lambda entry: entry.date)
    return DatedLines(by_date, skipped, with_columns)


def _has_further_column(entry: re.Match[str]) -> bool:
    if not (delimiter := entry["delimiter"] or _delimiter_after_time(entry)):
        return False
    text = entry["text"] if entry["delimiter"] else entry["text"].partition(delimiter)[2]
    cells = next(csv.reader([text.strip()], delimiter=delimiter))
    return len(cells) > 1 and (delimiter == "\t" or not is_one_text(text.split(delimiter)))


def _read_dates(entries: list[Entry]) -> list[tuple[int, str]]:
    """Rewrites the entries' dates as YYYY-MM-DD. Gives the lines whose date cannot be read."""
    written = {entry.date for entry in entries}
    order, dates, causes = order_of(written), {}, {}
    for text in written:
        try:
            dates[text] = read_date(text, order)
        except MemoError as error:
            causes[text] = str(error)
    for position, entry in enumerate(entries):
        if (date := dates.get(entry.date, entry.date)) != entry.date:
            entries[position] = entry._replace(date=date)
    return [(entry.line, causes[entry.date]) for entry in entries if entry.date in causes]


def _is_title(line: str, after_entries: bool, titles: int) -> bool:
    """Whether a line is a title. A list item or a leading digit suggests a note with a bad date."""
    if not line or after_entries or titles >= MAX_TITLE_LINES:
        return False
    return not line[0].isdigit() and not line.startswith(("- ", "* "))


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
