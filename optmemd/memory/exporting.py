"""A whole memory as the entries of an export."""

from collections.abc import Iterator, Sequence

from optmemd.core.archive import VERSION, Archive, ArchivedMark, Entry
from optmemd.core.blocks import Block, level_sizes
from optmemd.core.keys import KEY_BYTES, body_of, body_without_text
from optmemd.core.marks import Corrections
from optmemd.core.progress import Advance
from optmemd.memory.memory import Memory


def entries(memory: Memory, with_summaries: bool, advance: Advance) -> Iterator[Entry]:
    count, corrections = memory.log.count, memory.corrections
    memory.require_state()
    config = {name.upper(): value for name, value in memory.config._asdict().items()}
    yield {"type": "optmem-export", "version": VERSION, "config": config}
    for note_id, record in memory.log.file.records(0, count):
        body = _shown_body(corrections, note_id, record)
        yield {
            "type": "note",
            "id": note_id,
            "date": body[:10].decode(),
            "text": body[11:].decode(),
        }
        advance(1)
    for note_id, successors in sorted(corrections.successors.items()):
        for successor in successors:
            yield {"type": "amend", "id": note_id, "by": successor}
    for note_id in sorted(corrections.retracted):
        if note_id in corrections.moved:
            yield {"type": "retract", "id": note_id, "moved": True}
        else:
            yield {"type": "retract", "id": note_id}
    for note_id in sorted(corrections.redacted):
        yield {"type": "redact", "id": note_id}
    for note_id in corrections.pins:
        yield {"type": "pin", "id": note_id}
    for size in level_sizes(count) if with_summaries else ():
        for block, text in memory.summaries.of_size(size):
            yield {"type": "summary", "block": str(block), "text": text}
    yield {"type": "end", "notes": count}


def archive_of(memory: Memory, note_ids: Sequence[int], with_summaries: bool = False) -> Archive:
    """These notes, and the marks among them. Summaries fit only if they are all of its notes."""
    corrections = memory.corrections
    position = {note_id: at for at, note_id in enumerate(note_ids)}
    bodies = [_shown_body(corrections, n, memory.log.file.read(n)) for n in note_ids]
    marks = [ArchivedMark("pin", position[n]) for n in corrections.pins if n in position]
    for note_id in filter(position.__contains__, corrections.corrected):
        at, successors = position[note_id], corrections.successors.get(note_id, [])
        present = [position[successor] for successor in successors if successor in position]
        marks += [ArchivedMark("amend", at, successor) for successor in present]
        if note_id in corrections.retracted or (successors and not present):
            marks.append(ArchivedMark("retract", at))
        if note_id in corrections.redacted:
            marks.append(ArchivedMark("redact", at))
    summaries: dict[Block, str] = {}
    for size in level_sizes(memory.log.count) if with_summaries else ():
        summaries.update(memory.summaries.of_size(size))
    return Archive(bodies, marks, summaries, {})


def _shown_body(corrections: Corrections, note_id: int, record: bytes) -> bytes:
    """Without its text if it is redacted, even while the record is yet to be erased."""
    body = body_of(record, note_id)
    if redaction := corrections.redacted.get(note_id):
        return body_without_text(body[:10], "redacted", redaction.subject[:KEY_BYTES])
    return body
