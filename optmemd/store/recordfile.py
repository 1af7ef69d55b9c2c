"""A file of fixed-width records, held open while other programs may change it."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from optmemd.core.records import is_zero_filled
from optmemd.machine.disk import Disk, Signature, signature, signature_of

RECORDS_PER_READ = 4096


def backup_name(folder: str, name: str) -> str:
    return f"{folder}/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}-{name}"


class RecordFile:
    def __init__(self, path: str, width: int, disk: Disk) -> None:
        self.path = path
        self.width = width
        self.size = 0
        self.count = 0  # whole records, without a torn or zero-filled tail
        self.signature: Signature | None = None
        self._disk = disk
        self._fd: int | None = None
        self._writable = False
        self._name_is_durable = False

    def refresh(self) -> bool:
        """Follows whatever other programs did to the file. True if they did anything."""
        if signature(self.path) == self.signature:
            return False
        self.close()
        with suppress(FileNotFoundError):
            self._fd = os.open(self.path, os.O_RDONLY)
            self._measure()
            while self.count and is_zero_filled(self.read(self.count - 1)):
                self.count -= 1
        return True

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
        self._fd = self.signature = None
        self._writable = self._name_is_durable = False
        self.size = self.count = 0

    def read(self, position: int, records: int = 1) -> bytes:
        return self.read_bytes(position * self.width, records * self.width)

    def read_bytes(self, offset: int, size: int) -> bytes:
        return b"" if self._fd is None else os.pread(self._fd, size, offset)

    def tail(self, limit: int) -> bytes:
        """What followed the last record when the file was measured, not what was appended since."""
        end = self.count * self.width
        return self.read_bytes(end, min(limit, self.size - end))

    def chunks(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        for position in range(start, end, RECORDS_PER_READ):
            yield position, self.read(position, min(RECORDS_PER_READ, end - position))

    def records(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        width = self.width
        for first, chunk in self.chunks(start, end):
            for position, offset in enumerate(range(0, len(chunk), width), first):
                yield position, chunk[offset : offset + width]

    def append(self, chunks: Iterable[bytes], is_durable: bool = True) -> None:
        """Adds records at the end. On failure the file is as it was."""
        fd = self._fd_for_writing()
        start = offset = self.count * self.width
        try:
            for chunk in chunks:
                self._disk.write(fd, chunk, offset)
                offset += len(chunk)
            if is_durable:
                self.sync()
        except OSError:
            with suppress(OSError):
                self._disk.truncate(fd, start)
            raise
        self._measure()

    def overwrite(self, records: Iterable[tuple[int, bytes]]) -> None:
        fd = self._fd_for_writing()
        for position, record in records:
            self._disk.write(fd, record, position * self.width)
        self.sync()
        self._measure()

    def cut(self, count: int) -> None:
        self._disk.truncate(self._fd_for_writing(), count * self.width)
        self.sync()
        self._measure()

    def set_aside(self, count: int, folder: str) -> None:
        """Cuts the file to `count` records, after saving the rest in `folder`."""
        self.copy_to(folder, count)
        self.cut(count)

    def copy_to(self, folder: str, start: int = 0) -> str:
        self._disk.make_folder(folder)
        name = os.path.basename(self.path)
        target = backup_name(folder, f"TREE-{name}" if name.isdigit() else name)
        end = -(-self.size // self.width)
        self._disk.publish(target, (chunk for _, chunk in self.chunks(start, end)))
        return target

    def sync(self) -> None:
        self._disk.sync(self._fd_for_writing())
        # Whoever made the file may have died before syncing its name.
        if not self._name_is_durable:
            self._disk.sync_folder(os.path.dirname(self.path))
            self._name_is_durable = True

    def _fd_for_writing(self) -> int:
        if self._fd is None or not self._writable:
            fd = self._disk.open_for_writing(self.path)
            if self._fd is not None:
                os.close(self._fd)
            self._fd, self._writable = fd, True
        return self._fd

    def _measure(self) -> None:
        assert self._fd is not None
        status = os.fstat(self._fd)
        self.signature = signature_of(status)
        self.size = status.st_size
        self.count = self.size // self.width
