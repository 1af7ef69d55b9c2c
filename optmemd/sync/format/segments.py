"""Segments: the immutable files in which a machine publishes what it holds."""

import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import msgpack

from optmemd.core.details import Details, origin_from_columns, parsed_details
from optmemd.core.keys import KEY_BYTES, NoteKey, digest_of, hashed, split_keys
from optmemd.core.marks import KINDS, Mark, stored_mark
from optmemd.core.records import Body, is_valid_body, is_valid_summary
from optmemd.core.versions import Version

SEGMENT_FORMAT = 2
ENVELOPE_FORMAT = 1  # of listings and bulletins, whose JSON has a version of its own
MAX_SEGMENT_BYTES = 16 << 20
MAX_ITEMS = 16_384
MAX_FIELDS_PUBLISHED = 8 * MAX_ITEMS  # of all details in a segment
MACHINE_ID = re.compile("[0-9a-f]{16}")

_MAGIC = b"OPTMEMSG"
_PLAIN, _ENCRYPTED = b"P", b"E"
_PREFIX_BYTES = len(_MAGIC) + 2
_MAX_NAME_CHARS = 64
_NOTE_KEY_BYTES = KEY_BYTES + 4
_VERSION_TYPES = (bytes, str, bytes, bytes, str), (bytes, type(None), bytes, bytes, str)


class BadSegment(Exception):
    """Says what is wrong, and never repeats the content."""


class Position(NamedTuple):
    """How far into each of a machine's four streams."""

    notes: int = 0
    marks: int = 0
    versions: int = 0
    details: int = 0  # updates of them. A note itself comes with those that it has

    def reaches(self, other: "Position") -> bool:
        return all(ours >= theirs for ours, theirs in zip(self, other, strict=True))

    def furthest(self, other: "Position") -> "Position":
        return Position(*map(max, self, other))


class Header(NamedTuple):
    machine: str
    name: str
    time: int
    start: Position
    end: Position
    redactions: bytes  # ids of those that the machine knew, joined
    format: int = SEGMENT_FORMAT

    @property
    def items(self) -> int:
        return sum(self.end) - sum(self.start)

    def predates(self, redactions: set[bytes]) -> bool:
        return not redactions <= set(split_keys(self.redactions))


class Content(NamedTuple):
    notes: list[tuple[Body, int]]  # body, and how many like it precede it
    marks: list[Mark]
    versions: list[Version]
    details: Sequence[tuple[NoteKey, Details]] = ()


class Codec:
    """Seals and opens the segments of one memory."""

    def __init__(self, memory: str, key: bytes | None = None) -> None:
        self._memory = memory
        self._naming_key = derived_key(key, b"names") if key else b""
        self._box = None
        if key:
            from nacl.secret import Aead

            self._box = Aead(derived_key(key, b"segments"))

    def seal(self, header: Header, content: Content) -> tuple[str, bytes]:
        """The segment's id and its bytes."""
        payload = msgpack.packb([self._memory, *header[:-1], msgpack.packb(content)])
        data = self.wrap(payload, SEGMENT_FORMAT)
        return self._id_of(data, payload), data

    def open(self, data: bytes) -> tuple[str, Header, bytes]:
        """The id, the header, and the content for `parse_content`."""
        payload = self.unwrap(data)
        fields = _unpacked(payload)
        _require(_has_types(fields, str, str, str, int, list, list, bytes, bytes))
        memory, machine, name, time, start, end, redactions, content = fields
        if memory != self._memory:
            raise BadSegment("it belongs to another memory")
        version = data[len(_MAGIC)]
        streams = [int] * (3 if version == 1 else 4)
        _require(_has_types(start, *streams) and _has_types(end, *streams))
        _require(all(0 <= low <= high < 1 << 40 for low, high in zip(start, end, strict=True)))
        _require(bool(MACHINE_ID.fullmatch(machine)) and 0 <= time < 1 << 36)
        _require(len(name) <= _MAX_NAME_CHARS and len(redactions) % KEY_BYTES == 0)
        header = Header(machine, name, time, Position(*start), Position(*end), redactions, version)
        return self._id_of(data, payload), header, content

    def disguised(self, name: str) -> str:
        """For a file's name. With a key, nobody else can tell what it stands for."""
        return self._checksum(f"name {self._memory} {name}".encode())[:8].hex()

    def wrap(self, payload: bytes, version: int = ENVELOPE_FORMAT) -> bytes:
        prefix = _MAGIC + bytes([version]) + (_ENCRYPTED if self._box else _PLAIN)
        if self._box:
            return prefix + self._box.encrypt(payload, prefix)
        return prefix + self._plain_id(prefix, payload) + payload

    def unwrap(self, data: bytes, limit: int = MAX_SEGMENT_BYTES) -> bytes:
        prefix, sealed = data[:_PREFIX_BYTES], data[_PREFIX_BYTES:]
        if len(data) > limit:
            raise BadSegment(f"it is over {limit >> 20} MiB")
        if len(prefix) < _PREFIX_BYTES or not prefix.startswith(_MAGIC):
            raise BadSegment("it is not a segment")
        if prefix[-2] > SEGMENT_FORMAT:
            raise BadSegment("it has a newer format; upgrade optmemd on this machine")
        _require(prefix[-2] > 0)
        if prefix[-1:] != (_ENCRYPTED if self._box else _PLAIN):
            raise BadSegment("it is not encrypted" if self._box else "it is encrypted")
        if not self._box:
            if self._plain_id(prefix, sealed[KEY_BYTES:]) != sealed[:KEY_BYTES]:
                raise BadSegment("it is cut short or altered")
            return sealed[KEY_BYTES:]
        from nacl.exceptions import CryptoError

        try:
            return self._box.decrypt(sealed, prefix)
        except (CryptoError, ValueError):
            raise BadSegment("it is cut short, altered, or under another key") from None

    def _id_of(self, data: bytes, payload: bytes) -> str:
        """A plain segment starts with it."""
        if self._box:
            return self._checksum(payload).hex()
        return data[_PREFIX_BYTES : _PREFIX_BYTES + KEY_BYTES].hex()

    def _plain_id(self, prefix: bytes, payload: bytes) -> bytes:
        """From format 2 on, it covers the format's number too."""
        return self._checksum(payload if prefix[-2] == 1 else prefix + payload)

    def _checksum(self, payload: bytes) -> bytes:
        return blake2b(payload, digest_size=KEY_BYTES, key=self._naming_key).digest()


def derived_key(key: bytes, purpose: bytes) -> bytes:
    return blake2b(key=key, digest_size=32, person=purpose).digest()


def parse_content(packed: bytes, version: int = SEGMENT_FORMAT) -> Content:
    fields = _unpacked(packed)
    _require(_has_types(fields, *[list] * (3 if version == 1 else 4)))
    notes, marks, versions, *details = fields
    _require(len(notes) + len(marks) + len(versions) <= MAX_ITEMS)
    content = Content([*map(_note, notes)], [*map(_mark, marks)], [*map(_version, versions)])
    if version == 1:
        return _from_format_1(content)
    return content._replace(details=tuple(map(_details, *details)))


def _from_format_1(content: Content) -> Content:
    """It has origins and some marks in a supplement: a version of a block that never forms."""
    block, marks, details = hashed(b"supplement", b"1"), list(content.marks), []
    for supplement in (version for version in content.versions if version.block == block):
        fields = _unpacked(supplement.saw.rstrip(b"\0").removesuffix(b"\x80"))
        _require(type(fields) is list and _has_types(fields[:2], list, list))
        marks += map(_mark, fields[0])
        for origin in fields[1]:
            _require(_has_types(origin, int, str, str, str, str))
            _require(0 <= origin[0] < len(content.notes))
            body, nth = content.notes[origin[0]]
            details.append((NoteKey(digest_of(body), nth), origin_from_columns(*origin[1:])))
    versions = [version for version in content.versions if version.block != block]
    return Content(content.notes, marks, versions, details)


def _details(fields: Any) -> tuple[NoteKey, Details]:
    _require(_has_types(fields, list, list) and _has_types(fields[0], bytes, int))
    key = NoteKey(*fields[0])
    _require(len(key.digest) == KEY_BYTES and 0 <= key.nth < 1 << 32)
    try:
        return key, parsed_details(fields[1])
    except (ValueError, TypeError):
        raise BadSegment("it is malformed") from None


def _mark(fields: Any) -> Mark:
    """Of a kind that a later release has added, only the name is read."""
    _require(type(fields) is list and _has_types(fields[:1], str))
    if fields[0] not in KINDS:
        return Mark(fields[0], b"")
    _require(_has_types(fields, str, bytes, bytes, int))
    mark = stored_mark(*fields)
    _require(0 <= mark.clock < 1 << 48 and mark.subject != mark.successor)
    _require(len(mark.subject) == _NOTE_KEY_BYTES)
    _require(len(mark.successor) == (_NOTE_KEY_BYTES if mark.kind in ("amend", "dismiss") else 0))
    return mark


def _version(fields: Any) -> Version:
    _require(type(fields) is list and tuple(map(type, fields)) in _VERSION_TYPES)
    block, text, replaces, saw, author = fields
    _require(
        len(block) == KEY_BYTES
        and len(author) <= _MAX_NAME_CHARS
        and len(replaces) % KEY_BYTES == len(saw) % KEY_BYTES == 0
        and (text is None or is_valid_summary(text))
    )
    return Version(block, text, replaces, saw, author)


def _note(fields: Any) -> tuple[Body, int]:
    _require(type(fields) is list and len(fields) == 2)
    body, nth = fields
    _require(
        type(body) is bytes and type(nth) is int and is_valid_body(body) and 0 <= nth < 1 << 32
    )
    return Body(body), nth


def _unpacked(data: bytes) -> Any:
    budget = MAX_ITEMS * 16 + MAX_FIELDS_PUBLISHED * 5

    def count(items: list[Any]) -> list[Any]:  # one byte of input can cost fifty of memory
        nonlocal budget
        budget -= len(items) + 1
        _require(budget > 0)
        return items

    try:
        return msgpack.unpackb(data, max_array_len=MAX_ITEMS, max_map_len=0, list_hook=count)
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException):
        raise BadSegment("it is malformed") from None


def _has_types(fields: Any, *types: type) -> bool:
    return type(fields) is list and tuple(map(type, fields)) == types


def _require(condition: bool) -> None:
    if not condition:
        raise BadSegment("it is malformed")
