"""Gives marks their effect in STATE.db. Only a change uses this."""

from collections.abc import Collection, Sequence

from optmemd.core.blocks import Block, blocks_over, level_sizes
from optmemd.core.keys import NoteKey, unpacked_key
from optmemd.core.marks import CORRECTIONS, Mark, Placed
from optmemd.memory.identity import digest_at, likely_key
from optmemd.memory.marks.reconcile import (
    dismissal_in,
    every_record,
    reconciled,
    record_of,
    record_of_dismissal,
)
from optmemd.memory.memory import Memory
from optmemd.memory.redaction import erasure
from optmemd.memory.summaries import outdated
from optmemd.memory.summaries import writer as summary_writer
from optmemd.memory.summaries.reader import checksum
from optmemd.store.markfile import MarkRecord


def record(memory: Memory, records: Sequence[MarkRecord], all_hold: bool) -> list[Block]:
    """Records marks that are in MARKS.txt.

    Drops the summaries that they outdate, and gives those.
    """
    corrected = [each.subject for each in records if each.kind in CORRECTIONS]
    shown = outdated.before_correction(memory, _outdated_by(memory, corrected))
    for each in records:
        if each.kind == "dismiss":
            memory.state.marks.add([dismissal_in(each)])
        else:
            memory.state.marks.place(Placed(_keyed(memory, each), each.subject, each.successor))
    memory.marks.set_checked(all_hold)
    dropped = _outdated_by(memory, corrected)
    _drop(memory, dropped)
    outdated.keep(memory, shown, corrected)
    corrections = memory.corrections
    secrets = [n for n in corrections.with_successors(corrected) if n in corrections.redacted]
    if secrets:
        erasure.begin(memory, secrets)
    return dropped


def follow_the_date(memory: Memory) -> None:
    """Drops the summaries over notes that have expired, or stand again by a corrected clock."""
    corrections, turned = memory.corrections, memory.marks.known.turned
    blocks = _outdated_by(memory, turned)
    shown = outdated.before_correction(memory, blocks)
    memory.state.meta.expired = " ".join(map(str, sorted(corrections.expired)))
    memory.state.meta.expiry_day = corrections.today
    memory.marks.reload()
    _drop(memory, blocks)
    memory.state.outdated.discard(blocks)
    if turned <= corrections.expired:
        outdated.keep(memory, shown, turned)


def check(memory: Memory) -> None:
    """After a crash, a restore or another program's write, makes the store's files agree again."""
    store, state = memory.store, memory.state
    store.marks.restore_padding()
    in_state = state.marks.placed()
    records = every_record(store, state, in_state)
    found = reconciled(memory.log, state, in_state, records)
    # Also those whose notes the log lacks, since it may get them back.
    dismissals = map(record_of_dismissal, state.marks.dismissals())
    store.marks.append_missing([*map(record_of, in_state), *dismissals, *records])
    redactions = [_keyed(memory, each) for each in records if each.kind == "redact"]
    if unknown := [mark for mark in redactions if not state.marks.knows(mark)]:
        state.marks.add(unknown)
        erasure.begin(memory, [])
    record(memory, found.unrecorded, found.all_hold)
    _drop(memory, _quoting_lost_successors(memory, in_state))
    untrusted = untrusted_blocks(memory)
    _drop(memory, untrusted)
    secret_is_back = any(map(memory.corrections.may_quote_redacted, untrusted))
    if secret_is_back or outdated.over_secrets(memory) or erasure.unerased_notes(memory):
        erasure.begin(memory, [])


def migrate(memory: Memory) -> None:
    """Brings STATE.db up to date. From revision 1, it vouches for the summaries that stand."""
    texts = {}
    if memory.summaries.predate_vouching:
        blocks = blocks_over(memory.corrections.corrected, memory.log.count)
        texts = {block: text for block in blocks if (text := memory.summaries.get(block))}
    memory.state.migrate()
    memory.state.summaries.vouch({block: checksum(text) for block, text in texts.items()})
    memory.summaries.read_levels()


def _keyed(memory: Memory, record: MarkRecord) -> Mark:
    state = memory.state
    if record.kind == "redact":  # it names every copy
        return Mark("redact", NoteKey(record.subject_digest, 0).packed(), b"", record.clock)
    subject = likely_key(state, record.subject, record.subject_digest).packed()
    successor = b""
    if record.successor is not None:
        successor = likely_key(state, record.successor, record.successor_digest).packed()
    elif record.successor_digest:
        nth = state.keys.copies(record.successor_digest)  # the next to arrive
        successor = NoteKey(record.successor_digest, nth).packed()
    mark = Mark(record.kind, subject, successor, record.clock)
    while _is_on_another_copy(memory, mark, record):
        digest, nth = unpacked_key(mark.subject)
        mark = mark._replace(subject=NoteKey(digest, nth + 1).packed())
    return mark


def _is_on_another_copy(memory: Memory, mark: Mark, record: MarkRecord) -> bool:
    """Whether the mark is taken by a twin: identical notes have the same likely key."""
    other = memory.state.marks.subject_of(mark)
    if other is None or other == record.subject:
        return False
    return digest_at(memory.log, other) == record.subject_digest


def _outdated_by(memory: Memory, corrected: Collection[int]) -> list[Block]:
    """The blocks over these notes, and those whose summary repeats them for an earlier note."""
    count, tables = memory.log.count, memory.state.summaries
    blocks = set(blocks_over(corrected, count))
    slots = set(memory.corrections.with_predecessors(corrected)).difference(corrected)
    # An earlier note is corrected already, so all that counts over it is vouched for.
    for size in level_sizes(count) if slots else ():
        slots = {slot // 2 for slot in slots}
        vouched = tables.vouched_slots(size, min(slots), max(slots) + 1)
        blocks.update(Block.at(size, slot) for slot in slots & vouched)
    return sorted(block for block in blocks if block.end <= count)


def _quoting_lost_successors(memory: Memory, in_state: Sequence[Placed]) -> list[Block]:
    successors = memory.corrections.successors
    bereft = [
        subject
        for _, subject, successor in in_state
        if successor is not None and subject in memory.corrections.retracted
        if successor not in successors.get(subject, ())
    ]
    return [block for block in _outdated_by(memory, bereft) if memory.summaries.get(block)]


def untrusted_blocks(memory: Memory) -> list[Block]:
    """Blocks over corrected notes for which the store holds something that does not count."""
    summaries, untrusted = memory.summaries, []
    for block in blocks_over(memory.corrections.corrected, memory.log.count):
        if summaries.get(block):
            continue
        if block.slot >= memory.tree.length(block.size):
            if summaries.stored(block):
                untrusted.append(block)
        elif not (summaries.is_due(block) and memory.tree.has_placeholder(block.size, block.slot)):
            untrusted.append(block)
    return untrusted


def _drop(memory: Memory, blocks: Collection[Block]) -> None:
    summary_writer.drop(memory, blocks)
    if memory.state.meta.machine:
        memory.state.versions.set_conflicts(dict.fromkeys(blocks, False))
