"""A table with a note in each row: read by its header, or else as a date and a text."""

import csv
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from optmemd.core.dates import Order, date_in, is_date, order_of, read_date
from optmemd.core.errors import MemoError
from optmemd.core.text import quoted
from optmemd.importers.items import Found, Item, Place, ProjectHint, Skip

MAX_PROBLEMS_NAMED = 10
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


def recognises(path: Path) -> bool:
    """Whether it is a table. With only a date and a text on each line, it is dated lines."""
    if not path.is_file() or path.suffix.lower() in (".md", ".markdown"):
        return False
    with suppress(MemoError):
        layout = _layout_of(path)
        if _is_diary(layout):
            return False
        is_named = path.suffix.lower() in (".csv", ".tsv")
        if layout.header and "date" not in layout.header.columns:
            return is_named and not any(map(_starts_with_date, layout.sample))
        if layout.header and "text" not in layout.header.columns:
            return bool(layout.dated)
        if layout.header and (is_named or layout.dated):
            is_plain = layout.header.columns == {"date": 0, "text": 1}
            if not is_plain or len(layout.header.row.cells) > 2:
                return True
        return _is_table(layout) and not _has_only_dated_lines(path, layout)
    return False


def read(path: Path) -> Found:
    layout = _layout_of(path)
    if not layout.header and not layout.dated:
        raise MemoError(
            f"{path}: no row has a date and a text, and no header names the text. Call its "
            "column 'text', and separate the columns with commas, semicolons or tabs."
        )
    if layout.header and "text" not in layout.header.columns:
        raise MemoError(
            f"{path}: the header on line {layout.header.row.line} names no column for the text. "
            "Call one 'text', or add --from lines to save all that follows each date."
        )
    first_line = layout.header.row.line if layout.header else _first_note(layout).line
    order = order_of(_dates(path, layout))
    problems: list[str] = []
    for row in _rows_of(path, layout.delimiter):
        place = Place(path, f"line {row.line}")
        try:
            if row.line < first_line:
                yield Skip(place, "a title")
            elif layout.header and row.line == first_line:
                yield from _unused_columns(path, layout.header)
            elif not layout.header or row.cells != layout.header.row.cells:  # files were joined
                yield _item(row, place, layout, order)
        except MemoError as error:
            problems.append(f"line {row.line}: {error}")
            if len(problems) == MAX_PROBLEMS_NAMED:
                break
    if problems:
        raise MemoError("\n".join([f"{path} cannot be read as a table.", *problems]))


def _is_diary(layout: Layout) -> bool:
    """Whether its lines start with a date and a space, though they may end in another date."""
    return bool(layout.dated) and all(
        _starts_with_date(row) and not any(map(is_date, row.cells[:-1])) for row in layout.dated
    )


def _is_table(layout: Layout) -> bool:
    if not layout.dated:
        return False
    rows = [row for row in layout.sample if row.line >= layout.dated[0].line]
    return len(layout.dated) > len(rows) / 2


def _starts_with_date(row: TableRow) -> bool:
    date = date_in(row.source)
    return bool(date and not re.search(r"[^\W\d]", row.source[: date.start()]))


def _has_only_dated_lines(path: Path, layout: Layout) -> bool:
    for row in _rows_of(path, layout.delimiter):
        if _is_dated(row) and not row.is_misquoted:
            date, *text = row.cells
            is_whole = "\n" not in row.source and not row.source.endswith(layout.delimiter)
            if not (is_whole and is_date(date) and not re.search(r"\s\d+:", date)):
                return False
            if len(text) > 1 and _prose(row, layout, slice(1, None)) is None:
                return False
    return True


def _first_note(layout: Layout) -> TableRow:
    """The row where notes begin. One that starts with a digit is likely a note with a bad date."""
    for number, row in enumerate(layout.sample):
        if _is_dated(row) or row.source[0].isdigit() or number == MAX_TITLE_ROWS:
            return row
    return layout.sample[0]


def _dates(path: Path, layout: Layout) -> Iterator[str]:
    column = layout.header.columns.get("date", 0) if layout.header else None
    for row in _rows_of(path, layout.delimiter):
        yield from row.cells if column is None else row.cells[column : column + 1]


def _unused_columns(path: Path, header: HeaderRow) -> Iterator[Skip]:
    for column, name in enumerate(header.row.cells):
        if name and column not in header.columns.values():
            place = Place(path, f"column {quoted(name)}")
            yield Skip(place, "it is not the date, text, subject or project")


def _item(row: TableRow, place: Place, layout: Layout, order: Order) -> Item | Skip:
    if re.search("[\udc80-\udcff]", row.source):
        raise MemoError("this is not UTF-8. Save the file as UTF-8.")
    if row.is_misquoted:
        raise MemoError(
            "a quoted text does not end at its column's end, or is over 128 KiB. Put quotes "
            'around the whole text, and write each quote in it as "".'
        )
    fields = _by_header(row, layout, layout.header) if layout.header else _by_date(row, layout)
    date = read_date(fields["date"], order) if fields.get("date") else ""
    subject, project = fields.get("subject", ""), fields.get("project")
    text, subject = (fields["text"], subject) if fields["text"] else (subject, "")
    if not text:
        return Skip(place, "it has no text")
    return Item(text, place, subject, date, ProjectHint(project) if project else None)


def _by_header(row: TableRow, layout: Layout, header: HeaderRow) -> dict[str, str]:
    width = len(header.row.cells)
    cells = row.cells + [""] * width
    fields = {meaning: cells[column] for meaning, column in header.columns.items()}
    if len(row.cells) > width:
        is_last = header.columns["text"] == width - 1
        if not (text := is_last and _prose(row, layout, slice(width - 1, None))):
            raise MemoError(
                f"it has {len(row.cells)} columns, and the header has {width}. Name the others in "
                "the header, or put the text in quotes."
            )
        fields["text"] = text
    return fields


def _by_date(row: TableRow, layout: Layout) -> dict[str, str]:
    filled = [cell for cell in row.cells if cell]
    if not any(map(is_date, filled)):
        raise MemoError("it has no date. Give it one, as YYYY-MM-DD, in a column of its own.")
    if is_date(filled[0]):
        date, texts, span = filled[0], filled[1:], slice(row.cells.index(filled[0]) + 1, None)
    else:
        date, texts, span = filled[-1], filled[:-1], slice(len(row.cells) - 1)
    text = "".join(texts) if len(texts) < 2 else _prose(row, layout, span)
    if text is None or not is_date(date):
        raise MemoError(
            f"it has {len(filled)} columns, and no header says which is the text. Add one, such "
            "as 'date,text,tags'; or, if it is all one text, put it in quotes."
        )
    return {"date": date, "text": text}


def _prose(row: TableRow, layout: Layout, span: slice) -> str | None:
    """These cells as one text, if their delimiters are only punctuation that was not quoted."""
    pieces = row.source.rstrip(layout.delimiter).split(layout.delimiter)
    if layout.delimiter == "\t" or len(pieces) != len(row.cells):
        return None
    # In "date, text, tag", a space after the comma says nothing. Rows of one width do.
    is_spaced = all(piece.startswith(" ") for piece in pieces[1:])
    if is_spaced and len(layout.dated) > 1 and len({len(r.cells) for r in layout.dated}) == 1:
        return None
    return layout.delimiter.join(pieces[span]).strip() if is_one_text(pieces[span]) else None


def _is_dated(row: TableRow) -> bool:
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


def _layout_of(path: Path) -> Layout:
    """Finds the delimiter that sets dates apart. `csv.Sniffer` is misled by commas in prose."""
    return max(
        (_layout(path, delimiter) for delimiter in ",;\t"),
        key=lambda layout: (len(layout.dated), len(layout.header.columns) if layout.header else 0),
    )


def _rows_of(path: Path, delimiter: str) -> Generator[TableRow, None, None]:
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
    with closing(_rows_of(path, delimiter)) as rows:
        sample = list(islice(rows, _SAMPLE_ROWS))
    headers = [
        HeaderRow(row, columns)
        for index, row in enumerate(sample[: MAX_TITLE_ROWS + 1])
        if (columns := _columns(row, sample[index + 1 :]))
    ]
    # A title such as "Notes" may stand above the header.
    header = max(headers, key=lambda header: len(header.columns), default=None)
    sample = [row for row in sample if not header or row.line > header.row.line]
    return Layout(delimiter, header, sample, list(filter(_is_dated, sample)))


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
