"""Finds the newest notes that match a regular expression."""

from collections.abc import Callable
from typing import TypedDict

from optmemd.core.blocks import Block
from optmemd.core.lines import Line, line_bytes
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory
from optmemd.search.literals import trigram_query
from optmemd.search.scan import compiled, scan

_SMALL_LOG = 5000  # notes that are scanned faster than an index is opened


class Recall(TypedDict):
    matches: int
    lines: list[Line]


def recall(memory: Memory, regex: str, request_indexing: Callable[[], object]) -> Recall:
    room = memory.config.part_chars
    pattern = compiled(regex)
    found = scan(memory.log, pattern, *_narrowed(memory, regex, request_indexing))
    lines = []
    for note_id in reversed(found):
        line = stored_line(memory, Block(1, note_id))
        room -= line_bytes(line)
        if room < 0:
            break
        lines.append(line)
    return {"matches": len(found), "lines": lines[::-1]}


def _narrowed(
    memory: Memory, regex: str, request_indexing: Callable[[], object]
) -> tuple[list[int], int]:
    """The notes that may match, and the id from which any may."""
    if memory.log.count < _SMALL_LOG or not (query := trigram_query(regex)):
        return [], 0
    from optmemd.search.trigrams import TrigramIndex

    with TrigramIndex(memory) as index:
        if memory.log.count - index.covered > _SMALL_LOG // 5 or index.had_to_compare:
            request_indexing()
        return index.candidates(query)
