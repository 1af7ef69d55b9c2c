"""Finds the newest notes that match a regular expression."""

import re
from collections.abc import Callable
from heapq import nlargest
from itertools import chain
from typing import NotRequired, TypedDict

from optmemd.core.blocks import Block
from optmemd.core.lines import line_bytes
from optmemd.core.results import Line
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory
from optmemd.retrieval.memories import Memories
from optmemd.retrieval.regex.literals import trigram_query
from optmemd.retrieval.regex.scan import compiled, scan

_SMALL_LOG = 5000  # notes that are scanned faster than an index is opened
_SHORTEST_LINE = len("#0 2026-01-01 x")


class Recall(TypedDict):
    matches: int
    lines: list[Line]
    notices: NotRequired[list[str]]


def newest_matches(
    memories: Memories, regex: str, request_indexing: Callable[[str], object]
) -> Recall:
    """In one memory the newest is the last written. Among several, only dates can tell."""
    room = memories[0].config.part_chars
    most_lines = room // _SHORTEST_LINE + 1
    pattern = compiled(regex)
    matches = 0
    newest: list[tuple[bytes, int, int]] = []  # the date, the memory's position and the id
    for position, memory in enumerate(memories):
        found = scan(memory.log, pattern, *_narrowed(memory, regex, request_indexing))
        matches += len(found)
        if len(memories) == 1:
            newest = [(b"", position, note_id) for note_id in reversed(found[-most_lines:])]
        else:
            dated = ((memory.log.date(note_id), position, note_id) for note_id in reversed(found))
            newest = nlargest(most_lines, chain(newest, dated))
    lines = []
    for _, position, note_id in newest:
        memory = memories[position]
        line = memory.checked(stored_line(memory, Block(1, note_id)))
        room -= line_bytes(line)
        if room < 0:
            break
        lines.append(line)
    return {"matches": matches, "lines": lines[::-1]}


def ids_with_text(
    memory: Memory, request_indexing: Callable[[str], object], text: str
) -> list[int]:
    """The notes whose whole text this is."""
    log, (candidates, rest) = memory.log, _narrowed(memory, re.escape(text), request_indexing)
    indexed = [found for n in candidates for found in log.ids_with_text(text, n, n + 1)]
    return indexed + log.ids_with_text(text, rest, log.count)


def _narrowed(
    memory: Memory, regex: str, request_indexing: Callable[[str], object]
) -> tuple[list[int], int]:
    """The notes that may match, and the id from which any may."""
    if memory.log.count < _SMALL_LOG or not (query := trigram_query(regex)):
        return [], 0
    from optmemd.retrieval.regex.trigrams import TrigramIndex, has_trigrams

    if not has_trigrams():
        return [], 0
    with TrigramIndex(memory) as index:
        if memory.log.count - index.covered > _SMALL_LOG // 5 or index.had_to_compare:
            request_indexing(memory.path)
        return index.candidates(query)
