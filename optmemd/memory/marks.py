"""The marks in a store's state. Changes happen under the lock, inside a transaction."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from optmemd.core.blocks import Block
from optmemd.core.keys import KEY_BYTES, NoteKey, body_of, digest_of, why_without_text
from optmemd.core.marks import Corrections, Mark, Placed
from optmemd.core.records import NOTE_WIDTH
from optmemd.core.versions import Version
from optmemd.memory.leases import open_leases

if TYPE_CHECKING:
    from optmemd.store.store import Store


def load_corrections(store: Store) -> Corrections:
    """A mark counts only while the log still has its note at that id."""

    def holds(note_id: int | None, key: bytes) -> bool:
        return note_id is not None and digest_at(store, note_id) == key[:KEY_BYTES]

    placed = [
        Placed(Mark(kind, subject, successor, clock), at, successor_at)
        for kind, subject, successor, clock, at, successor_at in store.state.rows(
            "SELECT kind, subject, successor, clock, subject_id, successor_id FROM marks"
        )
        if holds(at, subject) and (not successor or holds(successor_at, successor))
    ]
    redacted = {
        at: mark
        for at, mark, key, erased in store.state.rows(
            "SELECT redacted.id, mark, subject, erased FROM redacted JOIN marks ON marks.id = mark"
        )
        if holds(at, key) or not erased and published_digest(store, at) == key[:KEY_BYTES]
    }
    corrections = Corrections(placed, redacted)
    corrections.unerased = [
        at
        for at in redacted
        if why_without_text(body_of(store.log.file.read(at), at)) != "redacted"
    ]
    return corrections


def published_digest(store: Store, note_id: int) -> bytes:
    """What other machines know the note by, even if its record has changed since."""
    shortened_to = store.state.get("shortened_to")
    remembered = store.state.value("SELECT digest FROM note_keys WHERE id = ?", note_id)
    is_same_note = shortened_to is None or note_id < shortened_to
    return bytes(remembered) if remembered and is_same_note else digest_at(store, note_id)


def redacted_digests(store: Store) -> set[bytes]:
    rows = store.state.rows("SELECT subject FROM marks WHERE kind = 'redact'")
    return {subject[:KEY_BYTES] for (subject,) in rows}


def digest_at(store: Store, note_id: int) -> bytes:
    return digest_of(body_of(store.log.file.read(note_id), note_id))


def ids_containing(store: Store, needle: bytes, end: int) -> Iterable[int]:
    for first, records in store.log.file.chunks(0, end):
        at = records.find(needle)
        while at >= 0:
            yield first + at // NOTE_WIDTH
            at = records.find(needle, (at // NOTE_WIDTH + 1) * NOTE_WIDTH)


def key_of(store: Store, note_id: int) -> bytes:
    body = body_of(store.log.file.read(note_id), note_id)
    digest = digest_of(body)
    nth = store.state.value(
        "SELECT nth FROM note_keys WHERE id = ? AND digest = ?", note_id, digest
    )
    if nth is None:
        alike = ids_containing(store, body[:10] if why_without_text(body) else body, note_id)
        nth = sum(digest_at(store, other) == digest for other in alike)
    return NoteKey(digest, nth).packed()


def add_mark(store: Store, mark: Mark, subject: int | None, successor: int | None = None) -> bool:
    """True if that changes anything. The ids are None where the notes have yet to arrive."""
    changed = store.state.execute(
        "UPDATE marks SET subject_id = ?1, successor_id = ?2 WHERE id = ?3 AND ?1 IS NOT NULL "
        "AND (subject_id IS NOT ?1 OR successor_id IS NOT ?2)",
        *(subject, successor, mark.id),
    )
    if not store.state.value("SELECT 1 FROM marks WHERE id = ?", mark.id):
        changed = store.state.execute(
            "INSERT INTO marks (id, kind, subject, successor, clock, subject_id, successor_id) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(mark.id, *mark, subject, successor),
        )
    store.forget_corrections()
    return changed > 0


def mark_note(store: Store, kind: str, note_id: int, successor: int | None = None) -> None:
    """Any mark but a redaction. The caller settles the summaries after the commit."""
    is_correction = kind in ("amend", "retract")
    clock = 0 if is_correction else (store.state.value("SELECT max(clock) FROM marks") or 0) + 1
    successor_key = b"" if successor is None else key_of(store, successor)
    mark = Mark(kind, key_of(store, note_id), successor_key, clock)
    if add_mark(store, mark, note_id, successor) and is_correction:
        invalidate(store, [note_id])


def redact_notes(store: Store, digests: dict[int, bytes]) -> set[Block]:
    """Commits to erasing these notes; `Store.finish_changes` then does so."""
    for note_id, digest in digests.items():
        mark = Mark("redact", NoteKey(digest, 0).packed())
        add_mark(store, mark, None)
        store.state.execute("REPLACE INTO redacted VALUES (?, ?, 0)", note_id, mark.id)
    store.forget_corrections()
    return invalidate(store, digests)


def invalidate(store: Store, note_ids: Iterable[int]) -> set[Block]:
    """Drops every summary that carries these notes' text. Gives the blocks."""
    corrections, state, note_ids = store.corrections, store.state, list(note_ids)
    blocks = _blocks_over(store, note_ids)
    later = {n for note_id in note_ids for n in corrections.descendants(note_id)}
    hiding = _blocks_over(store, secrets := later & corrections.redacted.keys())
    store.summaries.stage(dict.fromkeys(blocks))
    with open_leases(store.path) as leases:
        # Someone may be writing these from the old text. With a secret, assume so.
        # A named session's answer stays stale even once another has been offered the block.
        stale = [(block, "") for block in hiding | (blocks & leases.keys())]
        stale += [
            (b, holder) for b in blocks & leases.keys() for holder in leases[b].holders.split(",")
        ]
        leases.release(blocks)
    rows = ((block.size, block.slot, holder) for block, holder in stale)
    state.execute_many("INSERT OR IGNORE INTO stale VALUES (?, ?, ?)", rows)
    slots = [(block.size, block.slot) for block in blocks]
    state.execute_many("DELETE FROM conflicts WHERE size = ? AND slot = ?", slots)
    if secrets:
        _erase_versions(store, hiding)
    return blocks


def events_by_block(store: Store, only_redactions: bool = False) -> dict[Block, set[bytes]]:
    corrections, events = store.corrections, dict[Block, set[bytes]]()
    redactions = set(corrections.redacted.values())
    for note_id, marks in corrections.events().items():
        for block in Block(1, note_id).ancestors(store.log.count):
            events.setdefault(block, set()).update(marks & redactions if only_redactions else marks)
    return events


def _blocks_over(store: Store, note_ids: Iterable[int]) -> set[Block]:
    carriers = {carrier for note_id in note_ids for carrier in store.corrections.carriers(note_id)}
    return {block for n in carriers for block in Block(1, n).ancestors(store.log.count)}


def _erase_versions(store: Store, blocks: set[Block]) -> None:
    state, redactions = store.state, events_by_block(store, only_redactions=True)
    for block in blocks:
        for seq, *fields in state.rows(
            "SELECT seq, block, text, replaces, saw, author FROM versions WHERE text IS NOT NULL "
            "AND block = (SELECT key FROM block_keys WHERE size = ? AND slot = ?)",
            *(block.size, block.slot),
        ):
            if Version(*fields).missed(redactions[block]):
                state.execute("DELETE FROM versions WHERE seq = ?", seq)
    state.set("erasures", (state.get("erasures") or 0) + 1)
    state.set("erasing", 1)
