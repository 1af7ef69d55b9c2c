"""Writes LOG.txt again from whatever can be read in it, and from the sync folder."""

from collections.abc import Callable, Iterator
from itertools import chain, count, islice
from os.path import commonprefix
from typing import NamedTuple

from optmemd.core.keys import body_without_text, digest_of, why_without_text
from optmemd.core.records import NOTE_WIDTH, encode_note
from optmemd.memory.marks import redacted_digests
from optmemd.repair.pieces import Piece, Run, pieces_in, placed, trusted_runs
from optmemd.store.store import Store

_LONGEST_LINE = 1 << 22
_DAMAGED_BYTES = 1
_DAMAGED = b" [damaged]"

Rescue = Callable[[set[bytes]], dict[bytes, bytes]]


class Outcome(NamedTuple):
    restored: list[int]  # from the sync folder
    doubtful: list[int]  # readable, but bytes of the record were lost or added
    unrecovered: list[int]  # marked in the log
    appended: list[int]  # readable, but another note has their id


def rebuild_log(store: Store, rescue: Rescue) -> Outcome:
    """Under the lock, after a backup."""
    outcome, strays = Outcome([], [], [], []), list[bytes]()
    runs = trusted_runs(_pieces(store))
    is_padded = any(len(piece.raw) == NOTE_WIDTH - 1 for piece in islice(_pieces(store), 100))

    def slots() -> Iterator[tuple[int, Piece | None, bytes | None]]:
        """Each id, its piece, and the digest that sync remembers for it."""
        digests, note_id = _remembered_digests(store), -1
        for placed_id, piece in placed(_pieces(store), runs):
            if placed_id is not None:
                yield (note_id := placed_id), piece, next(digests, None)
        if store.log.fault:  # it lost bytes, so it may have lost its end too
            yield from ((at, None, digest) for at, digest in enumerate(digests, note_id + 1))

    def is_amiss(body: bytes | None, digest: bytes) -> bool:
        return body is None or digest_of(body) != digest or why_without_text(body) == "lost"

    wanted = {key for _, p, key in slots() if key and is_amiss(p.body() if p else None, key)}
    rescued, redacted = rescue(wanted) if wanted else {}, redacted_digests(store)

    def bodies() -> Iterator[bytes]:
        date = b"1970-01-01"
        for note_id, piece, digest in slots():
            body = piece.body() if piece else date + _DAMAGED
            if body.startswith(b"1970-01-01" + _DAMAGED) and not digest:
                body = date + body[10:]
            if digest and is_amiss(body, digest):
                good = rescued.get(digest) or body_without_text(body[:10], "lost", digest)
                is_text = body[10:20] != _DAMAGED and not why_without_text(body)
                is_text &= not is_padded or bool(piece and len(piece.raw) == NOTE_WIDTH - 1)
                if is_text and digest not in redacted and _differ(body, good):
                    strays.append(body)
                body = good
                (outcome.restored if digest in rescued else outcome.unrecovered).append(note_id)
            elif body[10:20] == _DAMAGED and (not piece or body not in piece.raw):
                outcome.unrecovered.append(note_id)
            elif not digest and piece and is_padded and len(piece.raw) != NOTE_WIDTH - 1:
                outcome.doubtful.append(note_id)
            if redacted and (own := digest_of(body)) in redacted:
                body = body_without_text(body[:10], "redacted", own)
            date = body[:10]
            yield body

    def records() -> Iterator[bytes]:
        ids = count()
        yield from (encode_note(next(ids), body) for body in bodies())
        for body in chain(strays, _homeless(store, runs)):
            if digest_of(body) not in redacted:
                outcome.appended.append(next(ids))
                yield encode_note(outcome.appended[-1], body)

    store.disk.publish(store.log.file.path, _batched(records()))
    return outcome


def _pieces(store: Store) -> Iterator[Piece]:
    with open(store.log.file.path, "rb") as file:
        yield from pieces_in(iter(lambda: file.readline(_LONGEST_LINE), b""))


def _homeless(store: Store, runs: list[Run]) -> list[bytes]:
    """Notes whose id another has, unless they only repeat a record."""
    bodies = dict.fromkeys(p.body() for at, p in placed(_pieces(store), runs) if p and at is None)
    for note_id, piece in placed(_pieces(store), runs) if bodies else ():
        if piece and note_id is not None:
            bodies.pop(piece.body(), None)
    return list(bodies)


def _remembered_digests(store: Store) -> Iterator[bytes]:
    state, start = store.state, 0
    shortened_to = state.get("shortened_to")
    end = state.get("keyed") or 0 if shortened_to is None else shortened_to
    query = "SELECT digest FROM note_keys WHERE id >= ? AND id < ? ORDER BY id LIMIT 4096"
    while rows := state.rows(query, start, end):
        yield from (digest for (digest,) in rows)
        start += len(rows)


def _differ(ours: bytes, published: bytes) -> bool:
    """More than damage would explain: then ours is a note in its own right."""
    same_start = len(commonprefix([ours, published]))
    same_end = len(commonprefix([ours[same_start:][::-1], published[same_start:][::-1]]))
    return len(ours) - same_start - same_end > _DAMAGED_BYTES


def _batched(records: Iterator[bytes]) -> Iterator[bytes]:
    while batch := b"".join(islice(records, 4096)):
        yield batch
