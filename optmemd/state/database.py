"""STATE.db: what the original's format cannot hold. Made on first need.

It uses a rollback journal, because a WAL database cannot be read from a read-only folder.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from optmemd.core.errors import Busy, Damaged, MemoError
from optmemd.machine.disk import Disk, signature

if TYPE_CHECKING:
    import sqlite3

BUSY_SECONDS = 5


class State:
    def __init__(self, folder: str, disk: Disk) -> None:
        self.path = f"{folder}/STATE.db"
        self.fault: MemoError | None = None  # while set, the state reads as empty
        self._disk = disk
        self._database: sqlite3.Connection | None = None
        self.inode: int | None = None
        self._commits = 0

    @property
    def exists(self) -> bool:
        return self._database is not None

    def refresh(self) -> None:
        found = signature(self.path)
        if self.fault or not self.exists or not found or found[0] != self.inode:
            self.close()
            self.fault = None
            if found:
                try:
                    self._open()
                except (MemoError, OSError) as error:
                    self.give_up(error)

    def give_up(self, error: MemoError | OSError) -> None:
        """Lets notes be read and written without the state, until the next refresh."""
        self.close()
        self.fault = error if isinstance(error, MemoError) else MemoError(str(error), "check")

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = self.inode = None
        self._commits += 1

    def generation(self) -> tuple[int, int]:
        """Changes with every commit, by any process."""
        return self._commits, self.value("PRAGMA data_version") or 0

    def rows(self, query: str, *parameters: object) -> list[Any]:
        if not self._database:
            return []
        try:
            return self._database.execute(query, parameters).fetchall()
        except self._database.Error as error:
            raise self._explained(error) from error

    def value(self, query: str, *parameters: object) -> Any:
        rows = self.rows(query, *parameters)
        return rows[0][0] if rows else None

    def get(self, name: str) -> Any:
        return self.value("SELECT value FROM meta WHERE name = ?", name)

    def set(self, name: str, value: object) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", name, value)

    def execute(self, statement: str, *parameters: object) -> int:
        return self.execute_many(statement, [parameters])

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        """Gives the number of rows changed."""
        assert self._database and self._database.in_transaction
        return self._database.executemany(statement, rows).rowcount

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Durable on exit. An inner transaction joins the outer one."""
        if self._database and self._database.in_transaction:
            yield
            return
        database = self._database or self._create()
        try:
            database.execute("BEGIN IMMEDIATE")
            yield
            self._disk.commit(database)
        except database.Error as error:
            raise self._explained(error) from error
        finally:
            self._commits += 1
            database.rollback()

    def vacuum(self) -> None:
        for statement in ("PRAGMA temp_store = FILE", "VACUUM", "PRAGMA temp_store = MEMORY"):
            self.rows(statement)

    def _create(self) -> sqlite3.Connection:
        if self.fault:
            raise self.fault
        if not os.path.exists(self.path):  # closing a second descriptor would drop SQLite's locks
            os.close(self._disk.open_for_writing(self.path))
        self._disk.sync_folder(os.path.dirname(self.path))
        self._open(create=True)
        assert self._database
        return self._database

    def _open(self, create: bool = False) -> None:
        import sqlite3

        from optmemd.state.schema import MIGRATIONS

        try:
            self.inode = os.stat(self.path).st_ino
            self._database = database = sqlite3.connect(
                self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            version = self.value("PRAGMA user_version")
            if version > len(MIGRATIONS):
                raise MemoError(f"{self.path} is from a newer optmemd. Upgrade optmemd to use it.")
            if version == 0 and not create:
                return self.close()
            database.executescript(
                "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY"
            )
            for number, step in enumerate(MIGRATIONS[version:], version + 1):
                database.executescript(f"BEGIN; {step}; PRAGMA user_version = {number}; COMMIT")
        except sqlite3.Error as error:
            self.close()
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> Exception:
        kind = getattr(error, "sqlite_errorname", "")
        for prefix, code in [
            ("SQLITE_FULL", errno.ENOSPC),
            ("SQLITE_READONLY", errno.EROFS),
            ("SQLITE_CANTOPEN", errno.EACCES),
            ("SQLITE_IOERR", errno.EIO),
        ]:
            if kind.startswith(prefix):
                return OSError(code, os.strerror(code), self.path)
        if kind.startswith("SQLITE_BUSY"):
            return Busy(f"Another process keeps {self.path} locked. Try again.")
        return Damaged(f"{self.path} cannot be read: {error}.")
