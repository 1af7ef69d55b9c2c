"""MARKS.txt: each mark on this log's notes, written before it takes effect.

STATE.db has them too. Either file restores the other, and this one can be read while that one is
locked, damaged or from a newer release.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from optmemd.core.marks import KINDS, as_read
from optmemd.machine.disk import Disk
from optmemd.store.recordfile import RecordFile

_WIDTH = 128
_VERSION = b"1"
_OF_TWO_NOTES = ("amend", "dismiss")
_ABSENT = "-"  # for the id of a successor that the log lacks


class MarkRecord(NamedTuple):
    """Names notes by id. The digests tell whether the log still has those notes there."""

    kind: str
    subject: int
    subject_digest: bytes
    successor: int | None = None
    successor_digest: bytes = b""
    clock: int = 0
    is_tentative: bool = False  # written ahead of notes that may never have reached the log


class MarkFile:
    def __init__(self, folder: str, disk: Disk) -> None:
        self.file = RecordFile(f"{folder}/MARKS.txt", _WIDTH, disk)
        self._disk = disk

    def read(self) -> list[MarkRecord]:
        """The marks, without lines that are damaged or that a later release wrote."""
        return [record for line in self._lines() if (record := _decoded(line))]

    def append(self, records: Sequence[MarkRecord]) -> None:
        if records:
            self.file.append([b"".join(map(_encoded, records))])

    def append_missing(self, records: Sequence[MarkRecord]) -> None:
        present = set(self.read())
        self.append([record for record in dict.fromkeys(records) if record not in present])

    @contextmanager
    def ahead_of_notes(self, records: Sequence[MarkRecord]) -> Iterator[None]:
        """Appends marks before the block appends their notes. Both then count, or neither."""
        start = self.file.count
        self.append([record._replace(is_tentative=True) for record in records])
        try:
            yield
        except OSError:
            with suppress(OSError):
                self.file.cut(start)
            raise
        with suppress(OSError):  # they count anyway, for as long as the log has their notes
            self.file.overwrite(enumerate(map(_encoded, records), start))

    def restore_padding(self) -> None:
        """Rewrites the lines at full width, after git, an editor or a torn write."""
        content = b"".join(line[: _WIDTH - 1].ljust(_WIDTH - 1) + b"\n" for line in self._lines())
        if content != self.file.read_bytes(0, self.file.size):
            self._disk.publish(self.file.path, [content])
            self.file.refresh()

    def _lines(self) -> list[bytes]:
        content = self.file.read_bytes(0, self.file.size).removeprefix(b"\xef\xbb\xbf")
        lines = content.replace(b"\0", b"\n").splitlines()
        return [stripped for line in lines if (stripped := line.strip())]


def _encoded(record: MarkRecord) -> bytes:
    fields = [record.kind, str(record.clock), str(record.subject), record.subject_digest.hex()]
    if record.kind in _OF_TWO_NOTES:
        successor = _ABSENT if record.successor is None else str(record.successor)
        fields += [successor, record.successor_digest.hex()]
    line = _VERSION + (b" ? " if record.is_tentative else b" + ") + " ".join(fields).encode()
    return line.ljust(_WIDTH - 1) + b"\n"


def _decoded(line: bytes) -> MarkRecord | None:
    try:
        version, status, kind, clock, subject, digest, *rest = line.decode().split()
        kind, number = as_read(kind, int(clock))
        record = MarkRecord(kind, int(subject), bytes.fromhex(digest), clock=number)
        if kind in _OF_TWO_NOTES:
            successor, successor_digest = rest
            record = record._replace(
                successor=None if successor == _ABSENT else int(successor),
                successor_digest=bytes.fromhex(successor_digest),
            )
    except ValueError:
        return None
    digests = record.subject_digest + record.successor_digest
    is_whole = len(digests) == (32 if kind in _OF_TWO_NOTES else 16)
    if version.encode() != _VERSION or kind not in KINDS or not is_whole:
        return None
    return record._replace(is_tentative=status != "+")
