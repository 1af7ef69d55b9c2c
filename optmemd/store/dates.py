"""`.dates`: where the date changes in the log, so that a wake need not read it all. Disposable."""

import os
import struct
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from zlib import crc32

from optmemd.core.records import NOTE_WIDTH, starts_with_date
from optmemd.core.timeline import Day, Timeline, horizon_at
from optmemd.machine.disk import Disk, Signature
from optmemd.store.log import Log

_VERSION = b"1"
_WORTH_SAVING = 1024  # notes that the file lacks
_QUICK_TO_READ = 16_384  # notes
_SPOT_CHECKS = 32

_Stamp = tuple[int, int, int]  # the inode, size and mtime of LOG.txt when it was read


class _Runs:
    """Of neighbouring notes with one date, among the first `count`."""

    def __init__(self) -> None:
        self.starts: list[int] = []
        self.days: list[Day] = []
        self.count = 0
        self.saved = 0  # how many of the notes the file has
        self.epoch = ""
        self.stamp: _Stamp = (0, 0, 0)


class Dates:
    def __init__(self, folder: str, log: Log, disk: Disk, log_epoch: Callable[[], str]) -> None:
        self._path = f"{folder}/.dates"
        self._log, self._disk, self._log_epoch = log, disk, log_epoch
        self._runs = _Runs()
        self._seen: Signature | None = None
        self._timeline: Timeline | None = None

    def timeline(self, count: int | None = None) -> Timeline:
        """The timeline of the first `count` notes, or of all."""
        self._catch_up()
        count, horizon = self._log.count if count is None else count, self.horizon()
        if not self._timeline or (self._timeline.count, self._timeline.horizon) != (count, horizon):
            self._timeline = Timeline(self._runs.starts, self._runs.days, count, horizon)
        return self._timeline

    def horizon(self) -> Day:
        """The last date that a note can truly have. A clock that was set back does not lower it."""
        _, _, written_ns = self._log.file.signature or (0, 0, 0)
        return horizon_at(max(time.time(), written_ns / 1e9))

    def save(self) -> None:
        """Saves the index, if that spares the next reader enough. It needs no lock."""
        with suppress(OSError):
            self._catch_up()
            runs = self._runs
            if runs.count - runs.saved >= _WORTH_SAVING:
                runs.saved = runs.count
                self._disk.publish(self._path, [_encoded(runs)])

    def _catch_up(self) -> None:
        log = self._log
        if log.file.signature == self._seen and self._runs.count == log.count:
            return
        epoch, stamp = self._log_epoch(), self._stamp()
        runs: _Runs | None = self._runs
        if not self._runs.count or not self._still_holds(self._runs, epoch, stamp):
            runs = _read(self._path) if log.count >= _WORTH_SAVING else None
            if runs and not self._still_holds(runs, epoch, stamp):
                runs = None
        runs = runs or _Runs()
        _extend(runs, log)
        runs.epoch, runs.stamp = epoch, stamp
        self._runs, self._seen, self._timeline = runs, log.file.signature, None

    def _stamp(self) -> _Stamp:
        try:
            status = os.stat(self._log.file.path)
        except FileNotFoundError:
            return 0, 0, 0
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _still_holds(self, runs: _Runs, epoch: str, now: _Stamp) -> bool:
        """Whether the runs fit the log. A long log of a new epoch gets only spot checks."""
        (inode, size, mtime), (old_inode, old_size, old_mtime) = now, runs.stamp
        if runs.count * NOTE_WIDTH > size + 1:  # the last newline may be missing
            return False
        if runs.epoch == epoch:
            return True
        if runs.count <= _QUICK_TO_READ:
            return False
        has_grown = inode == old_inode and size > old_size
        is_unwritten = (size, mtime) == (old_size, old_mtime)
        return (has_grown or is_unwritten) and _passes_spot_checks(runs, self._log)


def _passes_spot_checks(runs: _Runs, log: Log) -> bool:
    """Compares dates all over the log, and the latest, where a typo may have been corrected."""
    latest = sorted(range(len(runs.days)), key=runs.days.__getitem__)[-_SPOT_CHECKS:]
    spread = range(runs.count - 1, -1, -runs.count // _SPOT_CHECKS)
    for note_id in [*spread, *(runs.starts[run] for run in latest)]:
        day = _day(log.date(note_id))
        run = bisect_right(runs.starts, note_id) - 1
        if day is not None and (run < 0 or day != runs.days[run]):
            return False
    return True


def _extend(runs: _Runs, log: Log) -> None:
    """Adds the log's new notes. A record without a date belongs to the run beside it."""
    for first_id, date in _changes_of_date(log, runs.count):
        day = _day(date)
        if day is not None and runs.days[-1:] != [day]:
            runs.starts.append(first_id if runs.starts else 0)
            runs.days.append(day)
    runs.count = max(runs.count, log.count)


def _changes_of_date(log: Log, start: int) -> Iterator[tuple[int, bytes]]:
    while start < log.count:
        digits = len(str(start))  # of the id, which the date follows
        end = min(10**digits, log.count)
        only_date = struct.Struct(f"{digits + 2}x10s{NOTE_WIDTH - digits - 12}x")
        for note_id, records in log.file.chunks(start, end):
            whole = records + bytes(-len(records) % NOTE_WIDTH)
            for (date,), run in groupby(only_date.iter_unpack(whole)):
                yield note_id, date
                note_id += len(list(run))
        start = end


def _day(date: bytes) -> Day | None:
    return int(date.replace(b"-", b"")) if starts_with_date(date + b" ") else None


def _encoded(runs: _Runs) -> bytes:
    header = " ".join(map(str, [runs.epoch, runs.count, *runs.stamp])).encode()
    numbers = struct.pack(f"<{2 * len(runs.days)}I", *runs.starts, *runs.days)
    content = header + b"\n" + numbers
    return b"%s %08x %s" % (_VERSION, crc32(content), content)


def _read(path: str) -> _Runs | None:
    """The saved runs, or None if the file is missing, damaged or of another version."""
    runs = _Runs()
    try:
        with open(path, "rb", buffering=0) as file:
            version, checksum, content = file.read().split(b" ", 2)
        if version != _VERSION or int(checksum, 16) != crc32(content):
            return None
        header, packed = content.split(b"\n", 1)
        runs.epoch, count, inode, size, mtime = header.decode().split()
        runs.count = runs.saved = int(count)
        runs.stamp = int(inode), int(size), int(mtime)
        length = len(packed) // 8
        numbers = struct.unpack(f"<{2 * length}I", packed)
    except (OSError, ValueError, struct.error):
        return None
    runs.starts, runs.days = list(numbers[:length]), list(numbers[length:])
    return runs
