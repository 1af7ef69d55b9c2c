"""Erases a note's text for good: the one exception to append-only."""

from typing import NamedTuple

from optmemd.core.blocks import blocks_over
from optmemd.core.errors import MemoError, explained
from optmemd.memory.change import changing
from optmemd.memory.correcting import require_readable
from optmemd.memory.identity import digest_at, published_digest
from optmemd.memory.memory import Memory


class Plan(NamedTuple):
    """Made without the lock, since it reads the whole log and the user may be asked."""

    note_id: int
    digest: bytes
    text: str
    copies: list[int]  # every note with this text, on any date
    notes_searched: int
    log_epoch: str


class Outcome(NamedTuple):
    ids: list[int]
    unfinished: MemoError | None  # why the text is hidden, and not yet gone from every file


def plan(memory: Memory, note_id: int) -> Plan:
    log, epoch = memory.log, memory.refresh_between_writes().log
    require_readable(memory, note_id)
    note = log.note(note_id)
    text = note.text if note else ""
    copies = log.ids_with_text(text, 0, log.count)
    return Plan(note_id, digest_at(log, note_id), text, copies, log.count, epoch)


def redact(memory: Memory, plan: Plan) -> Outcome:
    """A note that is redacted already is erased again."""
    with changing(memory) as change, memory.store.at_work():
        log = memory.log
        if digest_at(log, plan.note_id) != plan.digest:
            raise MemoError(f"The log was replaced meanwhile, and #{plan.note_id} is another note.")
        if memory.store.epochs().log == plan.log_epoch:
            copies = plan.copies + log.ids_with_text(plan.text, plan.notes_searched, log.count)
        else:
            copies = sorted({plan.note_id, *log.ids_with_text(plan.text, 0, log.count)})
        for note_id in copies:
            digest = published_digest(log, memory.state, note_id)
            change.redact(note_id, digest, _clock(memory, note_id))
    problem = change.erasure_problem
    return Outcome(copies, explained(problem, memory.path) if problem else None)


def _clock(memory: Memory, note_id: int) -> int:
    """Summaries that were synced since the last redaction give way only to a new mark."""
    earlier = memory.corrections.redacted.get(note_id)
    if not earlier:
        return 0
    blocks = blocks_over(memory.corrections.with_predecessors([note_id]), memory.state.meta.keyed)
    any_synced = any(v.text for block in blocks for v in memory.state.versions.of(block))
    return earlier.clock + 1 if any_synced else earlier.clock
