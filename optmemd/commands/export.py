"""export: the whole memory, as a stream."""

from collections.abc import Iterator
from typing import Any

from optmemd.commands.context import Context, progress
from optmemd.core.blocks import level_sizes
from optmemd.core.keys import body_of, body_without_text, digest_of
from optmemd.importers.archive import FORMAT, VERSION


def export(context: Context) -> Iterator[dict[str, Any]]:
    """The entries of the JSON Lines format. The text form prints only the notes."""
    store = context.store
    count, corrections = store.log.count, store.corrections
    if store.state.fault:
        raise store.state.fault
    config = {name.upper(): value for name, value in store.config._asdict().items()}
    yield {"type": FORMAT, "version": VERSION, "config": config}
    with progress("Exporting", count, " notes") as advance:
        for note_id, record in store.log.file.records(0, count):
            body = body_of(record, note_id)
            if note_id in corrections.redacted:
                body = body_without_text(body[:10], "redacted", digest_of(body))
            yield {
                "type": "note",
                "id": note_id,
                "date": body[:10].decode(),
                "text": body[11:].decode(),
            }
            advance(1)
    for note_id, successors in sorted(corrections.successors.items()):
        yield from ({"type": "amend", "id": note_id, "by": successor} for successor in successors)
    yield from ({"type": "retract", "id": note_id} for note_id in sorted(corrections.retracted))
    yield from ({"type": "redact", "id": note_id} for note_id in sorted(corrections.redacted))
    yield from ({"type": "pin", "id": note_id} for note_id in corrections.pins)
    for size in level_sizes(count) if context.wants_json else ():
        for block, text in store.summaries.of_size(size):
            yield {"type": "summary", "block": str(block), "text": text}
    yield {"type": "end", "notes": count}
