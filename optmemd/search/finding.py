"""Finds notes by words and meaning."""

from collections.abc import Callable
from typing import TypedDict

from optmemd.core.blocks import Block
from optmemd.core.lines import Line, block_of
from optmemd.core.records import Note
from optmemd.machine.settings import load_settings
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory
from optmemd.search import meaning
from optmemd.search.matching import matches
from optmemd.search.query import Query
from optmemd.search.ranking import ranked
from optmemd.search.terms import query_terms

MAX_SUMMARIES = 3
_SIMILAR_CANDIDATES = 1000


class Found(TypedDict):
    lines: list[Line]
    summaries: list[Line]
    semantic: bool
    meaning: str


def find(
    memory: Memory, query: Query, may_load_model: bool, request_indexing: Callable[[], object]
) -> Found:
    settings, first, last = load_settings(), query.first_day, query.last_day

    def read(note_id: int) -> Note | None:
        in_range = first.encode() <= memory.log.date(note_id) <= last.encode()
        is_erased = note_id in memory.corrections.redacted
        return memory.log.note(note_id) if in_range and not is_erased else None

    by_words = matches(memory, query_terms(query.text), exhaustive=query.has_dates)
    similar, state = None, meaning.state(memory, settings, may_load_model)
    if settings.flag("search.semantic") and may_load_model:
        most = memory.log.count if query.has_dates else _SIMILAR_CANDIDATES
        similar, state = meaning.similar(memory, settings, query.text, most)
    if by_words.index_lags or state not in (meaning.ON, meaning.OFF):
        request_indexing()
    notes = ranked(by_words.notes, similar if state == meaning.ON else None, read, query.most)
    notes = _corrections_first(memory, notes, read)[: query.most]
    best = max(by_words.notes.values(), default=0)
    blocks = [
        block
        for block, score in by_words.summaries.items()
        if score >= best / 2 and _overlaps(memory, block, first, last)
    ]
    blocks.sort(key=lambda block: (-by_words.summaries[block], block.size, -block.first))
    return {
        "lines": [stored_line(memory, Block(1, note.id)) for note in notes],
        "summaries": _telling_summaries(memory, blocks, notes),
        "semantic": state == meaning.ON,
        "meaning": state,
    }


def _corrections_first(
    memory: Memory, notes: list[Note], read: Callable[[int], Note | None]
) -> list[Note]:
    """A successor stands above what it replaces, even if it has none of the words."""
    corrections, ordered = memory.corrections, dict[Note, None]()
    for note in notes:
        successors = map(read, reversed(corrections.with_successors([note.id])[1:]))
        ordered |= dict.fromkeys([*filter(None, successors), note])
    return sorted(ordered, key=lambda note: not corrections.latest(note.id))


def _overlaps(memory: Memory, block: Block, first: str, last: str) -> bool:
    oldest, newest = sorted(map(memory.log.date, (block.first, block.end - 1)))
    return oldest <= last.encode() and first.encode() <= newest


def _telling_summaries(memory: Memory, blocks: list[Block], shown: list[Note]) -> list[Line]:
    """Leaves out those that only repeat a note that is shown, or overlap a better one."""
    lines: list[Line] = []
    for block in blocks:
        line = stored_line(memory, block)
        repeats = any(block.contains(Block(1, n.id)) and n.text in line["text"] for n in shown)
        overlaps = any(block.contains(b) or b.contains(block) for b in map(block_of, lines))
        if not repeats and not overlaps and len(lines) < MAX_SUMMARIES:
            lines.append(line)
    return lines
