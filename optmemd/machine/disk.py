"""Every write that must survive a power cut goes through `Disk`, so that tests can fault it."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3


Signature = tuple[int, int, int]
_WRITE_FAILED = (errno.EIO, errno.ENOSPC, errno.EDQUOT)


def signature_of(status: os.stat_result) -> Signature:
    """Changes whenever a file is written or replaced. Unlike mtime, ctime cannot be set back."""
    return status.st_ino, status.st_size, status.st_ctime_ns


def signature(path: str) -> Signature | None:
    try:
        return signature_of(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def _flush(fd: int) -> None:
    if sys.platform == "darwin":  # its fsync leaves the data in the drive's cache
        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Volumes that lack it refuse with various codes. But a failed write may be
            # reported only once, so an fsync after it would prove nothing.
            if error.errno in _WRITE_FAILED:
                raise
    os.fsync(fd)


def open_private(path: str, flags: int) -> int:
    """Opens a file, which is made for its owner alone if it is missing."""
    is_roots_and_new = os.geteuid() == 0 and not os.path.lexists(path)
    fd = os.open(path, flags | os.O_CREAT, 0o600)
    if is_roots_and_new:
        _give_to_folders_owner(path)
    return fd


def _give_to_folders_owner(path: str) -> None:
    """Root in a container would otherwise lock the host's user out of a mounted folder."""
    with suppress(OSError):  # some file systems have no owners
        folder = os.stat(os.path.dirname(path) or ".")
        if folder.st_uid != 0 and not folder.st_mode & stat.S_IWOTH:
            os.lchown(path, folder.st_uid, folder.st_gid)


class Disk:
    def open_for_writing(self, path: str) -> int:
        return open_private(path, os.O_RDWR)

    def write(self, fd: int, data: bytes, offset: int) -> None:
        remaining = memoryview(data)
        while remaining:
            written = os.pwrite(fd, remaining, offset)
            remaining, offset = remaining[written:], offset + written

    def truncate(self, fd: int, size: int) -> None:
        os.ftruncate(fd, size)

    def sync(self, fd: int) -> None:
        _flush(fd)

    def sync_folder(self, path: str) -> None:
        fd = os.open(path, os.O_RDONLY)
        try:
            _flush(fd)
        finally:
            os.close(fd)

    def rename(self, source: str, target: str) -> None:
        os.replace(source, target)

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(path)

    def commit(self, database: sqlite3.Connection) -> None:
        database.execute("COMMIT")

    def vacuum(self, database: sqlite3.Connection) -> None:
        database.execute("VACUUM")

    def make_folder(self, path: str) -> None:
        """Creates missing parents too, all private."""
        if not os.path.isdir(path):
            parent = os.path.dirname(path)
            self.make_folder(parent)
            os.makedirs(path, 0o700, exist_ok=True)
            if os.geteuid() == 0:
                _give_to_folders_owner(path)
            self.sync_folder(parent)

    def publish(self, path: str, chunks: Iterable[bytes], mode: int = 0o600) -> None:
        """Replaces the file at `path`, whole or not at all."""
        folder, name = os.path.split(path)
        temporary = f"{folder}/.{name}.{os.urandom(4).hex()}.tmp"
        fd = self.open_for_writing(temporary)
        try:
            offset = 0
            for chunk in chunks:
                self.write(fd, chunk, offset)
                offset += len(chunk)
            if mode != 0o600:
                os.fchmod(fd, mode)
            self.sync(fd)
            self.rename(temporary, path)
        except BaseException:
            self.remove(temporary)
            raise
        finally:
            os.close(fd)
        self.sync_folder(folder)
