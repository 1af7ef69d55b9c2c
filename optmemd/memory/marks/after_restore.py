"""A log that was restored from an older copy can get its notes back: by sync, an import or
another restore. They may then have other ids, and what was withdrawn must stay so.
"""

from collections.abc import Sequence, Set

from optmemd.core.keys import body_without_text, digest_of, unpacked_key
from optmemd.core.marks import CORRECTIONS
from optmemd.core.records import Body
from optmemd.memory.identity import has_note
from optmemd.state.state import State
from optmemd.store.erased import Erased
from optmemd.store.log import Log
from optmemd.store.markfile import MarkRecord
from optmemd.store.store import Store


def as_they_were_left(
    store: Store,
    state: State,
    erased: Set[bytes],
    erased_in_store: Erased,
    bodies: Sequence[Body],
    first_id: int,
) -> tuple[list[Body], list[MarkRecord]]:
    """The bodies without any redacted text, and the corrections that they need at their new ids."""
    lost = _corrections_of_lost_notes(store.log, state, store.marks.read())
    if not erased and not lost and not any(erased_in_store):
        return list(bodies), []
    clean, marks = [], []
    ids: dict[bytes, int] = {}
    for note_id, body in enumerate(bodies, first_id):
        digest = digest_of(body)
        ids.setdefault(digest, note_id)
        if digest in erased or erased_in_store.holds(body):
            body = body_without_text(body.date, "redacted", digest)
            marks.append(MarkRecord("redact", note_id, digest))
        clean.append(body)
    for record in lost:
        if (subject := ids.get(record.subject_digest)) is not None:
            successor = ids.get(record.successor_digest)
            marks.append(record._replace(subject=subject, successor=successor))
    return clean, list(dict.fromkeys(marks))


def moved_marks(log: Log, state: State, records: Sequence[MarkRecord]) -> list[MarkRecord]:
    """New records for notes that now have other ids than their marks say. It may read the log."""
    lost = _corrections_of_lost_notes(log, state, records)
    if not lost:
        return []
    wanted = {digest for each in lost for digest in (each.subject_digest, each.successor_digest)}
    ids: dict[bytes, list[int]] = {}
    for note_id, body in log.bodies():
        if (digest := digest_of(body)) in wanted:
            ids.setdefault(digest, []).append(note_id)
    moved = []
    for record in lost:
        copies = ids.get(record.subject_digest, [])
        if record.kind != "redact":  # an earlier copy may be a twin that was meant to stay
            copies = [note_id for note_id in copies if note_id > record.subject][:1]
        successor = max(ids.get(record.successor_digest, ()), default=None)
        moved += [record._replace(subject=note_id, successor=successor) for note_id in copies]
    return list(dict.fromkeys(moved))


def _corrections_of_lost_notes(
    log: Log, state: State, records: Sequence[MarkRecord]
) -> list[MarkRecord]:
    kinds = (*CORRECTIONS, "expire")
    records = [each for each in records if each.kind in kinds and not each.is_tentative]
    here = {
        (r.kind, r.subject_digest) for r in records if has_note(log, r.subject, r.subject_digest)
    }
    lost = [record for record in records if (record.kind, record.subject_digest) not in here]
    if not lost:
        return []
    # Only sync can tell which of several identical notes is meant.
    waiting = (unpacked_key(mark.subject) for mark in state.marks.waiting())
    ambiguous = {key.digest for key in waiting if key.nth}
    return [each for each in lost if each.kind == "redact" or each.subject_digest not in ambiguous]
