"""Rows of another tool's data, where any field may be missing or wrong, and JSON loaded as such."""

import gzip
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from optmemd.core.dates import local_date, read_date
from optmemd.core.errors import MemoError
from optmemd.importers.items import Found, Item, Place, Skip

UNKNOWN_PROJECT = "unknown-project"  # for a row of some project, which it does not name

_MOST_SECONDS = 1e11  # the year 5138: a larger time counts milliseconds

MAX_JSON_BYTES = 128 << 20  # unpacked

_DAMAGED = "the JSON is damaged or cut short. Export it again."
_START_BYTES = 1 << 16
_KEY = re.compile(r'"(\w+)"\s*:')
_BAD_PACKING = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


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

    def names(self) -> list[str]:
        return list(self.fields) if isinstance(self.fields, Mapping) else []

    def listed(self, name: str, noun: str) -> Iterator["Row"]:
        """The rows in a field. Null stands for none."""
        values = self.get(name)
        if not isinstance(values, list | None):
            raise MemoError(f"{self.place.file}: its '{name}' is not a list. Export it again.")
        return numbered(self.place.file, noun, values or [])

    def require(self, name: str, tool: str) -> None:
        if name not in self.names():
            raise MemoError(
                f"{self.place.file}: this JSON has no '{name}', so it is not from {tool}. "
                "Check the path, or name its kind with --from."
            )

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


def converted(rows: Iterable[Row], convert: Callable[[Row], Iterable[Item | Skip]]) -> Found:
    """Makes items of rows. A bad row is skipped, and the others are still read."""
    for row in rows:
        try:
            if not isinstance(row.fields, Mapping):
                raise BadRow("it is not a JSON object")
            yield from convert(row)
        except BadRow as bad:
            yield Skip(row.place, str(bad))


def first_keys(path: Path) -> set[str]:
    """The keys, at any depth, near the start of a file of JSON. Empty for any other file."""
    if path.is_file():
        with suppress(MemoError), _unpacked(path) as file:
            start = file.read(_START_BYTES).decode("utf-8-sig", "replace")
            if re.match(r'\s*(\[\s*)?\{\s*"', start):
                return set(_KEY.findall(start))
    return set()


def zipped_names(path: Path) -> list[str]:
    """The names of the files in a zip. Empty for any other file."""
    if path.is_file():
        with suppress(*_BAD_PACKING, ValueError), zipfile.ZipFile(path) as archive:
            return archive.namelist()
    return []


class Loader:
    """Loads documents, within one limit for all of them together."""

    def __init__(self) -> None:
        self._room = MAX_JSON_BYTES

    def load(self, path: Path, zipped_name: str = "") -> Row:
        with _unpacked(path, zipped_name) as file:
            data = file.read(self._room + 1)
        self._room -= len(data)
        if self._room < 0:
            raise MemoError(
                f"{path}: over {MAX_JSON_BYTES >> 20} MiB of JSON, unpacked, is too much to load. "
                "Import the tool's database, or export it in parts."
            )
        try:
            return Row(Place(path), json.loads(data.decode("utf-8-sig")))
        except UnicodeDecodeError:
            raise MemoError(f"{path}: this is not UTF-8. Save the file as UTF-8.") from None
        except json.JSONDecodeError as error:
            raise MemoError(f"{path}, line {error.lineno}: {_cause(error)}") from None
        except (ValueError, RecursionError):
            raise MemoError(f"{path}: {_DAMAGED}") from None


def settings_in(file: Path) -> Row:
    """A tool's settings. Those that cannot be read have no fields."""
    with suppress(MemoError, OSError, ValueError):
        return Loader().load(file)
    return Row(Place(file), None)


def claude_state() -> Path:
    """The file in which Claude Code lists its projects and their MCP servers."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :][:200]
    if after.startswith("```"):
        return "the JSON is in a code fence. Delete the lines with ```."
    if after.startswith(("//", "/*")):
        return "JSON cannot have comments. Delete them."
    if re.search(r"^.?,\s*[\]}]", before[-1:] + after):  # Python 3.13 points at the comma itself
        return "JSON cannot have a comma before a closing bracket. Delete it."
    if after and not before:
        return "this is not JSON. Check the path, and the kind that --from names."
    return _DAMAGED


@contextmanager
def _unpacked(path: Path, zipped_name: str = "") -> Iterator[IO[bytes]]:
    try:
        if zipped_name:
            with zipfile.ZipFile(path) as archive, archive.open(zipped_name) as member:
                yield member
        else:
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
                yield cast("IO[bytes]", file)
    except KeyError:
        raise MemoError(f"{path}: this zip has no {zipped_name}. Check the path.") from None
    except _BAD_PACKING:
        raise MemoError(
            f"{path}: it cannot be unpacked: it is damaged, cut short or locked. Export it again."
        ) from None
