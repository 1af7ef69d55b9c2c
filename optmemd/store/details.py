"""DETAILS.txt: notes' details, as lines that are only ever appended or blanked.

A line sets some fields of one note, and a note's details are the merge of its lines. It names the
note by digest, so it holds whatever becomes of the log. Its id only tells identical notes apart.

`.details` is a disposable index of the file's start: a sorted array with, for each line, the first
bits of its digest and then its offset. Readers index the rest themselves.
"""

import json
import mmap
import os
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from optmemd.core.details import NO_DETAILS, Details, origin_from_columns, parsed_details
from optmemd.core.keys import SHORT_BYTES, digest_of, text_digest
from optmemd.core.records import Body
from optmemd.machine.disk import Disk
from optmemd.store.log import Log
from optmemd.store.recordfile import RECORDS_PER_READ, RecordFile

LOST_CURSOR = "0:lost"  # holds for no file
_VERSION = b"1"
_WORTH_INDEXING = 1 << 18  # bytes of lines
_WORTH_A_SMALL_INDEX = 1 << 15
_OFFSET_BITS = 36
_HEADER_BYTES = 64
_ENDING_BYTES = 9  # a line's checksum and newline, which an erasure leaves
_READ_BYTES = 1 << 20
_ORIGIN_WIDTH = 160
_FIELD = rb'\["%s",\d.*\] \d+ (\d{1,12}) \w+ \w+ \w+'  # from a field to its line's end


class DetailLine(NamedTuple):
    offset: int
    fields: bytes  # as JSON. Spaces once they are erased
    note_id: int = -1  # negative if nothing tells whose the line is
    digest: bytes = b""
    text_hash: bytes = b""  # the start of `text_digest`, since an erasure holds under every date
    is_intact: bool = False

    @property
    def is_blank(self) -> bool:
        return not self.fields.strip()

    @property
    def details(self) -> Details:
        """Empty if the line is blank or damaged."""
        return _decoded(self.fields) if self.is_intact else NO_DETAILS


def encoded_line(note_id: int, body: Body, digest: bytes, details: Details) -> bytes:
    hashes = digest.hex(), text_digest(body.text)[:SHORT_BYTES].hex()
    line = b"%s %s %d %s " % (_encoded(details), _VERSION, note_id, " ".join(hashes).encode())
    return b"%s%08x\n" % (line, crc32(line))


class DetailFile:
    """Each public method first catches up with other writers."""

    def __init__(self, folder: str, log: Log, disk: Disk) -> None:
        self._file = RecordFile(f"{folder}/DETAILS.txt", 1, disk)
        self._index_path, self._origins_path = f"{folder}/.details", f"{folder}/ORIGINS.dat"
        self._log, self._disk = log, disk
        self.close()

    def close(self) -> None:
        self._file.close()
        self._saved: Sequence[int] = ()  # the entries in `.details`
        self._recent: list[int] = []  # those of later lines
        self._saved_to = self._read_to = ""  # cursors
        self._ends_well = self._is_clean = False  # known, until another process writes

    # Reading

    def of_notes(self, notes: Iterable[tuple[int, bytes]]) -> list[Details]:
        """The details of each note, given by its id and digest."""
        self._read_on()
        return [self._of_note(note_id, digest) for note_id, digest in notes]

    def of_bodies(self, notes: Sequence[tuple[int, bytes]]) -> list[Details]:
        """The same by id and body, with the origins that no writer has moved here yet."""
        old, is_empty = self._old_origins(notes), not self._read_on()
        return [
            old.get(n, NO_DETAILS).merged(
                NO_DETAILS if is_empty else self._of_note(n, digest_of(b))
            )
            for n, b in notes
        ]

    def lines(self) -> Iterator[DetailLine]:
        self._refresh()
        return self._lines(0)

    def lines_with(self, name: str) -> Iterator[DetailLine]:
        """The intact lines that set this field. Far faster than reading all."""
        for start, chunk in self._chunks():
            for found in re.finditer(_FIELD % name.encode(), chunk):
                at = chunk.rfind(b"\n", 0, found.start()) + 1
                if (line := _parsed(start + at, chunk[at : found.end()])).is_intact:
                    yield line

    def ids_with(self, name: str) -> set[int]:
        """The ids that those lines give, unchecked."""
        pattern = re.compile(_FIELD % name.encode())
        return {int(found) for _, chunk in self._chunks() for found in pattern.findall(chunk)}

    def cursor(self) -> str:
        """Stands for the details as they are now."""
        self._refresh()
        return self._cursor_at(self._end_of_lines())

    def changed_since(self, cursor: str) -> Iterator[int] | None:
        """The ids of the notes whose details were set after `cursor`, which may be empty.

        None if the file was replaced or restored since, so that any may have changed. Take the next
        cursor before calling this, and nothing is missed.
        """
        self._refresh()
        if not self._holds(cursor):
            return None
        return (line.note_id for line in self._lines(_offset(cursor)) if line.is_intact)

    def count_bytes_since(self, cursor: str) -> int:
        return self._file.size - _offset(cursor)

    def is_index_sound(self) -> bool:
        self._read_on()
        lines = self._lines(0) if self._saved else ()
        indexed = (
            line for line in lines if line.is_intact and line.offset < _offset(self._saved_to)
        )
        return all(line.offset in self._offsets_of(line.digest) for line in indexed)

    # Writing, under the store's lock

    def append(self, lines: Iterable[bytes], is_durable: bool) -> int:
        """Gives the size that the file had, for `take_back`."""
        self._mend_tail()
        size, remaining = self._file.size, iter(lines)
        chunks = iter(lambda: b"".join(islice(remaining, RECORDS_PER_READ)), b"")
        self._file.append(chunks, is_durable)
        if self._file.size - _offset(self._saved_to) >= self._worth_indexing:
            with suppress(OSError):
                self._save_index()
        return size

    def take_back(self, size: int) -> None:
        with suppress(OSError):
            self._file.cut(size)
        self.close()

    def sync(self) -> None:
        self._file.sync()

    def migrate(self) -> None:
        """Moves the origins here from ORIGINS.dat. After a crash, repeated lines do no harm."""
        log = self._log
        lines = (
            encoded_line(note_id, body, digest_of(body), origin)
            for start in range(0, log.count, RECORDS_PER_READ)
            for notes in [log.bodies(start, min(start + RECORDS_PER_READ, log.count))]
            for note_id, origin in self._old_origins(notes).items()
            for body in [log.body(note_id)]
        )
        self.append(lines, is_durable=True)
        self._is_clean = False
        self._disk.remove(self._origins_path)
        self._disk.sync_folder(os.path.dirname(self._origins_path))

    def erase(self, is_doomed: Callable[[DetailLine], bool]) -> int:
        """Blanks these lines, and damaged ones, which may be anyone's. Gives how many."""
        self._mend_tail()
        doomed = [
            (line.offset, b" " * len(line.fields))
            for line in self._lines(0)
            if not line.is_blank and (not line.is_intact or is_doomed(line))
        ]
        if doomed:
            self._file.overwrite(doomed)
        return len(doomed)

    def has_any_of(self, erased: Set[bytes]) -> bool:
        """Whether a restore has brought back details of these notes. Our own writes never do."""
        self._refresh()
        if not self._is_clean:
            self._read_on()
            lines = (line for digest in erased for line in self._lines_of(digest))
            self._is_clean = all(line.is_blank for line in lines)
        return not self._is_clean

    def rebuild_index(self) -> None:
        self._disk.remove(self._index_path)
        self.close()
        if self._read_on() >= self._worth_indexing:
            self._save_index()

    # The lines

    def _of_note(self, note_id: int, digest: bytes) -> Details:
        details = NO_DETAILS
        for line in self._lines_of(digest):
            if line.note_id == note_id or digest_of(self._log.body(line.note_id)) != digest:
                details = details.merged(line.details)
        return details

    def _old_origins(self, notes: Iterable[tuple[int, bytes]]) -> dict[int, Details]:
        """Those that ORIGINS.dat still has, in a record at the place of each note's id."""
        width, found = _ORIGIN_WIDTH, {}
        with suppress(FileNotFoundError), open(self._origins_path, "rb", buffering=0) as file:
            for note_id, body in notes:
                if origin := _old_origin(os.pread(file.fileno(), width, note_id * width), body):
                    found[note_id] = origin
        return found

    def _lines_of(self, digest: bytes) -> Iterator[DetailLine]:
        for offset in self._offsets_of(digest):
            if (line := next(self._lines(offset, step=512), None)) and line.digest == digest:
                yield line

    def _offsets_of(self, digest: bytes) -> Iterator[int]:
        """Now and then also that of another note's line."""
        first = _entry(digest, 0)
        for entries in self._saved, self._recent:
            at = bisect_left(entries, first)
            while at < len(entries) and (offset := entries[at] - first) < 1 << _OFFSET_BITS:
                yield offset
                at += 1

    def _lines(self, offset: int, step: int = _READ_BYTES) -> Iterator[DetailLine]:
        """A last one without its newline may be on its way, and is left out."""
        rest = b""
        while chunk := self._file.read_bytes(offset + len(rest), step):
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                yield _parsed(offset, line)
                offset += len(line) + 1

    def _chunks(self) -> Iterator[tuple[int, bytes]]:
        """Whole lines, many at a time, with their offset."""
        self._refresh()
        start = 0
        while chunk := self._file.read_bytes(start, _READ_BYTES):
            chunk = chunk[: chunk.rfind(b"\n") + 1] or chunk
            yield start, chunk
            start += len(chunk)

    def _end_of_lines(self) -> int:
        for end in range(self._file.size, 0, -4096):
            start = max(end - 4096, 0)
            if (at := self._file.read_bytes(start, end - start).rfind(b"\n")) >= 0:
                return start + at + 1
        return 0

    def _mend_tail(self) -> None:
        self._refresh()
        if not self._ends_well and (end := self._end_of_lines()) < self._file.size:
            if _parsed(end, self._file.read_bytes(end, self._file.size - end)).is_intact:
                self._file.append([b"\n"])  # an editor has dropped it
            else:
                self._file.cut(end)
        self._ends_well = True

    # The index

    @property
    def _worth_indexing(self) -> int:
        """Each process parses the lines past the index, and a small one is cheap to write again."""
        return min(max(8 * len(self._saved), _WORTH_A_SMALL_INDEX), _WORTH_INDEXING)

    def _cursor_at(self, offset: int) -> str:
        ending = self._file.read_bytes(max(offset - _ENDING_BYTES, 0), _ENDING_BYTES)
        return f"{offset}:{ending.hex()}" if offset else ""

    def _holds(self, cursor: str) -> bool:
        return self._cursor_at(_offset(cursor)) == cursor

    def _refresh(self) -> None:
        if not self._file.refresh():
            return
        self._ends_well = self._is_clean = False
        if not self._read_to or not self._holds(self._read_to):
            self._load_index()

    def _read_on(self) -> int:
        """Indexes the lines that are new. Gives where they end."""
        self._refresh()
        if (end := _offset(self._read_to)) < self._file.size:
            start, end = end, self._end_of_lines()
            lines = (line for line in self._lines(start) if line.offset < end and line.digest)
            self._recent = sorted([*self._recent, *(_entry(n.digest, n.offset) for n in lines)])
            self._read_to = self._cursor_at(end)
        return end

    def _load_index(self) -> None:
        self._saved, self._recent, self._saved_to, self._read_to = (), [], "", ""
        with suppress(OSError, ValueError), open(self._index_path, "rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            version, cursor, count = bytes(content[:_HEADER_BYTES]).decode().split()
            is_whole = len(content) == _HEADER_BYTES + 8 * int(count)
            if version.encode() == _VERSION and is_whole and self._holds(cursor):
                self._saved = content[_HEADER_BYTES:].cast("Q")
                self._saved_to = self._read_to = cursor

    def _save_index(self) -> None:
        self._load_index()  # another process may have saved a longer one
        if self._read_on() - _offset(self._saved_to) < self._worth_indexing:
            return
        saved, merged, start = array("Q", bytes(self._saved)), array("Q"), 0
        for entry in self._recent:
            end = bisect_left(saved, entry, start)
            merged += saved[start:end]
            merged.append(entry)
            start = end
        merged += saved[start:]
        header = b"%s %s %d" % (_VERSION, self._read_to.encode(), len(merged))
        self._saved_to = self._read_to  # so that a failure is not repeated with each note
        self._disk.publish(self._index_path, [header.ljust(_HEADER_BYTES), merged.tobytes()])
        self._load_index()


def _offset(cursor: str) -> int:
    return int(cursor.partition(":")[0] or 0)


def _entry(digest: bytes, offset: int) -> int:
    return int.from_bytes(digest[:8]) >> _OFFSET_BITS << _OFFSET_BITS | offset


def _parsed(offset: int, line: bytes) -> DetailLine:
    try:
        fields, version, note_id, digest, text_hash, checksum = line.rsplit(b" ", 5)
        hashes = bytes.fromhex(digest.decode()), bytes.fromhex(text_hash.decode())
        is_intact = int(checksum, 16) == crc32(line[: -len(checksum)]) and version == _VERSION
        if note_id.isdigit() and len(note_id) < 13 and len(digest) == 32 and len(text_hash) == 16:
            return DetailLine(offset, fields, int(note_id), *hashes, is_intact)
    except ValueError:
        pass
    return DetailLine(offset, line)


def _old_origin(record: bytes, body: bytes) -> Details:
    """Tabs separate a version, the CRC-32 of the note's body, and four columns."""
    if not (record.endswith(b"\n") and record.startswith(b"1\t%08x\t" % crc32(body))):
        return NO_DETAILS
    columns = record.rstrip(b" \n").decode(errors="replace").split("\t")[2:]
    return origin_from_columns(*columns) if len(columns) == 4 else NO_DETAILS


@lru_cache(maxsize=256)  # a session's notes all have the same
def _encoded(details: Details) -> bytes:
    return json.dumps(details, ensure_ascii=False, separators=(",", ":")).encode()


@lru_cache(maxsize=256)
def _decoded(fields: bytes) -> Details:
    try:
        return parsed_details(json.loads(fields))
    except (ValueError, TypeError, RecursionError):
        return NO_DETAILS
