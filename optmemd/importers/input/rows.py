"""A row of another tool's database or JSON, where any field may be missing or of a wrong type."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from optmemd.core.dates import local_date, read_date
from optmemd.core.errors import MemoError
from optmemd.importers.items import Item, Place, Skip

UNKNOWN_PROJECT = "unknown-project"  # for a row of some project, which it does not name

_MOST_SECONDS = 1e11  # the year 5138: a larger time counts milliseconds


class BadRow(Exception):
    """Says why a row is skipped, without quoting it."""


class Row(NamedTuple):
    place: Place
    fields: object

    def get(self, name: str) -> object:
        """A field's value. None if it is missing, or if the row has no fields."""
        return self.fields.get(name) if isinstance(self.fields, Mapping) else None

    def text(self, name: str) -> str:
        value = self.get(name)
        if not isinstance(value, str | None):
            raise BadRow(f"its '{name}' is not text")
        return (value or "").strip()

    def label(self, name: str) -> str:
        """An id or the like, which may be a number, and is not worth losing the row for."""
        value = self.get(name)
        return str(value).strip() if isinstance(value, str | int) else ""

    def part(self, name: str) -> "Row":
        return Row(self.place, self.get(name))

    def decoded(self, name: str) -> object:
        """A field that may hold JSON as text."""
        value = self.get(name)
        if not isinstance(value, str):
            return value
        try:
            return json.loads(value) if value.strip() else None
        except (ValueError, RecursionError):
            raise BadRow(f"its '{name}' is not valid JSON") from None

    def date(self, *names: str) -> str:
        """The local date of the first of these that is one. Times without a zone are in UTC."""
        values = [value for name in names if (value := self.get(name))]
        for value in values:
            try:
                if isinstance(value, str):
                    return read_date(value, is_utc=True)
                if isinstance(value, int | float) and not isinstance(value, bool):
                    return local_date(value // 1000 if value > _MOST_SECONDS else value)
            except MemoError:
                continue
        if values:
            raise BadRow("its date cannot be read")
        return ""


def numbered(file: Path, noun: str, values: Iterable[object]) -> Iterator[Row]:
    """Makes rows of values, each named by its id if that is a number, else by its position."""
    for position, fields in enumerate(values, 1):
        row_id = fields.get("id") if isinstance(fields, Mapping) else None
        yield Row(Place(file, f"{noun} {row_id if type(row_id) is int else position}"), fields)


def converted(
    rows: Iterable[Row], convert: Callable[[Row], Iterable[Item | Skip]]
) -> Iterator[Item | Skip]:
    """Makes items of rows. A bad row is skipped, and the others are still read."""
    for row in rows:
        try:
            if not isinstance(row.fields, Mapping):
                raise BadRow("it is not a JSON object")
            yield from convert(row)
        except BadRow as bad:
            yield Skip(row.place, str(bad))
