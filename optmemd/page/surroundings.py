"""A note or a summary in its place."""

import json
from typing import TypedDict
from zlib import crc32

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block, level_sizes
from optmemd.core.errors import MemoError
from optmemd.core.results import Line
from optmemd.memory.lines import marked_line, stored_line
from optmemd.memory.marks.corrections import require_note
from optmemd.memory.memory import Memory
from optmemd.memory.summaries import due
from optmemd.memory.summaries.requests import hash_of, source_blocks, sources_of
from optmemd.memory.wake.stand_ins import shown_line

NEIGHBOURS = 4  # on each side


class NoteInPlace(TypedDict):
    line: Line
    neighbours: list[Line]  # with the note itself
    above: list[Line]  # the smallest first
    latest: list[int]  # what stands in its place
    stamp: str


class BlockInPlace(TypedDict):
    line: Line
    span: list[str]
    parts: list[Line]
    above: list[Line]
    can_be_written: bool
    has_conflict: bool
    stamp: str


def note_in_place(memory: Memory, note_id: int) -> NoteInPlace:
    require_note(memory, note_id)
    line = marked_line(memory, note_id)
    near = range(max(note_id - NEIGHBOURS, 0), min(note_id + NEIGHBOURS + 1, memory.log.count))
    return {
        "line": line,
        "neighbours": [marked_line(memory, each) for each in near],
        "above": _above(memory, Block(1, note_id)),
        "latest": memory.corrections.latest(note_id),
        "stamp": stamp_of_note(line),
    }


def block_in_place(memory: Memory, block: Block) -> BlockInPlace:
    if block.end > memory.log.count:
        raise MemoError(f"{memory.id_of(block)} is beyond the memory.")
    parts = source_blocks(block) if block.size <= LARGEST_FROM_NOTES else block.halves()
    return {
        "line": shown(memory, block),
        "span": memory.store.dates.timeline().span(block),
        "parts": [shown(memory, part) for part in parts],
        "above": _above(memory, block),
        "can_be_written": bool(memory.summaries.get(block)) or due.can_build(memory, block),
        "has_conflict": block in memory.state.versions.conflicts(),
        "stamp": stamp_of_block(memory, block),
    }


def top_of_tree(memory: Memory) -> list[Line]:
    count = memory.log.count
    sizes = [size for size in reversed([1, *level_sizes(count)]) if count & size]
    return [shown(memory, Block(size, count - count % (size * 2))) for size in sizes]


def chains_of(memory: Memory) -> list[list[int]]:
    """Each corrected note with all its earlier and later versions. The newest chain first."""
    corrections, chain_of = memory.corrections, dict[int, list[int]]()
    for note_id in corrections.corrected:
        if note_id not in chain_of and corrections.is_corrected(note_id):
            chain, size = [note_id], 0
            while len(chain) > size:
                size = len(chain)
                chain = corrections.with_predecessors(corrections.with_successors(chain))
            chain_of |= dict.fromkeys(chain, sorted(chain))
    return sorted((c for n, c in chain_of.items() if n == c[0]), key=max, reverse=True)


def shown(memory: Memory, block: Block) -> Line:
    return shown_line(memory, block, memory.config.entry_chars)


def stamp_of_note(line: Line) -> str:
    """A hash of the note as the person saw it, for an edit to carry. A pin does not change it."""
    return stamp_of({**line, "pinned": None, "project": None})


def stamp_of_block(memory: Memory, block: Block) -> str:
    return stamp_of([stored_line(memory, block), hash_of(sources_of(memory, block))])


def stamp_of(value: object) -> str:
    return f"{crc32(json.dumps(value, sort_keys=True).encode()):08x}"


def _above(memory: Memory, block: Block) -> list[Line]:
    return [stored_line(memory, each) for each in block.ancestors(memory.log.count)]
