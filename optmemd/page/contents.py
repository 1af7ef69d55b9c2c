"""A whole memory in a compact form, from which a saved page makes its lines."""

from itertools import islice
from typing import TypedDict

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.details import in_words, shown_origin
from optmemd.core.lines import has_drifted
from optmemd.core.progress import Advance
from optmemd.core.results import Line
from optmemd.core.text import harmless
from optmemd.memory.details import with_details
from optmemd.memory.lines import is_erased, marked_line, readable
from optmemd.memory.memory import Memory
from optmemd.memory.wake.stand_ins import shown_line

_STEP = 4096
_MOST_STAND_INS = 1000  # the largest blocks'. A small one's notes are on its screen anyway


class Contents(TypedDict):
    texts: list[str]  # empty for those in `marked`
    dates: list[tuple[str, int]]  # runs of notes with one date
    marked: dict[int, Line]  # the notes that are more than a date and a text
    summaries: dict[int, list[str | None]]  # by size and slot
    stand_ins: list[Line]  # for summaries that are due
    origins: list[tuple[int, str]]  # the first id of each run


def contents_of(memory: Memory, advance: Advance) -> Contents:
    corrections, count = memory.corrections, memory.log.count
    special = {*corrections.corrected, *corrections.pins, *corrections.last_days}
    result = Contents(texts=[], dates=[], marked={}, summaries={}, stand_ins=[], origins=[])
    dates, origins = result["dates"], result["origins"]
    for start in range(0, count, _STEP):
        notes = [note for _, note in memory.log.notes(start, min(start + _STEP, count))]
        known = {n: details for n, _, details in with_details(memory, start, start + _STEP)}
        for note_id, note in enumerate(notes, start):
            line = memory.checked(marked_line(memory, note_id)) if memory.project else None
            is_special = note_id in special or (line and (has_drifted(line) or "author" in line))
            if note and not is_special and not is_erased(note):
                result["texts"].append(harmless(note.text.lstrip(" ")))
            else:
                result["texts"].append("")
                result["marked"][note_id] = line or marked_line(memory, note_id)
            if dates and (not note or note.date == dates[-1][0]):
                dates[-1] = dates[-1][0], dates[-1][1] + 1
            else:
                dates.append((note.date if note else "", 1))
            origin = in_words(shown_origin(known[note_id]))
            if not origins or origins[-1][1] != origin:
                origins.append((note_id, origin))
        advance(len(notes))
    result["summaries"] = {size: _level(memory, size) for size in level_sizes(count)}
    levels = sorted(result["summaries"].items(), reverse=True)
    due = (
        Block.at(size, at) for size, texts in levels for at, text in enumerate(texts) if not text
    )
    limit = memory.config.entry_chars
    result["stand_ins"] = [shown_line(memory, each, limit) for each in islice(due, _MOST_STAND_INS)]
    return result


def _level(memory: Memory, size: int) -> list[str | None]:
    texts: list[str | None] = [None] * (memory.log.count // size)
    for block, text in memory.summaries.of_size(size):
        texts[block.slot] = harmless(readable(memory, block, text))
    return texts
