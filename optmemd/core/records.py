"""The fixed-width records of LOG.txt and TREE/, exactly as the original OptMem writes them."""

from typing import NamedTuple

NOTE_WIDTH = 320
SUMMARY_WIDTH = 288
# In TREE/, in place of a summary that is due again. The original takes it for a summary, so it can
# wake. Its first byte makes every optmemd take it for none, so no release publishes it.
PLACEHOLDER = " not compressed yet; zoom in to read it"
_DATE_BYTES = len("YYYY-MM-DD ")
_DATE_SHAPE = bytes.maketrans(b"123456789", b"000000000")


class Note(NamedTuple):
    id: int
    date: str
    text: str

    @property
    def body(self) -> bytes:
        return f"{self.date} {self.text}".encode()


def encode_note(note_id: int, body: bytes) -> bytes:
    """`body` is `YYYY-MM-DD text`: the part of a record that is the same on every machine."""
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
