"""Names for notes and blocks that are the same on every machine, whatever their ids."""

import re
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

from optmemd.core.records import NOTE_WIDTH, decode_body, starts_with_date

KEY_BYTES = 16
SHORT_BYTES = 8  # of a digest, where many are kept
ANY_DATE = b"0000-00-00"
_SHORTEST_FACT = 12  # bytes. Less says nothing without its subject
MAX_BODY_BYTES = NOTE_WIDTH - len("#9999999999 \n")  # fits a record under any id

_WITHOUT_TEXT = re.compile(rb".{10} \[(redacted|lost) ([0-9a-f]{32})\]")
_DATE = re.compile(rb"\d{4}-\d\d-\d\d")


class NoteKey(NamedTuple):
    digest: bytes
    nth: int  # how many notes with this digest precede it in the log

    def packed(self) -> bytes:
        return packed_key(self.digest, self.nth)


def packed_key(digest: bytes, nth: int) -> bytes:
    return digest + nth.to_bytes(4, "big")


def unpacked_key(packed: bytes) -> NoteKey:
    return NoteKey(packed[:KEY_BYTES], int.from_bytes(packed[KEY_BYTES:], "big"))


def hashed(kind: bytes, data: bytes) -> bytes:
    hasher = _hasher_for(kind).copy()  # twice as fast as making one
    hasher.update(data)
    return hasher.digest()


@cache
def _hasher_for(kind: bytes) -> blake2b:
    return blake2b(digest_size=KEY_BYTES, person=kind)


def digest_of(body: bytes) -> bytes:
    """A record without its text carries its digest instead, so that no key changes."""
    if body.endswith(b"]") and (match := _WITHOUT_TEXT.fullmatch(body)):
        return bytes.fromhex(match[2].decode())
    return hashed(b"note", body)


def short_digests(body: bytes) -> set[bytes]:
    """Its own, and those that it had before it was moved back, and gained spaces in front."""
    digests = {digest_of(body)[:SHORT_BYTES]}
    while body[11:12] == b" ":
        body = body[:11] + body[12:]
        digests.add(digest_of(body)[:SHORT_BYTES])
    return digests


def text_digest(text: bytes) -> bytes:
    """What a text is known by under any date."""
    return hashed(b"note", b"%s %s" % (ANY_DATE, text.strip()))


def fact_digest(text: bytes) -> bytes | None:
    """What an imported note is known by under any subject."""
    fact = text.partition(b": ")[2] or text
    return hashed(b"fact", fact) if len(fact) >= _SHORTEST_FACT else None


def block_key(older: bytes, newer: bytes) -> bytes:
    return hashed(b"block", older + newer)


def body_without_text(date: bytes, why: str, digest: bytes) -> bytes:
    """`why` is "redacted" or "lost"."""
    return date + f" [{why} {digest.hex()}]".encode()


def why_without_text(body: bytes) -> str | None:
    match = body.endswith(b"]") and _WITHOUT_TEXT.fullmatch(body)
    return match[1].decode() if match else None


def body_of(record: bytes, note_id: int) -> bytes:
    """Every record has a body, even a damaged one: it must keep its place in every log."""
    body = decode_body(record.ljust(NOTE_WIDTH, b"\n"), note_id) or salvaged(record)
    return body if len(body) <= MAX_BODY_BYTES else salvaged(record)


def salvaged(record: bytes, is_whole: bool = True) -> bytes:
    """What can be read of a damaged record, marked unless only its frame was hit."""
    date = _DATE.search(record, 0, 32)
    rest = record[date.end() if date else 0 : NOTE_WIDTH - 1]
    body = date[0] + rest.rstrip(b" \r\n") if date and is_whole else b""
    if is_valid_body(body) and b"\0" not in body:
        return body
    text = rest.decode(errors="replace").replace("\0", " ")
    body = (date[0] if date else b"1970-01-01") + f" [damaged] {' '.join(text.split())}".encode()
    return body[: 11 + 280].decode(errors="ignore").rstrip().encode()


def is_valid_body(body: bytes) -> bool:
    """Whether a record can hold it and give it back unchanged. No input rule applies."""
    if len(body) > MAX_BODY_BYTES or not starts_with_date(body) or b"\0\0" in body:
        return False
    return body[11:].decode(errors="ignore").rstrip(" ").encode() == body[11:]


def split_keys(joined: bytes) -> list[bytes]:
    return [joined[at : at + KEY_BYTES] for at in range(0, len(joined), KEY_BYTES)]
