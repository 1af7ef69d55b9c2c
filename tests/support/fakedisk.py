"""A disk that fails at a chosen step, and at a power cut drops whatever was not synced."""

import errno
import os
import shutil
from pathlib import Path

from optmemd.machine.disk import Disk
from tests.support.faults import LOCKS, TroubledDisk, short_waits, torn

LASTING = ["full disk", *LOCKS]  # these go on until the action ends


class PowerCut(BaseException):
    pass


def _files_in(folder):
    files = (entry for entry in os.scandir(folder) if entry.is_file())
    return [Path(file) for file in files if not file.name.startswith(("STATE.db", ".lock"))]


class FakeDisk(Disk):
    """SQLite's own files are left to SQLite: a commit is one step that happens or does not."""

    def __init__(self, folder, fail_at=None, failure=PowerCut):
        self.folder, self.fail_at, self.failure = Path(folder), fail_at, failure
        self.steps, self.fired = 0, False
        self._pins = []  # open descriptors, so that no inode number is used twice
        self._names = {path: self._inode(path) for path in self._files()}
        self._contents = {inode: path.read_bytes() for path, inode in self._names.items()}

    def _files(self):
        return [path for folder, _, _ in os.walk(self.folder) for path in _files_in(folder)]

    def _inode(self, path):
        self._pins.append(os.open(path, os.O_RDONLY))
        return path.stat().st_ino

    def _step(self):
        self.steps += 1
        if self.fired and self.failure is PowerCut:
            raise PowerCut
        if self.steps == self.fail_at:
            self.fired = True
            raise PowerCut if self.failure is PowerCut else OSError(errno.ENOSPC, "No space left")

    def write(self, fd, data, offset):
        super().write(fd, torn(data, offset), offset)
        self._step()
        super().write(fd, data, offset)

    def sync(self, fd):
        self._step()
        self._pins.append(os.dup(fd))
        self._contents[os.fstat(fd).st_ino] = os.pread(fd, 1 << 26, 0)

    def sync_folder(self, path):
        self._step()
        folder = Path(path)
        if folder.is_relative_to(self.folder):
            self._names = {file: ino for file, ino in self._names.items() if file.parent != folder}
            self._names |= {file: self._inode(file) for file in _files_in(folder)}

    def truncate(self, fd, size):
        self._step()
        super().truncate(fd, size)

    def rename(self, source, target):
        self._step()
        super().rename(source, target)

    def remove(self, path):
        self._step()
        super().remove(path)

    def vacuum(self, database):
        self._step()
        super().vacuum(database)

    def commit(self, database):
        self._step()
        super().commit(database)

    def lose_unsynced(self, zero_fill=False):
        sizes = {path: path.stat().st_size for path in self._files()}
        for path in sizes:
            path.unlink()
        for path, inode in self._names.items():
            content = self._contents.get(inode, b"")
            path.write_bytes(content.ljust(sizes.get(path, 0) if zero_fill else 0, b"\0"))

    def close(self):
        while self._pins:
            os.close(self._pins.pop())


def each_fault(template, scratch, action, aftermath, every=1):
    """Yields (folder, outcome of `action`) once for each I/O step that the action takes.

    `aftermath` is "power cut", "zero fill", "kill", "error", or one of LASTING.
    With `every=3`, only each third step meets the fault.
    """
    if aftermath in LASTING:
        yield from _each_lasting_fault(template, scratch, action, aftermath, every)
        return
    for step in range(1, 1000, every):
        folder = scratch / f"{aftermath}-{step}".replace(" ", "-")
        shutil.copytree(template, folder)
        disk = FakeDisk(folder, step, OSError if aftermath == "error" else PowerCut)
        try:
            outcome = action(folder, disk)
        except PowerCut:
            outcome = None
        if aftermath in ("power cut", "zero fill"):
            disk.lose_unsynced(zero_fill=aftermath == "zero fill")
        disk.close()
        yield folder, outcome
        if not disk.fired:
            assert step > 1, "the action never reached the disk"
            return
    raise AssertionError("the action does not end")


def _each_lasting_fault(template, scratch, action, trouble, every):
    for step in range(0 if trouble in LOCKS else 1, 1000, every):
        folder, disk = scratch / f"{trouble}-{step}".replace(" ", "-"), TroubledDisk()
        shutil.copytree(template, folder)
        with short_waits(), disk.troubled(folder, trouble, step):
            outcome = action(folder, disk)
        yield folder, outcome
        if not disk.fired:
            assert step > 0 if trouble in LOCKS else step > 1, "the fault never fired"
            return
    raise AssertionError("the action does not end")
