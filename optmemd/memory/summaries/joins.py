"""A block whose notes fit on one line needs no model: its summary is the notes, joined."""

from collections.abc import Iterable

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.lines import WITHDRAWN
from optmemd.memory.lines import LARGEST_JOIN, as_stored_join, texts_on_one_line
from optmemd.memory.memory import Memory

_MOST_AT_ONCE = 20_000  # per hold of the lock


def joined(memory: Memory, block: Block) -> str | None:
    texts = texts_on_one_line(memory, block)
    if texts is not None:
        return as_stored_join(texts)
    if block.size > 2 and memory.corrections.any_in(block):
        older, newer = map(memory.summaries.get, block.halves())
        if WITHDRAWN in (older, newer):  # all that stands is in the other half
            return newer if older == WITHDRAWN else older
    return None


def join_any_of(memory: Memory, blocks: Iterable[Block], seconds: float) -> bool:
    """Summarises those of `blocks` that can be joined. True if there were any."""
    joinable = [block for block in blocks if joined(memory, block)]
    if not joinable:
        return False
    from optmemd.memory.change import changing  # most wakes write nothing

    with changing(memory, seconds) as change:
        due = [b for b in joinable if b.end <= memory.log.count and not memory.summaries.get(b)]
        change.summarise({block: text for block in due if (text := joined(memory, block))})
    return any(map(memory.summaries.get, joinable))


def extend_tree_by_joining(memory: Memory) -> bool:
    """Summarises what costs only an append. True if there may be more."""
    from optmemd.memory.change import changing

    texts: dict[Block, str] = {}
    with changing(memory) as change:
        too_long = -1  # where a smaller block did not fit: no block over that one can
        for size in level_sizes(min(memory.log.count, LARGEST_JOIN)):
            for slot in range(memory.tree.length(size), memory.log.count // size):
                block = Block.at(size, slot)
                if len(texts) == _MOST_AT_ONCE or block.first <= too_long < block.end:
                    break
                if not (text := joined(memory, block)):
                    too_long = block.first
                    break
                if not memory.summaries.get(block):
                    texts[block] = text
        change.summarise(texts)
    return len(texts) == _MOST_AT_ONCE
