"""Works out which marks count, from STATE.db, MARKS.txt and the log. Any may be an older copy."""

from collections.abc import Sequence
from typing import NamedTuple

from optmemd.core.keys import KEY_BYTES, NoteKey
from optmemd.core.marks import Mark, Placed, dismissal_of
from optmemd.memory.identity import has_note, published_digest
from optmemd.memory.marks.after_restore import moved_marks
from optmemd.state.state import State
from optmemd.store.log import Log
from optmemd.store.markfile import MarkRecord
from optmemd.store.store import Store


class Reconciled(NamedTuple):
    placed: list[Placed]
    all_hold: bool  # each of STATE.db's counts as it stands
    unrecorded: list[MarkRecord]  # count, and are only in MARKS.txt


def record_of(placed: Placed) -> MarkRecord:
    mark, subject, successor = placed
    digests = mark.subject[:KEY_BYTES], mark.successor[:KEY_BYTES]
    return MarkRecord(mark.kind, subject, digests[0], successor, digests[1], mark.clock)


def record_of_dismissal(mark: Mark) -> MarkRecord:
    """The record of a dismissal, which names its notes by their digests alone."""
    one, other = mark.subject[:KEY_BYTES], mark.successor[:KEY_BYTES]
    return MarkRecord("dismiss", 0, one, None, other, mark.clock)


def dismissal_in(record: MarkRecord) -> Mark:
    return dismissal_of(record.subject_digest, record.successor_digest, record.clock)


def every_record(store: Store, state: State, in_state: Sequence[Placed]) -> list[MarkRecord]:
    """Those in MARKS.txt, and new ones for notes that have moved."""
    in_file = store.marks.read()
    return in_file + moved_marks(store.log, state, [*in_file, *map(record_of, in_state)])


def reconciled(
    log: Log, state: State, in_state: Sequence[Placed], in_file: Sequence[MarkRecord]
) -> Reconciled:
    """The marks that count: those whose note the log has at that id."""
    dismissals = [
        record
        for record in in_file
        if record.kind == "dismiss" and not state.marks.knows(dismissal_in(record))
    ]
    in_file = [record for record in in_file if record.kind != "dismiss"]
    being_erased = state.marks.unerased()
    recorded: dict[MarkRecord, Mark] = {}
    all_hold = True
    for placed in in_state:
        record = record_of(placed)
        holding = _as_it_holds(log, record)
        if not holding and record.kind == "redact" and record.subject in being_erased:
            was_edited = published_digest(log, state, record.subject) == record.subject_digest
            holding = record if was_edited else None
        if holding:
            recorded[holding] = placed.mark
        all_hold = all_hold and holding == record
    filed = dict.fromkeys(filter(None, (_as_it_holds(log, record) for record in in_file)))
    counting = _without_superseded([*(recorded | filed)])
    return Reconciled(
        placed=[
            Placed(recorded.get(record) or _mark_of(record), record.subject, record.successor)
            for record in counting
        ],
        all_hold=all_hold,
        unrecorded=[record for record in counting if record not in recorded] + dismissals,
    )


def _as_it_holds(log: Log, record: MarkRecord) -> MarkRecord | None:
    """The record as far as the log bears it out. A lost successor still withdraws its note."""
    if not has_note(log, record.subject, record.subject_digest):
        return None
    if record.successor is None or has_note(log, record.successor, record.successor_digest):
        return record._replace(is_tentative=False)
    return None if record.is_tentative else record._replace(successor=None)


def _without_superseded(records: list[MarkRecord]) -> list[MarkRecord]:
    """Leaves out a redaction that was repeated, and an amendment that also counts in whole."""
    in_whole = {r._replace(successor=None) for r in records if r.successor is not None}
    redactions = sorted((r for r in records if r.kind == "redact"), key=lambda r: r.clock)
    latest = {record.subject: record for record in redactions}
    others = [r for r in records if r.kind != "redact" and r not in in_whole]
    return [*others, *latest.values()]


def _mark_of(record: MarkRecord) -> Mark:
    """The record as a mark, with keys that will do until a writer has put it in STATE.db."""
    subject = NoteKey(record.subject_digest, 0).packed()
    successor = record.successor_digest and NoteKey(record.successor_digest, 0).packed()
    return Mark(record.kind, subject, successor, record.clock)
