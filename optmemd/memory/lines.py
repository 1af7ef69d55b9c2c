"""The line for a note or a block, whether or not it has a summary."""

from optmemd.core.blocks import Block
from optmemd.core.lines import STAND_IN_PREFIX, Line, block_line, note_line
from optmemd.core.records import Note
from optmemd.core.text import clipped
from optmemd.store.store import Store

WITHDRAWN = "[withdrawn]"
_REDACTED = "[redacted]"
_SEPARATOR = " | "
_MOST_EXTRACTS = 4
_SHORTEST_EXTRACT = 40


def stored_line(store: Store, block: Block) -> Line:
    """A note with its marks, a summary, or the sign of a missing one."""
    if block.size > 1:
        text = store.summaries.get(block)
        return block_line(block, "summary", text) if text else block_line(block, "missing")
    note_id, corrections = block.first, store.corrections
    line = note_line(note_id, store.log.note(note_id))
    if note_id in corrections.redacted:
        line["text"], line["redacted"] = _REDACTED, True
    if successors := corrections.successors.get(note_id):
        line["replaced_by"] = sorted(successors)
    elif note_id in corrections.retracted:
        line["retracted"] = True
    if note_id in corrections.pins:
        line["pinned"] = True
    return line


def corrected_note(store: Store, note_id: int) -> Note | None:
    """What summaries are written from: the note's latest text, or WITHDRAWN. None if damaged."""
    note = store.log.note(note_id)
    if note and note.text.startswith("[redacted ") and note_id not in store.corrections.successors:
        return note._replace(text=WITHDRAWN)  # an erased record can arrive before its mark
    if not note or not store.corrections.is_corrected(note_id):
        return note
    latest = list(filter(None, map(store.log.note, store.corrections.latest(note_id))))
    if not latest:
        return note._replace(text=WITHDRAWN)
    newest = max(latest, key=lambda other: (other.date, other.text))
    return newest._replace(id=note_id)


def source_line(store: Store, block: Block) -> Line:
    if block.size > 1:
        return stored_line(store, block)
    return note_line(block.first, corrected_note(store, block.first))


def shown_line(store: Store, block: Block, limit: int) -> Line:
    """Like `stored_line`, with extracts of at most `limit` bytes in place of a missing summary."""
    line = stored_line(store, block)
    if line["kind"] != "missing":
        return line
    room = max(limit - len(STAND_IN_PREFIX), 0)
    extracts = _extracts(store, block, min(_MOST_EXTRACTS, room // _SHORTEST_EXTRACT))
    return block_line(block, "stand-in", _sharing(list(dict.fromkeys(extracts)), room))


def _extracts(store: Store, block: Block, most: int) -> list[str]:
    """Up to `most` texts spread over the block, at a cost that follows its depth."""
    if block.size == 1:
        note = corrected_note(store, block.first)
        return [note.text] if note else []
    if text := store.summaries.get(block):
        return [text]
    older, newer = block.halves()
    from_older = _extracts(store, older, most // 2) if most > 1 else []
    return from_older + _extracts(store, newer, most - most // 2)


def _sharing(texts: list[str], room: int) -> str:
    """Short texts stay whole, and long ones share what is left."""
    room -= len(_SEPARATOR) * (len(texts) - 1)
    shortest_first = sorted(range(len(texts)), key=lambda position: len(texts[position].encode()))
    for done, position in enumerate(shortest_first):
        texts[position] = clipped(texts[position], room // (len(texts) - done))
        room -= len(texts[position].encode())
    return _SEPARATOR.join(texts)
