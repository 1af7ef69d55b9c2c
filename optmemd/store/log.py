"""LOG.txt: the notes."""

from collections.abc import Iterator, Mapping, Sequence
from zlib import crc32

from optmemd.core.errors import Damaged, MemoError
from optmemd.core.records import (
    NOTE_WIDTH,
    Body,
    Note,
    body_of,
    decode_note,
    encode_note,
    is_framed,
)
from optmemd.machine.disk import Disk
from optmemd.store.recordfile import RECORDS_PER_READ, RecordFile

_SAMPLE_BYTES = 8192  # a few records of the widest known fork
_UNTORN_BYTES = 64  # records and disk sectors both start at multiples of this


class Log:
    def __init__(self, folder: str, disk: Disk) -> None:
        self.file = RecordFile(f"{folder}/LOG.txt", NOTE_WIDTH, disk)
        self.fault: MemoError | None = None  # why records cannot be found by position
        self._lacks_last_newline = False

    @property
    def count(self) -> int:
        return self.file.count

    def refresh(self) -> None:
        if not self.file.refresh():
            return
        tail = self.file.tail(_SAMPLE_BYTES)
        # Writes tear at sector edges, so this is an editor's doing and the note is whole.
        self._lacks_last_newline = b"\n" not in tail and bool(decode_note(tail + b"\n", self.count))
        if self._lacks_last_newline:
            self.file.count += 1
        self.fault = None if self._lacks_last_newline or self._in_step(tail) else self._diagnose()

    def close(self) -> None:
        self.file.close()

    def starts_as_ours(self) -> bool:
        """Whether it starts with a note #0. An empty log does not, and could be anyone's file."""
        start = self.file.read_bytes(0, 14)
        return start[:3] == b"#0 " and start[7::3] == b"-- "

    def note(self, note_id: int) -> Note | None:
        """The note, or None if its record is damaged."""
        return decode_note(self.file.read(note_id).ljust(NOTE_WIDTH, b"\n"), note_id)

    def date(self, note_id: int) -> bytes:
        """The note's date, unchecked, and so much cheaper than the whole note."""
        return self.file.read_bytes(note_id * NOTE_WIDTH + len(str(note_id)) + 2, 10)

    def notes(self, start: int, end: int) -> Iterator[tuple[int, Note | None]]:
        for note_id, record in self.file.records(start, end):
            yield note_id, decode_note(record.ljust(NOTE_WIDTH, b"\n"), note_id)

    def body(self, note_id: int) -> Body:
        """The note's body; or, if its record is damaged, what can be read of it."""
        return body_of(self.file.read(note_id), note_id)

    def bodies(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, Body]]:
        for note_id, record in self.file.records(start, self.count if end is None else end):
            yield note_id, body_of(record, note_id)

    def unchecked_bodies(self) -> Iterator[tuple[int, Body]]:
        """Like `bodies` in half the time, for a search that need not find damaged records."""
        for note_id, record in self.file.records(0, self.count):
            yield note_id, Body(record[record.find(b" ") + 1 :].rstrip(b" \n"))

    def ids_containing(self, needle: bytes, start: int, end: int) -> Iterator[int]:
        for first, records in self.file.chunks(start, end):
            at = records.find(needle)
            while at >= 0:
                yield first + at // NOTE_WIDTH
                at = records.find(needle, (at // NOTE_WIDTH + 1) * NOTE_WIDTH)

    def ids_with_text(self, text: str, start: int, end: int) -> list[int]:
        candidates = self.ids_containing(f" {text}".encode(), start, end)
        return [n for n in candidates if (note := self.note(n)) and note.text.lstrip(" ") == text]

    def append(self, bodies: Sequence[bytes]) -> int:
        """Adds notes durably, and gives the id of the first."""
        first = self.count
        self.file.append(
            b"".join(
                encode_note(note_id, body)
                for note_id, body in enumerate(bodies[at : at + RECORDS_PER_READ], first + at)
            )
            for at in range(0, len(bodies), RECORDS_PER_READ)
        )
        return first

    def erase(self, stubs: Mapping[int, Body]) -> None:
        """Overwrites these notes durably: the one change to a record."""
        records = {note_id: encode_note(note_id, body) for note_id, body in stubs.items()}
        # A whole record can tear. Its start cannot, and ties what is left to the note's marks.
        self.file.overwrite((n, record[:_UNTORN_BYTES]) for n, record in records.items())
        self.file.overwrite(records.items())

    def is_erased_as(self, note_id: int, stub: Body) -> bool:
        """Whether `erase` has written this, or at least begun to."""
        return self.file.read(note_id).startswith(b"#%d %s" % (note_id, stub))

    def checksum(self, note_id: int) -> int:
        return crc32(self.file.read(note_id))

    def sync(self) -> None:
        self.file.sync()

    def mend_tail(self, backups: str) -> None:
        if self._lacks_last_newline:
            last = self.count - 1
            self.file.overwrite([(last, self.file.read(last) + b"\n")])
            self._lacks_last_newline = False
        elif self.file.size > self.count * NOTE_WIDTH:
            self.file.set_aside(self.count, backups)

    def _in_step(self, tail: bytes) -> bool:
        """Whether records lie where their ids say. Any shift moves the last, so only it is read."""
        if b"\n" in tail and b"\0\0" not in tail:
            return False
        last = self.count - 1
        if last < 0 or is_framed(self.file.read(last), last):
            return True
        record = self.file.read(last)
        if is_framed(record, last + 1):  # the line before it was deleted
            return False
        one_bad_record = not tail and b"\n" not in record[:-1]
        return one_bad_record and (last == 0 or is_framed(self.file.read(last - 1), last - 1))

    def _diagnose(self) -> MemoError:
        sample = self.file.read_bytes(0, _SAMPLE_BYTES)
        lines = sample.split(b"\n")[:-1] or [sample]
        width = len(lines[0]) + 1
        if width > NOTE_WIDTH + 8 and all(len(line) + 1 == width for line in lines):
            return MemoError(
                f"{self.file.path} has records of {width} bytes, not {NOTE_WIDTH}: another "
                "program's format. It was left untouched. Set MEMORY_DIR to a different folder."
            )
        if b"\r\n" in sample:
            cause = "its line endings were changed to CRLF, as git's autocrlf does"
        elif not any(line.endswith(b" ") for line in lines):
            cause = "the padding was trimmed from its lines, as some editors do"
        else:
            cause = "bytes were lost or added in the middle"
        return Damaged(f"{self.file.path} needs repair: {cause}. Nothing was changed.")
