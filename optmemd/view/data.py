"""What the page shows."""

from collections.abc import Sequence
from typing import TypedDict

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.lines import REDACTED, Line
from optmemd.core.progress import Advance
from optmemd.core.text import harmless
from optmemd.memory import due
from optmemd.memory.layout import wake_layout
from optmemd.memory.memory import Memory
from optmemd.memory.standins import shown_line


class PageData(TypedDict):
    made: str
    project: str | None
    texts: list[str | None]  # None for a damaged record
    dates: list[tuple[str, int]]  # runs of notes with one date
    summaries: dict[int, list[str | None]]  # by size and slot
    wake: list[Line]
    needed: list[Block]
    replaced: dict[int, list[int]]
    retracted: list[int]
    redacted: list[int]
    pins: list[int]
    conflicts: Sequence[object]


def page_data(
    memory: Memory, today: str, conflicts: Sequence[object], advance: Advance
) -> PageData:
    corrections = memory.corrections
    pins, tiles = wake_layout(memory, memory.log.count)
    texts, dates = _notes(memory, advance)
    return {
        "made": today,
        "project": memory.project,
        "texts": texts,
        "dates": dates,
        "summaries": {size: _level(memory, size) for size in level_sizes(memory.log.count)},
        "wake": [shown_line(memory, tile, memory.config.entry_chars) for tile in (*pins, *tiles)],
        "needed": due.needed_now(memory, tiles),
        "replaced": corrections.successors,
        "retracted": sorted(corrections.retracted),
        "redacted": sorted(corrections.redacted),
        "pins": corrections.pins,
        "conflicts": conflicts,
    }


def _notes(memory: Memory, advance: Advance) -> tuple[list[str | None], list[tuple[str, int]]]:
    redacted = memory.corrections.redacted
    texts: list[str | None] = []
    dates: list[tuple[str, int]] = []
    for note_id, note in memory.log.notes(0, memory.log.count):
        texts.append(REDACTED if note_id in redacted else harmless(note.text) if note else None)
        if dates and (not note or note.date == dates[-1][0]):
            dates[-1] = dates[-1][0], dates[-1][1] + 1
        else:
            dates.append((note.date if note else "1970-01-01", 1))
        advance(1)
    return texts, dates


def _level(memory: Memory, size: int) -> list[str | None]:
    texts: list[str | None] = [None] * (memory.log.count // size)
    for block, text in memory.summaries.of_size(size):
        texts[block.slot] = harmless(text)
    return texts
