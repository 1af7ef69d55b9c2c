"""A request for summaries, as data."""

from collections.abc import Sequence
from typing import TypedDict
from zlib import crc32

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.lines import Line, block_of
from optmemd.memory.lines import source_line
from optmemd.memory.memory import Memory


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


def sources_of(memory: Memory, block: Block) -> list[Line]:
    return [source_line(memory, source) for source in source_blocks(block)]


def date_span(memory: Memory, block: Block) -> str:
    span = memory.store.dates.timeline().span(block)
    return " to ".join(dict.fromkeys(span)) or "date unknown"


def compression_of(memory: Memory, blocks: Sequence[Block]) -> Compression:
    sources = {source for block in blocks for source in source_blocks(block)}
    return {
        "blocks": [
            {
                "block": memory.id_of(block),
                "halves": [date_span(memory, half) for half in block.halves()],
            }
            for block in blocks
        ],
        "sources": [
            source_line(memory, b) for b in sorted(sources, key=lambda b: (b.first, b.size))
        ],
        "max_bytes": memory.config.entry_chars,
        "remaining": max(memory.summaries.count_missing() - len(blocks), 0),
    }


def hash_of(sources: Sequence[Line]) -> str:
    """Of what a summary is written from. An answer counts only while this holds."""
    shown = "\n".join(f"{line['first']} {line['date']} {line['text']}" for line in sources)
    return f"{crc32(shown.encode()):x}"


def hashes_in(request: Compression) -> dict[Block, str]:
    """For each block, of the very lines that the request shows."""
    lines = {block_of(line): line for line in request["sources"]}
    blocks = [Block.parse(asked["block"]) for asked in request["blocks"]]
    return {block: hash_of([lines[source] for source in source_blocks(block)]) for block in blocks}
