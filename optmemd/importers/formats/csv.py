"""A table with a note in each row: read by its header, or else as a date and a text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from optmemd.core.dates import Order, date_in, is_date, order_of, read_date
from optmemd.core.errors import MemoError
from optmemd.core.text import quoted
from optmemd.importers.formats.dated_lines import MAX_PROBLEMS_NAMED
from optmemd.importers.input.tables import (
    MAX_TITLE_ROWS,
    HeaderRow,
    Layout,
    TableRow,
    is_dated,
    is_one_text,
    layout_of,
    rows_of,
)
from optmemd.importers.items import Item, Place, ProjectHint, Skip

KIND = "csv"


def recognises(path: Path) -> bool:
    """Whether it is a table. With only a date and a text on each line, it is dated lines."""
    if not path.is_file() or path.suffix.lower() in (".md", ".markdown"):
        return False
    with suppress(MemoError):
        layout = layout_of(path)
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


def read(path: Path) -> Iterator[Item | Skip]:
    layout = layout_of(path)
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
    for row in rows_of(path, layout.delimiter):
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


def usual_places() -> Iterator[Path]:
    return iter(())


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
    for row in rows_of(path, layout.delimiter):
        if is_dated(row) and not row.is_misquoted:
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
        if is_dated(row) or row.source[0].isdigit() or number == MAX_TITLE_ROWS:
            return row
    return layout.sample[0]


def _dates(path: Path, layout: Layout) -> Iterator[str]:
    column = layout.header.columns.get("date", 0) if layout.header else None
    for row in rows_of(path, layout.delimiter):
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
