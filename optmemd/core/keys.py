"""Names for notes and blocks that are the same on every machine, whatever their ids."""

import re
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

from optmemd.core.records import Body

KEY_BYTES = 16
SHORT_BYTES = 8  # of a digest, where many are kept
ANY_DATE = b"0000-00-00"
_SHORTEST_FACT = 12  # bytes. Less says nothing without its subject

_WITHOUT_TEXT = re.compile(rb".{10} \[(redacted|lost) ([0-9a-f]{32})\]")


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
    """What a note is known by. One without its text carries its digest, so no key changes."""
    if body.endswith(b"]") and (match := _WITHOUT_TEXT.fullmatch(body)):
        return bytes.fromhex(match[2].decode())
    return hashed(b"note", body)


def short_digest(body: bytes) -> bytes:
    return digest_of(body)[:SHORT_BYTES]


def short_digests(body: bytes) -> set[bytes]:
    """The starts of its digest, and of those that it had before it was moved back to its memory."""
    digests, body = {short_digest(body)}, Body(body)
    while body.text.startswith(b" "):  # each move back adds one
        body = Body.of(body.date, body.text[1:])
        digests.add(short_digest(body))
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


def body_without_text(date: bytes, why: str, digest: bytes) -> Body:
    """What stands in the log for a note that is "redacted" or "lost"."""
    return Body.of(date, f"[{why} {digest.hex()}]".encode())


def why_without_text(body: bytes) -> str | None:
    match = body.endswith(b"]") and _WITHOUT_TEXT.fullmatch(body)
    return match[1].decode() if match else None


def split_keys(joined: bytes) -> list[bytes]:
    return [joined[at : at + KEY_BYTES] for at in range(0, len(joined), KEY_BYTES)]
