"""recall: the newest notes that match a regular expression."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.lines import Line, line_bytes
from optmemd.search.scan import compiled, scan
from optmemd.summaries.standins import stored_line

_SHORTEST_LINE = len("#0 2000-01-01 x\n")


class Recall(TypedDict):
    matches: int
    lines: list[Line]


def recall(context: Context, regex: str) -> Recall:
    store = context.store
    room = store.config.part_chars
    matches, newest = scan(store.log, compiled(regex), room // _SHORTEST_LINE + 1)
    lines = []
    for note_id in reversed(newest):
        line = stored_line(store, Block(1, note_id))
        room -= line_bytes(line)
        if room < 0:
            break
        lines.append(line)
    return {"matches": matches, "lines": lines[::-1]}
