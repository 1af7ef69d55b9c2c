"""A request for summaries, as data."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from zlib import crc32

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.lines import block_of
from optmemd.core.results import Compression, Line
from optmemd.memory.lines import source_line
from optmemd.memory.memory import Memory

_OPENED, _SHUT = "+", "-"


def source_blocks(block: Block, asked: Container[Block] = ()) -> Sequence[Block]:
    """What a block is summarised from. A half that is asked for too gives its own sources."""
    return _sources(block, asked.__contains__)


def _sources(block: Block, is_opened: Callable[[Block], bool]) -> list[Block]:
    if block.size <= LARGEST_FROM_NOTES:
        return [Block(1, note_id) for note_id in range(block.first, block.end)]
    sources = []
    for half in block.halves():
        sources += _sources(half, is_opened) if is_opened(half) else [half]
    return sources


def sources_of(memory: Memory, block: Block) -> list[Line]:
    return [source_line(memory, source) for source in source_blocks(block)]


def date_span(memory: Memory, block: Block) -> str:
    span = memory.store.dates.timeline().span(block)
    return " to ".join(dict.fromkeys(span)) or "date unknown"


def compression_of(
    memory: Memory, blocks: Sequence[Block], rest_can_wait: bool = False
) -> Compression:
    sources = {source for block in blocks for source in source_blocks(block, blocks)}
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
        "rest_can_wait": rest_can_wait,
    }


def hash_of(sources: Sequence[Line]) -> str:
    """A hash of what a summary is written from. An answer counts only while it holds."""
    shown = "\n".join(f"{line['first']} {line['date']} {line['text']}" for line in sources)
    return f"{crc32(shown.encode()):x}"


def hashes_in(request: Compression) -> dict[Block, str]:
    """For each block, the hash of the very lines that the request shows."""
    lines = {block_of(line): line for line in request["sources"]}
    blocks = [Block.parse(asked["block"]) for asked in request["blocks"]]
    return {
        block: hash_of([lines[source] for source in source_blocks(block, blocks)])
        + "".join(_path(block, blocks)).rstrip(_SHUT)
        for block in blocks
    }


def still_holds(memory: Memory, block: Block, offered: str) -> bool:
    """Whether the lines that an offer showed still read the same. `offered` is from `hashes_in`."""
    source_hash = offered.rstrip(_OPENED + _SHUT)
    path = iter(offered[len(source_hash) :])
    sources = _sources(block, lambda half: next(path, _SHUT) == _OPENED)
    return source_hash == hash_of([source_line(memory, source) for source in sources])


def _path(block: Block, asked: Container[Block]) -> Iterator[str]:
    """Which halves were opened. Their summaries may be stored before the block's answer comes."""
    for half in block.halves() if block.size > LARGEST_FROM_NOTES else ():
        if half in asked:
            yield _OPENED
            yield from _path(half, asked)
        else:
            yield _SHUT
