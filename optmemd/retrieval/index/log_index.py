"""A SQLite index of the log that knows how much of it can be trusted.

It is trusted only if its file is exactly as our last write left it, and only for the records whose
checksums still match. Anything else counts as not indexed, never as an error.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Self
from zlib import crc32

from optmemd.core.records import NOTE_WIDTH
from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.machine.lock import locked
from optmemd.memory.memory import Memory

_CHUNK = 4096
# The seal tells of an interrupted write. A journal file would only mislead whoever still reads an
# index that a redaction has deleted, since SQLite finds it by name.
_WRITING_PRAGMAS = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = MEMORY"
_OUT_OF_REACH = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_READONLY")
_FORMER_FILES = (
    "keywords-",
    "stems-",
    "words-1",
    "vectors-1-",
    "meaning-1",
)  # how their names start
_PROGRESS_SCHEMA = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE chunks (first INTEGER PRIMARY KEY, records INTEGER, checksum INTEGER);
"""


class LogIndex:
    NAME = ""  # holds the format's version: another format is another file
    SCHEMA = ""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.path = f"{paths.store_cache(memory.path)}/{self.NAME}.db"
        self.covered = 0  # the notes before this one are indexed as they now stand
        self.database: sqlite3.Connection | None = None
        self.had_to_compare = False  # another program has written the log since our last write
        self._epoch = ""

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.database:
            self.database.close()
        self.database, self.covered = None, 0

    def get(self, name: str) -> Any:
        rows = self.rows("SELECT value FROM meta WHERE name = ?", name)
        return rows[0][0] if rows else None

    def set(self, name: str, value: object) -> None:
        self.rows("REPLACE INTO meta VALUES (?, ?)", name, value)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        return self.database.execute(query, parameters).fetchall() if self.database else []

    def is_corrupt(self) -> bool:
        """By SQLite's judgement of the file. One that is only stale or unreadable is not."""
        if not os.path.isfile(self.path):
            return False
        try:
            with closing(sqlite3.connect(self.path, timeout=0.2)) as database:
                return database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]
        except (sqlite3.Error, UnicodeError) as error:  # its message may quote damaged bytes
            return not getattr(error, "sqlite_errorname", "").startswith(_OUT_OF_REACH)

    @contextmanager
    def writing(self, seconds: float) -> Iterator[None]:
        """One transaction, on a file that is made anew if it cannot be extended."""
        with cache_folder(self.memory) as folder, locked(f"{folder}/lock", seconds):
            self.open()
            if self.covered != self.get("notes"):
                self._create()
            assert self.database
            try:
                self.database.executescript(f"{_WRITING_PRAGMAS}; BEGIN")
                yield
                self.set("epoch", self._epoch)
                self.database.execute("COMMIT")
            except sqlite3.Error as error:
                self.close()
                self._seal("broken")
                raise OSError(0, f"the index cannot be written ({error})", self.path) from None
            self._seal(signature(self.path))
            self.had_to_compare = False

    def extend(self, most: int) -> int:
        """Within `writing`, indexes up to `most` more notes. Gives how many."""
        log, start = self.memory.log, self.covered
        end = min(log.count, start + most)
        while self.covered < end:
            first = self.covered - self.covered % _CHUNK
            last = min(end, first + _CHUNK)
            if not (records := log.file.read(self.covered, last - self.covered)):
                break
            self.add_notes(self.covered, last, records)
            so_far = self.rows("SELECT checksum FROM chunks WHERE first = ?", first) or [(0,)]
            self.covered = last
            checksum = crc32(records, so_far[0][0])
            self.rows("REPLACE INTO chunks VALUES (?, ?, ?)", first, self.covered - first, checksum)
        self.set("notes", self.covered)
        return self.covered - start

    def is_behind(self) -> bool:
        return self.covered < self.memory.log.count or self.had_to_compare

    def add_notes(self, first: int, end: int, records: bytes) -> None:
        raise NotImplementedError

    def open(self, is_fresh: bool = False) -> None:
        self.close()
        self._epoch = self.memory.refresh_between_writes(is_fresh).log
        try:
            with open(f"{self.path}.seal") as seal:
                if seal.read(200) != str(signature(self.path)):
                    return
            self.database = sqlite3.connect(self.path, timeout=0.2, isolation_level=None)
            self.had_to_compare = self.get("epoch") != self._epoch
            self.covered = self._unchanged_notes() if self.had_to_compare else self.get("notes")
        except (OSError, ValueError, sqlite3.Error):
            self.close()
        self.covered = min(self.covered, self.memory.log.count)

    def _unchanged_notes(self) -> int:
        covered = 0
        for first, records, checksum in self.rows("SELECT * FROM chunks ORDER BY first"):
            if crc32(self.memory.log.file.read(first, records)) != checksum:
                break
            covered = first + records
        return covered

    def _create(self) -> None:
        self.close()
        remove_files(self.memory, (f"{self.NAME}.db", *_FORMER_FILES))
        os.close(self.memory.disk.open_for_writing(self.path))
        try:
            self.database = sqlite3.connect(self.path, timeout=5, isolation_level=None)
            self.database.executescript(
                f"{_WRITING_PRAGMAS}; BEGIN; {_PROGRESS_SCHEMA}{self.SCHEMA}; COMMIT"
            )
            self.set("notes", 0)
        except sqlite3.Error as error:
            self.close()
            raise OSError(0, f"the index cannot be made ({error})", self.path) from None

    def _seal(self, state: object) -> None:
        self.memory.disk.publish(f"{self.path}.seal", [str(state).encode()])


def lines_of(records: bytes) -> Iterator[str]:
    """One line per record, without its padding. The loops all run in C."""
    lines = records.decode(errors="replace").split("\n")
    ends = records[NOTE_WIDTH - 1 :: NOTE_WIDTH]
    if lines.pop() or ends != b"\n" * len(lines):  # a damaged record
        starts = range(0, len(records), NOTE_WIDTH)
        lines = [records[at : at + NOTE_WIDTH - 1].decode(errors="replace") for at in starts]
    return map(str.rstrip, lines)


def remove_files(memory: Memory, starts: tuple[str, ...]) -> None:
    """Deletes the files in a store's cache whose names start with one of these."""
    folder = paths.store_cache(memory.path)
    for name in os.listdir(folder):
        if name.startswith(starts):
            memory.disk.remove(f"{folder}/{name}")


@contextmanager
def cache_folder(memory: Memory, folder: str = "") -> Iterator[str]:
    """Around every write to it. A caller that has just looked it up can give its path.

    A removal takes the store away first and its cache second. So if the store is still there after
    our last write, the removal will find that write; and if not, we clear up ourselves.
    """
    folder = folder or paths.store_cache(memory.path)
    memory.store.require_folder()
    try:
        memory.disk.make_folder(folder)
        yield folder
    finally:
        if not os.path.isdir(memory.path):
            import shutil

            shutil.rmtree(folder, ignore_errors=True)
