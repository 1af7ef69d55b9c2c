"""The connection to STATE.db, which is made on first need.

It uses a rollback journal, because a WAL database cannot be read from a read-only folder.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy, Damaged, MemoError
from optmemd.machine.disk import Disk, signature

if TYPE_CHECKING:
    import sqlite3


REVISION = 3
_PER_STATEMENT = 128  # rows or keys
_ROW_BYTES = 300  # of a typical version, the longest kind of row
_ROWS_THAT_FIT_THE_CACHE = 2_048_000 // _ROW_BYTES  # at SQLite's default size
_ERRNO_OF = {
    "SQLITE_FULL": errno.ENOSPC,
    "SQLITE_READONLY": errno.EROFS,
    "SQLITE_CANTOPEN": errno.EACCES,
    "SQLITE_IOERR": errno.EIO,
}


class Database:
    def __init__(self, path: str, disk: Disk) -> None:
        self.path = path
        self.fault: MemoError | OSError | None = None  # while set, every table reads as empty
        self.inode: int | None = None
        self.revision = 0  # of the file's tables; 0 without a usable file
        self._disk = disk
        self._connection: sqlite3.Connection | None = None
        self._patience = 0.0
        self._resets = 0
        self._may_write = self._is_migrating = False

    def refresh(self, patience: float) -> None:
        """Reopens the file if need be. `patience` is the wait for another process's lock."""
        found = signature(self.path)
        self.fault = None
        try:
            if self.revision < REVISION or not found or found[0] != self.inode:
                self.close()
                self._patience = patience
                if found:
                    self._open()
            elif patience != self._patience:
                self._patience = patience
                self.rows(f"PRAGMA busy_timeout = {int(patience * 1000)}")
        except (MemoError, OSError) as error:
            self.give_up(error)

    def give_up(self, error: MemoError | OSError) -> None:
        """Lets notes be read and written without the state, until the next refresh."""
        self.close()
        self.fault = error

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self.inode = None
        self.revision, self._is_migrating = 0, False
        self._resets += 1

    def generation(self) -> tuple[int, int]:
        """Changes with a rollback, and with any commit by another connection."""
        return self._resets, self.value("PRAGMA data_version") or 0

    def rows(self, query: str, *parameters: object, since: int = 1) -> list[Any]:
        """Runs a query. A table that came with revision `since` is empty until then."""
        if not self._connection or self.revision < since:
            return []
        try:
            return self._connection.execute(query, parameters).fetchall()
        except self._connection.Error as error:
            raise self._explained(error) from error

    def value(self, query: str, *parameters: object, since: int = 1) -> Any:
        rows = self.rows(query, *parameters, since=since)
        return rows[0][0] if rows else None

    def rows_for_each(self, query: str, keys: Iterable[bytes]) -> Iterator[Any]:
        """Runs a query that has `IN (?)` for these keys, in one pass over the index."""
        ordered = sorted(keys)
        for at in range(0, len(ordered), _PER_STATEMENT):
            some = list(map(bytearray, ordered[at : at + _PER_STATEMENT]))  # bytes bind slowly
            yield from self.rows(query.replace("?", ",".join("?" * len(some))), *some)

    def execute(self, statement: str, *parameters: object) -> None:
        self.execute_many(statement, [parameters])

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        if rows := list(rows):
            connection = self.begin()
            try:
                connection.executemany(statement, rows)
            except connection.Error as error:
                raise self._explained(error) from error

    def insert(self, table: str, rows: Sequence[Sequence[object]], hash_column: int) -> None:
        """Into a table with an index on a hash. Sorted by that, rows visit each of its pages once.

        They then come to the table itself in no order, so the cache must hold them all. Many rows
        to a statement cost half as much, and OR FAIL spares it a journal of its own.
        """
        if len(rows) > _ROWS_THAT_FIT_THE_CACHE:
            self.rows(f"PRAGMA cache_size = -{len(rows) * _ROW_BYTES // 1024}")
        ordered = sorted(rows, key=itemgetter(hash_column))
        for at in range(0, len(ordered), _PER_STATEMENT):
            some = ordered[at : at + _PER_STATEMENT]
            slots = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self.execute(f"INSERT OR FAIL INTO {table} VALUES {slots}", *chain(*some))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Starts with its first write, and is durable on exit. An inner one joins the outer."""
        if self._may_write:
            yield
            return
        self._may_write = True
        try:
            yield
            self.commit()
        except BaseException:
            self.roll_back()
            raise
        finally:
            self._may_write = False

    def begin(self) -> sqlite3.Connection:
        """Takes the file's write lock now."""
        assert self._may_write
        if self.fault:
            raise self.fault
        connection = self._connection or self._create()
        if not connection.in_transaction:
            with self._explaining():
                connection.execute("BEGIN IMMEDIATE")
            self.revision = self.revision or self._read_revision()
            if not self.revision:
                self.migrate()
        return connection

    def commit(self) -> bool:
        """Ends the transaction. True if anything was written."""
        if not (self._connection and self._connection.in_transaction):
            return False
        with self._explaining():
            self._disk.commit(self._connection)
        self._is_migrating = False
        return True

    def roll_back(self) -> None:
        if self._connection and self._connection.in_transaction:
            self._connection.rollback()
        self._resets += 1
        if self._is_migrating:  # the new tables are gone again
            self.close()

    def migrate(self) -> None:
        """Adds the tables that the file lacks, as part of the transaction."""
        from optmemd.state.schema import MIGRATIONS, statements

        connection = self.begin()
        self._is_migrating = True
        with self._explaining():
            for step in MIGRATIONS[self.revision :]:
                for statement in statements(step):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {REVISION}")
        self.revision = REVISION

    def vacuum(self) -> None:
        """Rewrites the file. Moved rows leave copies, which secure_delete does not reach."""
        space = os.statvfs(self.path)
        if space.f_bavail * space.f_frsize < 2 * os.path.getsize(self.path):  # a copy, a journal
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.path)
        self.rows("PRAGMA temp_store = FILE")
        try:
            with self._explaining():
                assert self._connection
                self._disk.vacuum(self._connection)
        finally:
            self.rows("PRAGMA temp_store = MEMORY")

    def _create(self) -> sqlite3.Connection:
        if not os.path.exists(self.path):  # closing a second descriptor would drop SQLite's locks
            os.close(self._disk.open_for_writing(self.path))
        self._disk.sync_folder(os.path.dirname(self.path))
        return self._connect()

    def _open(self) -> None:
        self._connect()
        self.revision = self._read_revision()
        if not self.revision:
            self.close()

    def _connect(self) -> sqlite3.Connection:
        import sqlite3  # many memories have no STATE.db

        self.inode = os.stat(self.path).st_ino
        with self._explaining():
            self._connection = sqlite3.connect(
                self.path, timeout=self._patience, isolation_level=None, check_same_thread=False
            )
            self._connection.executescript(
                "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY"
            )
        return self._connection

    def _read_revision(self) -> int:
        user_version = self.value("PRAGMA user_version", since=0)
        if user_version > REVISION:
            raise MemoError(f"{self.path} is from a newer optmemd. Upgrade optmemd to use it.")
        if user_version == 1:  # a file of revision 2 may say so only in `meta`
            return int(self.value("SELECT value FROM meta WHERE name = 'revision'", since=0) or 1)
        return int(user_version)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        import sqlite3

        try:
            yield
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> Exception:
        kind = getattr(error, "sqlite_errorname", "")
        for prefix, code in _ERRNO_OF.items():
            if kind.startswith(prefix):
                return OSError(code, os.strerror(code), self.path)
        if kind.startswith("SQLITE_BUSY"):
            return Busy(f"Another process keeps {self.path} locked. Try again.")
        return Damaged(f"{self.path} cannot be read: {error}.")


class Tables:
    """The statements on one subject's tables."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def _blocks(self, query: str, *parameters: object, since: int = 1) -> list[Block]:
        """Runs a query that gives sizes and slots."""
        return [Block.at(*row) for row in self._db.rows(query, *parameters, since=since)]

    def _for_each(self, statement: str, blocks: Iterable[Block]) -> None:
        """Runs a statement with each block's size and slot."""
        self._db.execute_many(statement, ((block.size, block.slot) for block in blocks))
