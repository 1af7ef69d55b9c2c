"""The line for a block, whether or not it has a summary."""

from optmemd.core.blocks import Block
from optmemd.core.lines import STAND_IN_PREFIX, Line, block_line, note_line
from optmemd.core.text import clipped
from optmemd.store.store import Store

_SEPARATOR = " | "
_MOST_EXTRACTS = 4
_SHORTEST_EXTRACT = 40


def stored_line(store: Store, block: Block) -> Line:
    """A note, a summary, or the mark of a missing one."""
    if block.size == 1:
        return note_line(block.first, store.log.note(block.first))
    text = store.summaries.get(block)
    return block_line(block, "summary", text) if text else block_line(block, "missing")


def shown_line(store: Store, block: Block, limit: int) -> Line:
    """Like `stored_line`, with extracts of at most `limit` bytes in place of a missing summary."""
    line = stored_line(store, block)
    if line["kind"] != "missing":
        return line
    room = max(limit - len(STAND_IN_PREFIX), 0)
    extracts = _extracts(store, block, min(_MOST_EXTRACTS, room // _SHORTEST_EXTRACT))
    return block_line(block, "stand-in", _sharing(extracts, room))


def _extracts(store: Store, block: Block, most: int) -> list[str]:
    """Up to `most` texts spread over the block, at a cost that follows its depth."""
    if block.size == 1:
        note = store.log.note(block.first)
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
