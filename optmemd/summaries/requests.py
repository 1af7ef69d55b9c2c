"""A request for summaries, as data."""

from collections.abc import Sequence
from typing import TypedDict

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.lines import Line, block_of
from optmemd.store.store import Store
from optmemd.summaries import due
from optmemd.summaries.standins import stored_line


class Asked(TypedDict):
    block: str
    halves: list[str]  # the dates that each half spans


class Compression(TypedDict):
    blocks: list[Asked]
    sources: list[Line]
    max_bytes: int
    remaining: int


def sources_of(store: Store, block: Block) -> list[Line]:
    if block.size > LARGEST_FROM_NOTES:
        return [stored_line(store, half) for half in block.halves()]
    return [stored_line(store, Block(1, note_id)) for note_id in range(block.first, block.end)]


def date_span(store: Store, block: Block) -> str:
    """From its first and last notes, so that the cost does not grow with the block."""
    ends = (store.log.note(block.first), store.log.note(block.end - 1))
    return " to ".join(sorted({note.date for note in ends if note}))


def compression_of(store: Store, blocks: Sequence[Block]) -> Compression:
    sources = {block_of(line): line for block in blocks for line in sources_of(store, block)}
    return {
        "blocks": [
            {"block": str(block), "halves": [date_span(store, half) for half in block.halves()]}
            for block in blocks
        ],
        "sources": sorted(sources.values(), key=lambda line: (line["first"], line["last"])),
        "max_bytes": store.config.entry_chars,
        "remaining": max(store.summaries.missing_count() - len(blocks), 0),
    }


def next_single(store: Store) -> Compression | None:
    block = next(due.smallest_first(store), None)
    return block and compression_of(store, [block])
