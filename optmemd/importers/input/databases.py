"""Reads another tool's SQLite database, even while that tool writes, and changes no file of it."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.importers.input.files import SQLITE
from optmemd.importers.input.rows import Row, numbered


class Database(NamedTuple):
    file: Path
    connection: sqlite3.Connection

    def columns(self, table: str) -> set[str]:
        """The names of a table's columns. Empty if there is no such table."""
        found = self.connection.execute("SELECT name FROM pragma_table_info(?)", [table])
        return {name for (name,) in found}

    def listed(self, table: str, noun: str) -> Iterator[Row]:
        """A table's rows, with the columns that this version has. Empty if it lacks the table."""
        if self.columns(table):
            found = self.connection.execute(f"SELECT * FROM {table} ORDER BY rowid")
            yield from numbered(self.file, noun, map(dict, found))

    def require(self, table: str, columns: set[str], tool: str) -> None:
        if not columns <= self.columns(table):
            raise MemoError(f"{self.file}: this database is not {tool}'s. Check the path.")


def is_database(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE)) == SQLITE


def has_columns(path: Path, table: str, columns: set[str]) -> bool:
    with opened(path) as database:
        return columns <= database.columns(table)


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """One snapshot, with the rows that are still in the write-ahead log."""
    try:
        with _address(path.resolve()) as uri, closing(sqlite3.connect(uri, uri=True)) as connection:
            # engram cuts long texts at a byte, which may be inside a character.
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.row_factory = sqlite3.Row
            connection.execute("BEGIN")
            yield Database(path, connection)
    except sqlite3.Error as error:
        raise MemoError(
            f"{path}: this SQLite database cannot be read ({error}). Stop the tool that writes it "
            "and try again, or import that tool's export."
        ) from None


@contextmanager
def _address(file: Path) -> Iterator[str]:
    """A URI for reading. With only `mode=ro`, SQLite writes `-wal` and `-shm` files, or fails."""
    log, index = Path(f"{file}-wal"), Path(f"{file}-shm")
    if Path(f"{file}-journal").exists() or (log.exists() and index.exists()):
        yield f"{file.as_uri()}?mode=ro&readonly_shm=1"
    elif log.exists():  # as in a backup. The log cannot be read without making its index
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile(log, Path(folder, log.name))
            yield f"{shutil.copyfile(file, Path(folder, file.name)).as_uri()}?mode=ro"
    else:  # nobody has it open. This takes no lock, so a tool that starts now must be noticed
        before = file.stat().st_mtime_ns
        yield f"{file.as_uri()}?mode=ro&immutable=1"
        if file.stat().st_mtime_ns != before:
            raise MemoError(f"{file} changed while it was read. Try again.")
