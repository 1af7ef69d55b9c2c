"""A block whose notes fit on one line needs no model: its summary is the notes, joined."""

from collections.abc import Iterable

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.text import harmless
from optmemd.memory.lines import WITHDRAWN, corrected_note
from optmemd.store.store import Store

SEPARATOR = "; "
_LARGEST = 64  # 128 notes and their separators cannot fit
_MOST_AT_ONCE = 20_000  # per hold of the lock


def joined(store: Store, block: Block) -> str | None:
    if block.size > _LARGEST:
        return None
    texts, room = list[str](), store.config.entry_chars + len(SEPARATOR)
    for note_id in range(block.first, block.end):
        if not (note := corrected_note(store, note_id)):
            return None
        repeats = note.text in texts and store.corrections.successors  # an amendment, met twice
        if note.text != WITHDRAWN and not repeats:
            texts.append(note.text)
            if (room := room - len(note.text.encode()) - len(SEPARATOR)) < 0:
                return None
    return harmless(SEPARATOR.join(texts)).strip() or WITHDRAWN


def settle_by_joining(store: Store, blocks: Iterable[Block], seconds: float) -> bool:
    """Settles those of `blocks` that can be joined. True if there were any."""
    if not (joinable := [block for block in blocks if joined(store, block)]):
        return False
    with store.writing(seconds):
        due = [b for b in joinable if b.end <= store.log.count and not store.summaries.get(b)]
        store.summaries.put({block: text for block in due if (text := joined(store, block))})
    return True


def extend_tree_by_joining(store: Store) -> bool:
    """Under the lock, settles what costs only an append. True if there may be more."""
    texts: dict[Block, str] = {}
    too_long = -1  # where a smaller block did not fit: no block over that one can
    for size in level_sizes(min(store.log.count, _LARGEST)):
        for slot in range(store.tree.length(size), store.log.count // size):
            block = Block.at(size, slot)
            if len(texts) == _MOST_AT_ONCE or block.first <= too_long < block.end:
                break
            if not (text := joined(store, block)):
                too_long = block.first
                break
            if not store.summaries.has(block):
                texts[block] = text
    if texts:
        store.summaries.put(texts)
    return len(texts) == _MOST_AT_ONCE
