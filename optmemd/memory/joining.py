"""A block whose notes fit on one line needs no model: its summary is the notes, joined."""

from collections.abc import Iterable

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.lines import WITHDRAWN
from optmemd.core.text import harmless
from optmemd.memory.lines import source_line
from optmemd.memory.memory import Memory

SEPARATOR = "; "
_LARGEST = 64  # 128 notes and their separators cannot fit
_MOST_AT_ONCE = 20_000  # per hold of the lock


def joined(memory: Memory, block: Block) -> str | None:
    if block.size > _LARGEST:
        return None
    texts: list[str] = []
    room = memory.config.entry_chars + len(SEPARATOR)
    for note_id in range(block.first, block.end):
        line = source_line(memory, Block(1, note_id))
        if line["kind"] == "damaged":
            return None
        is_amendment_met_twice = line["text"] in texts and memory.corrections.successors
        if "withdrawn" in line or is_amendment_met_twice:
            continue
        texts.append(line["text"])
        room -= len(line["text"].encode()) + len(SEPARATOR)
        if room < 0:
            return None
    return harmless(SEPARATOR.join(texts)).strip() or WITHDRAWN


def join_any_of(memory: Memory, blocks: Iterable[Block], seconds: float) -> bool:
    """Summarises those of `blocks` that can be joined. True if there were any."""
    joinable = [block for block in blocks if joined(memory, block)]
    if not joinable:
        return False
    from optmemd.memory.change import changing  # most wakes write nothing

    with changing(memory, seconds) as change:
        due = [b for b in joinable if b.end <= memory.log.count and not memory.summaries.get(b)]
        change.summarise({block: text for block in due if (text := joined(memory, block))})
    return True


def extend_tree_by_joining(memory: Memory) -> bool:
    """Summarises what costs only an append. True if there may be more."""
    from optmemd.memory.change import changing

    texts: dict[Block, str] = {}
    with changing(memory) as change:
        too_long = -1  # where a smaller block did not fit: no block over that one can
        for size in level_sizes(min(memory.log.count, _LARGEST)):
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
