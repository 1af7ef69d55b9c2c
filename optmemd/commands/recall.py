"""recall: the newest notes that match a regular expression."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.lines import Line, line_bytes
from optmemd.memory.lines import stored_line
from optmemd.search.literals import trigram_query
from optmemd.search.scan import compiled, scan

_SMALL_LOG = 5000  # notes that are scanned faster than an index is opened


class Recall(TypedDict):
    matches: int
    lines: list[Line]


def recall(context: Context, regex: str) -> Recall:
    store = context.store
    room = store.config.part_chars
    pattern = compiled(regex)
    found = scan(store.log, pattern, *_narrowed(context, regex))
    lines = []
    for note_id in reversed(found):
        line = stored_line(store, Block(1, note_id))
        room -= line_bytes(line)
        if room < 0:
            break
        lines.append(line)
    return {"matches": len(found), "lines": lines[::-1]}


def _narrowed(context: Context, regex: str) -> tuple[list[int], int]:
    """The notes that may match, and the id from which any may."""
    store = context.store
    if store.log.count < _SMALL_LOG or not (query := trigram_query(regex)):
        return [], 0
    from optmemd.search.trigrams import TrigramIndex

    with TrigramIndex(store) as index:
        if store.log.count - index.covered > _SMALL_LOG // 5 or index.had_to_compare:
            context.host.request_indexing()
        return index.candidates(query)
