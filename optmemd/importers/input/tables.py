"""Finds the rows of a CSV file, and which of its columns mean what."""

import csv
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from optmemd.core.dates import is_date
from optmemd.core.errors import MemoError

MAX_LINE_CHARS = 1 << 20
MAX_TITLE_ROWS = 10

_SAMPLE_ROWS = 100
# For each meaning, the best name comes first.
_NAMES = {
    "date": "date createdat created createdon datecreated day timestamp datetime when",
    "text": "text note notes memory content fact entry body description message comment summary",
    "subject": "subject title topic heading entity name",
    "project": "project projectname repository repo",
}
# Columns that tell about a note, and so are not its text even where there is no other.
_ABOUT_A_NOTE = re.compile(r"(?:tag|keyword|id|type|author|owner)s?|labels|category|categories")


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # trimmed, without empty ones at the end
    source: str  # as written
    is_misquoted: bool = False


class HeaderRow(NamedTuple):
    row: TableRow
    columns: dict[str, int]  # by meaning


class Layout(NamedTuple):
    delimiter: str
    header: HeaderRow | None
    sample: list[TableRow]  # the first rows, after any header
    dated: list[TableRow]  # those of them that have a date in a column of its own


def is_dated(row: TableRow) -> bool:
    return len(row.cells) > 1 and any(map(is_date, row.cells))


def is_one_text(pieces: list[str]) -> bool:
    """Whether the commas or semicolons that were between these are only punctuation."""
    if pieces[0].lstrip().startswith('"'):
        return False
    depth = 0
    for before, after in pairwise(pieces):
        depth += sum(map(before.count, "([{")) - sum(map(before.count, ")]}"))
        is_thousands = before[-1:].isdigit() and re.match(r"\d{3}(?!\d)", after)
        if not (after.startswith(" ") or depth > 0 or is_thousands):
            return False
    return True


def is_header_without_text(line: str) -> bool:
    """Whether a line is a header that names no column of text, such as `date,tags`."""
    first, *others = map(_name, re.split("[,;\t]", line))
    is_dated = first in _NAMES["date"].split()
    return is_dated and bool(others) and all(map(_ABOUT_A_NOTE.fullmatch, others))


def layout_of(path: Path) -> Layout:
    """Finds the delimiter that sets dates apart. `csv.Sniffer` is misled by commas in prose."""
    return max(
        (_layout(path, delimiter) for delimiter in ",;\t"),
        key=lambda layout: (len(layout.dated), len(layout.header.columns) if layout.header else 0),
    )


def rows_of(path: Path, delimiter: str) -> Generator[TableRow, None, None]:
    """The rows that are not empty."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while line := file.readline(MAX_LINE_CHARS):
            if len(line) == MAX_LINE_CHARS:
                raise MemoError(f"{path}: a line is over 1 MiB. Give one note per row.")
            taken.append(line.lstrip("\ufeff").rstrip(" \n") + "\n")
            yield taken[-1]

    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
        while True:
            line, is_misquoted = reader.line_num + 1, False
            taken.clear()
            try:
                cells = [cell.strip() for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error:
                cells = [cell.strip() for cell in taken[0].split(delimiter)]
                is_misquoted = True
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield TableRow(line, cells, "".join(taken).rstrip("\n"), is_misquoted)


def _layout(path: Path, delimiter: str) -> Layout:
    with closing(rows_of(path, delimiter)) as rows:
        sample = list(islice(rows, _SAMPLE_ROWS))
    headers = [
        HeaderRow(row, columns)
        for index, row in enumerate(sample[: MAX_TITLE_ROWS + 1])
        if (columns := _columns(row, sample[index + 1 :]))
    ]
    # A title such as "Notes" may stand above the header.
    header = max(headers, key=lambda header: len(header.columns), default=None)
    sample = [row for row in sample if not header or row.line > header.row.line]
    return Layout(delimiter, header, sample, list(filter(is_dated, sample)))


def _name(cell: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", cell.lower())


def _columns(row: TableRow, below: list[TableRow]) -> dict[str, int]:
    """The position of each named column. Empty unless this row is the header of those below."""
    names = list(map(_name, row.cells))
    columns = {}
    for meaning, known in _NAMES.items():
        if name := next((name for name in known.split() if name in names), None):
            columns[meaning] = names.index(name)
    if not columns or any(map(is_date, row.cells)):
        return {}
    dates = Counter(at for other in below for at, cell in enumerate(other.cells) if is_date(cell))
    if "date" not in columns and dates:
        column, count = dates.most_common(1)[0]
        if count > len(below) / 2:
            if column in columns.values() or column >= len(names):
                return {}
            columns["date"] = column
    others = [at for at, name in enumerate(names) if name and at not in columns.values()]
    texts = [at for at in others if not _ABOUT_A_NOTE.fullmatch(names[at])]
    if "text" not in columns and "subject" in columns:
        columns["text"] = columns.pop("subject")
    elif "text" not in columns and len(texts) == 1:
        columns["text"] = texts[0]
    lacks_text = "date" in columns and others and not texts  # to be refused for that
    return columns if "text" in columns or lacks_text else {}
