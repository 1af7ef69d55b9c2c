"""The fixed-width records of LOG.txt and TREE/, exactly as the original OptMem writes them."""

import re
from typing import NamedTuple

NOTE_WIDTH = 320
SUMMARY_WIDTH = 288
MAX_BODY_BYTES = NOTE_WIDTH - len("#9999999999 \n")  # fits a record under any id
# In TREE/, in place of a summary that is due again. The original takes it for a summary, so it can
# wake. Its first byte makes every optmemd take it for none, so no release publishes it.
PLACEHOLDER = " not compressed yet; zoom in to read it"
_DATE_BYTES = len("YYYY-MM-DD ")
_DATE_SHAPE = bytes.maketrans(b"123456789", b"000000000")


class Body(bytes):
    """`YYYY-MM-DD text` in UTF-8: a note without its id, as it is the same on every machine."""

    __slots__ = ()

    @classmethod
    def of(cls, date: bytes, text: bytes) -> "Body":
        return cls(b"%s %s" % (date, text))

    @property
    def date(self) -> bytes:
        return self[: _DATE_BYTES - 1]

    @property
    def text(self) -> bytes:
        """A note that was moved back to its memory has spaces in front."""
        return self[_DATE_BYTES:]


class Note(NamedTuple):
    id: int
    date: str
    text: str

    @property
    def body(self) -> Body:
        return Body(f"{self.date} {self.text}".encode())


def encode_note(note_id: int, body: bytes) -> bytes:
    return _padded(b"#%d %s" % (note_id, body), NOTE_WIDTH)


def is_framed(record: bytes, note_id: int) -> bool:
    """Whether the record starts and ends where one with this id should."""
    return record.startswith(b"#%d " % note_id) and record[NOTE_WIDTH - 1 :] == b"\n"


def starts_with_date(body: bytes) -> bool:
    return body[:_DATE_BYTES].translate(_DATE_SHAPE) == b"0000-00-00 "


def decode_body(record: bytes, note_id: int) -> bytes | None:
    """None if the record is damaged."""
    if not is_framed(record, note_id):
        return None
    body = record[record.index(b" ") + 1 : -1].rstrip(b" ").ljust(_DATE_BYTES)
    if not starts_with_date(body) or b"\0\0" in body:
        return None
    try:
        body.decode()
    except UnicodeDecodeError:
        return None
    return body


def decode_note(record: bytes, note_id: int) -> Note | None:
    """None if the record is damaged."""
    body = decode_body(record, note_id)
    return Note(note_id, body[:10].decode(), body[_DATE_BYTES:].decode()) if body else None


def body_of(record: bytes, note_id: int) -> Body:
    """The record's body. Even a damaged one has one, since it must keep its place in every log."""
    body = decode_body(record.ljust(NOTE_WIDTH, b"\n"), note_id) or salvaged(record)
    return Body(body) if len(body) <= MAX_BODY_BYTES else salvaged(record)


def salvaged(record: bytes, is_whole: bool = True) -> Body:
    """What can be read of a damaged record, marked unless only its frame was hit."""
    date = re.search(rb"\d{4}-\d\d-\d\d", record[:32])
    rest = record[date.end() if date else 0 : NOTE_WIDTH - 1]
    body = date[0] + rest.rstrip(b" \r\n") if date and is_whole else b""
    if is_valid_body(body) and b"\0" not in body:
        return Body(body)
    text = rest.decode(errors="replace").replace("\0", " ")
    body = (date[0] if date else b"1970-01-01") + f" [damaged] {' '.join(text.split())}".encode()
    return Body(body[: _DATE_BYTES + 280].decode(errors="ignore").rstrip().encode())


def is_valid_body(body: bytes) -> bool:
    """Whether a record can hold it and give it back unchanged. No input rule applies."""
    if len(body) > MAX_BODY_BYTES or not starts_with_date(body) or b"\0\0" in body:
        return False
    text = body[_DATE_BYTES:]
    return text.decode(errors="ignore").rstrip(" ").encode() == text


def encode_summary(text: str) -> bytes:
    return _padded(text.encode(), SUMMARY_WIDTH)


def decode_summary(record: bytes) -> str | None:
    """None if the record is a placeholder, blank, damaged or out of step with its file."""
    if record.find(b"\n") != SUMMARY_WIDTH - 1 or record[-2:] == b"\r\n" or b"\0" in record:
        return None
    try:
        return None if record.startswith(b" ") else record[:-1].rstrip(b" ").decode()
    except UnicodeDecodeError:
        return None


def is_valid_summary(text: str) -> bool:
    """Whether a record can hold it and give it back unchanged. No input rule applies."""
    if not text or text != text.strip(" ") or "\n" in text or "\0" in text:
        return False
    return text.encode()[SUMMARY_WIDTH - 2 :] != b"\r" and len(text.encode()) < SUMMARY_WIDTH


def is_zero_filled(record: bytes) -> bool:
    """A power cut zeroes whole sectors, and a sector is wider than a record."""
    return record.startswith(b"\0\0") or record.endswith(b"\0\0")


def _padded(content: bytes, width: int) -> bytes:
    if len(content) >= width:
        raise ValueError(f"{len(content)} bytes do not fit a record of {width}")
    return content.ljust(width - 1) + b"\n"
