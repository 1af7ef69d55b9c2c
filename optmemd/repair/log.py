"""Writes LOG.txt again from whatever can be read in it, and from the sync folder."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from os.path import commonprefix
from typing import NamedTuple

from optmemd.core.keys import body_without_text, digest_of, why_without_text
from optmemd.core.records import NOTE_WIDTH, Body, encode_note
from optmemd.memory.memory import Memory
from optmemd.repair.pieces import Piece, pieces_in, placed, trusted_runs
from optmemd.store.recordfile import RECORDS_PER_READ

_LONGEST_LINE = 1 << 22
_DAMAGED_BYTES = 1
_DAMAGED = b"[damaged]"
_UNKNOWN_DATE = b"1970-01-01"

Rescue = Callable[[set[bytes]], dict[bytes, Body]]  # from digests to the bodies that have them


class Outcome(NamedTuple):
    restored: list[int]  # from the sync folder
    doubtful: list[int]  # readable, but bytes of the record were lost or added
    unrecovered: list[int]  # marked in the log
    appended: list[int]  # readable, but another note has their id


class _Slot(NamedTuple):
    """What is known of one id."""

    note_id: int
    piece: Piece | None  # what the file has for it
    digest: bytes | None  # what sync remembers of it

    @property
    def is_not_as_synced(self) -> bool:
        if not self.digest:
            return False
        if not self.piece:
            return True
        body = self.piece.body()
        return digest_of(body) != self.digest or why_without_text(body) == "lost"


def rebuild_log(memory: Memory, rescue: Rescue) -> Outcome:
    """Under the lock, after a backup."""
    rebuilder = _Rebuilder(memory, rescue)
    records = rebuilder.records()
    batches = iter(lambda: b"".join(islice(records, RECORDS_PER_READ)), b"")
    memory.disk.publish(memory.log.file.path, batches)
    return rebuilder.outcome


class _Rebuilder:
    """Reads the file several times, so that it never holds the whole log."""

    def __init__(self, memory: Memory, rescue: Rescue) -> None:
        self.outcome = Outcome([], [], [], [])
        self._memory = memory
        self._erased = memory.marks.known.erased_digests
        self._runs = trusted_runs(self._pieces())
        self._is_padded = any(map(_has_full_width, islice(self._pieces(), 100)))
        self._displaced: list[Body] = []  # notes that had taken a synced note's place
        wanted = {slot.digest for slot in self._slots() if slot.digest and slot.is_not_as_synced}
        self._rescued = rescue(wanted) if wanted else {}

    def records(self) -> Iterator[bytes]:
        next_id, date = 0, _UNKNOWN_DATE
        for slot in self._slots():
            body = self._without_secret(self._body_for(slot, date))
            yield encode_note(next_id, body)
            next_id, date = next_id + 1, body.date
        for body in chain(self._displaced, self._notes_without_an_id()):
            if digest_of(body) not in self._erased:
                self.outcome.appended.append(next_id)
                yield encode_note(next_id, body)
                next_id += 1

    def _body_for(self, slot: _Slot, previous_date: bytes) -> Body:
        note_id, piece, digest = slot
        body = piece.body() if piece else Body.of(previous_date, _DAMAGED)
        if digest and slot.is_not_as_synced:
            return self._as_synced(slot, body, digest)
        if not digest and body.date == _UNKNOWN_DATE and _is_marked_damaged(body):
            body = Body.of(previous_date, body.text)
        was_marked_before = piece and bytes(body) in piece.raw
        if _is_marked_damaged(body) and not was_marked_before:
            self.outcome.unrecovered.append(note_id)
        elif piece and not digest and self._is_padded and not _has_full_width(piece):
            self.outcome.doubtful.append(note_id)
        return body

    def _as_synced(self, slot: _Slot, found: Body, digest: bytes) -> Body:
        if digest in self._rescued:
            self.outcome.restored.append(slot.note_id)
            body = self._rescued[digest]
        else:
            self.outcome.unrecovered.append(slot.note_id)
            body = body_without_text(found.date, "lost", digest)
        is_intact = slot.piece and (_has_full_width(slot.piece) or not self._is_padded)
        has_text = not _is_marked_damaged(found) and not why_without_text(found)
        if is_intact and has_text and digest not in self._erased and _differ(found, body):
            self._displaced.append(found)
        return body

    def _without_secret(self, body: Body) -> Body:
        if self._erased and (digest := digest_of(body)) in self._erased:
            return body_without_text(body.date, "redacted", digest)
        return body

    def _slots(self) -> Iterator[_Slot]:
        digests, next_id = self._remembered_digests(), 0
        for note_id, piece in placed(self._pieces(), self._runs):
            if note_id is not None:
                yield _Slot(note_id, piece, next(digests, None))
                next_id = note_id + 1
        if self._memory.log.fault:  # it lost bytes, so it may have lost its end too
            for note_id, digest in enumerate(digests, next_id):
                yield _Slot(note_id, None, digest)

    def _notes_without_an_id(self) -> list[Body]:
        """Those whose id another note has, unless they only repeat a record."""
        bodies: dict[Body, None] = {}
        for note_id, piece in placed(self._pieces(), self._runs):
            if piece and note_id is None:
                bodies[piece.body()] = None
        if not bodies:
            return []
        for note_id, piece in placed(self._pieces(), self._runs):
            if piece and note_id is not None:
                bodies.pop(piece.body(), None)
        return list(bodies)

    def _pieces(self) -> Iterator[Piece]:
        with open(self._memory.log.file.path, "rb") as file:
            yield from pieces_in(iter(lambda: file.readline(_LONGEST_LINE), b""))

    def _remembered_digests(self) -> Iterator[bytes]:
        state = self._memory.state
        end = state.meta.keyed if state.meta.shortened_to is None else state.meta.shortened_to
        for start in range(0, end, RECORDS_PER_READ):
            for key in state.keys.of_notes(start, min(start + RECORDS_PER_READ, end)):
                yield key.digest


def _has_full_width(piece: Piece) -> bool:
    return len(piece.raw) == NOTE_WIDTH - 1


def _is_marked_damaged(body: Body) -> bool:
    return body.text.startswith(_DAMAGED)


def _differ(ours: bytes, published: bytes) -> bool:
    """More than damage would explain: then ours is a note in its own right."""
    same_start = len(commonprefix([ours, published]))
    same_end = len(commonprefix([ours[same_start:][::-1], published[same_start:][::-1]]))
    return len(ours) - same_start - same_end > _DAMAGED_BYTES
