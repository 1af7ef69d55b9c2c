"""What befalls a store short of a crash: a full disk, a locked STATE.db, and restored files."""

import errno
import sqlite3
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from optmemd.machine.disk import Disk

LOCKS = {  # how another program holds STATE.db, and so what it keeps us from
    "reader": "BEGIN; SELECT count(*) FROM sqlite_master",  # committing
    "writer": "BEGIN IMMEDIATE",  # writing
    "exclusive": "BEGIN EXCLUSIVE",  # reading too
}


@contextmanager
def short_waits():
    with (
        mock.patch("optmemd.memory.memory.PATIENCE_SECONDS", 0),
        mock.patch("optmemd.memory.change.PATIENCE_SECONDS", 0),
        mock.patch("optmemd.memory.change._BRIEF_PATIENCE_SECONDS", 0),
    ):
        yield


def torn(data, offset):
    """About half. A write tears where a sector ends, which in any record is a multiple of 64."""
    end = (offset + len(data) // 2) // 64 * 64
    return data[: max(end - offset, 0)]


class StateLock:
    """A real lock, held by a second connection."""

    def __init__(self, folder, kind):
        self._path, self._kind, self._connection = Path(folder, "STATE.db"), kind, None

    def try_to_take(self):
        """True if it is held. It cannot be taken while the memory's own connection writes."""
        if not self._connection and self._path.exists():
            connection = sqlite3.connect(self._path, timeout=0, isolation_level=None)
            with suppress(sqlite3.OperationalError):
                connection.executescript(LOCKS[self._kind])
                self._connection = connection
            if not self._connection:
                connection.close()
        return bool(self._connection)

    def release(self):
        if self._connection:
            self._connection.close()
        self._connection = None


class TroubledDisk(Disk):
    """From a chosen step on, it is full or STATE.db is locked. It never waits for an fsync."""

    def __init__(self):
        self.writes, self.fired = 0, False
        self._steps_left = self._lock = None

    @contextmanager
    def troubled(self, folder, trouble, step):
        """`trouble` is "full disk" or one of LOCKS. At step 0, it is there from the start."""
        self._steps_left, self.fired = step, False
        self._lock = StateLock(folder, trouble) if trouble in LOCKS else None
        if self._lock and step == 0:
            self.fired = self._lock.try_to_take()
        try:
            yield
        finally:
            if self._lock:
                self._lock.release()
            self._steps_left = self._lock = None

    def _step(self, needs_space=True):
        self.writes += 1
        if self._steps_left is None:
            return
        self._steps_left -= 1
        if self._steps_left > 0:
            return
        if self._lock:
            self.fired = self._lock.try_to_take()
        elif needs_space:
            self.fired = True
            raise OSError(errno.ENOSPC, "No space left on device")

    def write(self, fd, data, offset):
        super().write(fd, torn(data, offset), offset)
        self._step()
        super().write(fd, data, offset)

    def sync(self, fd):
        self._step()

    def sync_folder(self, path):
        self._step()

    def truncate(self, fd, size):
        self._step(needs_space=False)
        super().truncate(fd, size)

    def remove(self, path):
        self._step(needs_space=False)
        super().remove(path)

    def rename(self, source, target):
        self._step()
        super().rename(source, target)

    def commit(self, database):
        self._step()
        super().commit(database)

    def vacuum(self, database):
        self._step()
        super().vacuum(database)


def snapshot(folder):
    """The content of each file, by name."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def restore(folder, earlier, names):
    """A file that the snapshot lacks is deleted."""
    for name in names:
        path = folder / name
        path.unlink(missing_ok=True)
        if name in earlier:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(earlier[name])
