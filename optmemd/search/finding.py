"""Finds notes by words and meaning. Several memories are ranked as if they were one."""

from collections.abc import Callable
from typing import NotRequired, TypedDict

from optmemd.core.blocks import Block
from optmemd.core.lines import Line
from optmemd.core.records import Note
from optmemd.machine.settings import load_settings
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory
from optmemd.search import meaning
from optmemd.search.matching import matches, scored
from optmemd.search.memories import Memories, key_of, split_key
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
    notices: NotRequired[list[str]]


def find(
    memories: Memories,
    query: Query,
    may_load_model: bool,
    request_indexing: Callable[[str], object],
) -> Found:
    """Until it is shown, a note has its key in place of its id."""
    settings, first, last = load_settings(), query.first_day, query.last_day

    def read(key: int) -> Note | None:
        position, note_id = split_key(key)
        memory = memories.at(position)
        in_range = first.encode() <= memory.log.date(note_id) <= last.encode()
        is_erased = note_id in memory.corrections.redacted
        note = memory.log.note(note_id) if in_range and not is_erased else None
        return note._replace(id=key) if note and position else note

    terms, found = query_terms(query.text), []
    for memory in memories:
        found.append(matches(memory, terms, exhaustive=query.has_dates))
        if found[-1].index_lags:
            request_indexing(memory.path)
    by_words, total = scored(found), sum(each.total for each in found)
    if settings.flag("search.semantic") and may_load_model:
        most = total if query.has_dates else _SIMILAR_CANDIDATES
        similar, state = meaning.similar(
            memories, total, settings, query.text, most, request_indexing
        )
    else:
        similar, state = {}, meaning.state(memories.at(0), settings, may_load_model)
    notes = ranked(by_words.notes, similar if state == meaning.ON else None, read, query.most)
    notes = _corrections_first(memories, notes, read)[: query.most]
    best = max(by_words.notes.values(), default=0)
    blocks = [
        (-score, block.size, -block.first, position, block)
        for (position, block), score in by_words.summaries.items()
        if score >= best / 2 and _overlaps(memories.at(position), block, first, last)
    ]
    return {
        "lines": [_line(memories, note.id) for note in notes],
        "summaries": _telling_summaries(memories, [each[-2:] for each in sorted(blocks)], notes),
        "semantic": state == meaning.ON,
        "meaning": state,
    }


def _line(memories: Memories, key: int) -> Line:
    position, note_id = split_key(key)
    return stored_line(memories.at(position), Block(1, note_id))


def _corrections_first(
    memories: Memories, notes: list[Note], read: Callable[[int], Note | None]
) -> list[Note]:
    """A successor stands above what it replaces, even if it has none of the words."""
    is_withdrawn: dict[Note, bool] = {}
    for note in notes:
        position, note_id = split_key(note.id)
        corrections = memories.at(position).corrections
        newest_first = reversed(corrections.with_successors([note_id])[1:])
        successors = (read(key_of(position, successor)) for successor in newest_first)
        for each in [*filter(None, successors), note]:
            is_withdrawn[each] = not corrections.latest(split_key(each.id)[1])
    return sorted(is_withdrawn, key=is_withdrawn.__getitem__)


def _overlaps(memory: Memory, block: Block, first: str, last: str) -> bool:
    span = memory.store.dates.timeline().span(block)
    return bool(span) and span[0] <= last and first <= span[-1]


def _telling_summaries(
    memories: Memories, blocks: list[tuple[int, Block]], shown: list[Note]
) -> list[Line]:
    """Leaves out those that only repeat a note that is shown, or overlap a better one."""
    lines: dict[Block, Line] = {}
    for position, block in blocks:
        line = stored_line(memories.at(position), block)
        keys = Block(block.size, key_of(position, block.first))
        repeats = any(keys.contains(Block(1, n.id)) and n.text in line["text"] for n in shown)
        overlaps = any(keys.contains(better) or better.contains(keys) for better in lines)
        if not repeats and not overlaps:
            lines[keys] = line
        if len(lines) == MAX_SUMMARIES:
            break
    return list(lines.values())
