"""A request for summaries, as data."""

from collections.abc import Sequence
from typing import TypedDict

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.lines import Line
from optmemd.memory.lines import source_line
from optmemd.store.store import Store


class Asked(TypedDict):
    block: str
    halves: list[str]  # the dates that each half spans


class Compression(TypedDict):
    blocks: list[Asked]
    sources: list[Line]
    max_bytes: int
    remaining: int


def source_blocks(block: Block) -> Sequence[Block]:
    if block.size > LARGEST_FROM_NOTES:
        return block.halves()
    return [Block(1, note_id) for note_id in range(block.first, block.end)]


def sources_of(store: Store, block: Block) -> list[Line]:
    return [source_line(store, source) for source in source_blocks(block)]


def date_span(store: Store, block: Block) -> str:
    """From its first and last notes, so that the cost does not grow with the block."""
    ends = (store.log.note(block.first), store.log.note(block.end - 1))
    return " to ".join(sorted({note.date for note in ends if note}))


def compression_of(store: Store, blocks: Sequence[Block]) -> Compression:
    sources = {source for block in blocks for source in source_blocks(block)}
    return {
        "blocks": [
            {"block": str(block), "halves": [date_span(store, half) for half in block.halves()]}
            for block in blocks
        ],
        "sources": [
            source_line(store, b) for b in sorted(sources, key=lambda b: (b.first, b.size))
        ],
        "max_bytes": store.config.entry_chars,
        "remaining": max(store.summaries.missing_count() - len(blocks), 0),
    }
