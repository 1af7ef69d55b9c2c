"""A whole memory as the entries of an export."""

from collections.abc import Iterator

from optmemd.core.archive import VERSION, Entry
from optmemd.core.blocks import level_sizes
from optmemd.core.keys import KEY_BYTES, body_of, body_without_text
from optmemd.core.progress import Advance
from optmemd.memory.memory import Memory


def entries(memory: Memory, with_summaries: bool, advance: Advance) -> Iterator[Entry]:
    count, corrections = memory.log.count, memory.corrections
    memory.require_state()
    config = {name.upper(): value for name, value in memory.config._asdict().items()}
    yield {"type": "optmem-export", "version": VERSION, "config": config}
    for note_id, record in memory.log.file.records(0, count):
        body = body_of(record, note_id)
        if redaction := corrections.redacted.get(note_id):
            body = body_without_text(body[:10], "redacted", redaction.subject[:KEY_BYTES])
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
        yield {"type": "retract", "id": note_id}
    for note_id in sorted(corrections.redacted):
        yield {"type": "redact", "id": note_id}
    for note_id in corrections.pins:
        yield {"type": "pin", "id": note_id}
    for size in level_sizes(count) if with_summaries else ():
        for block, text in memory.summaries.of_size(size):
            yield {"type": "summary", "block": str(block), "text": text}
    yield {"type": "end", "notes": count}
