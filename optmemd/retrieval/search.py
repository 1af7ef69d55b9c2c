"""Finds notes by words and meaning. Several memories are ranked as if they were one."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NotRequired, TypedDict

from optmemd.core.blocks import Block
from optmemd.core.lines import name_of
from optmemd.core.records import Note
from optmemd.core.results import Line
from optmemd.core.timeline import day_of
from optmemd.core.words import STOP_WORDS
from optmemd.machine.settings import load_settings
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory
from optmemd.retrieval.candidates import Scores, matches, scored, weight_of
from optmemd.retrieval.embedding import meaning
from optmemd.retrieval.memories import Memories, key_of, split_key
from optmemd.retrieval.query import Query
from optmemd.retrieval.scoring import Ranking, Source, newest, ranked
from optmemd.retrieval.text.words import text_terms

MAX_SUMMARIES = 3
WEAK_COSINE = 0.3
WEAK_SHARE = 0.5  # of the query's weight, in the note that has most of it
WEAK_SHARE_BY_WORDS = 0.2
_SIMILAR_CANDIDATES = 1000
_FILLER_WEIGHT = 0.2  # in the query's vector, where the rarest word has 1


class Found(TypedDict):
    lines: list[Line]
    summaries: list[Line]
    semantic: bool
    meaning: str
    weak: NotRequired[bool]  # even the best of the lines has little to do with the query
    repeated: NotRequired[list[str]]  # the ids of the lines that stand for copies
    days: NotRequired[list[str]]  # the first and last, if the query's words chose them
    more: NotRequired[bool]  # those days have further notes
    notices: NotRequired[list[str]]


def find(
    memories: Memories,
    query: Query,
    has_daemon: bool,
    request_indexing: Callable[[str], object],
) -> Found:
    """Until it is shown, a note has its key in place of its id."""
    settings = load_settings()
    if query.days and not query.terms:
        return _of_days(memories, query, meaning.state(memories.at(0), settings, has_daemon))
    found = []
    for memory in memories:
        found.append(matches(memory, query.terms, exhaustive=query.has_dates))
        if found[-1].index_lags:
            request_indexing(memory.path)
    words, total = scored(found), sum(each.total for each in found)
    keeps_to_days = _days_hold_an_answer(memories, query, words)
    if keeps_to_days:
        query = query.within_days()
    similar, state = None, meaning.OFF
    if query.terms and all(term.endswith("*") for term in query.terms):  # these mean nothing
        state = meaning.state(memories.at(0), settings, has_daemon)
    elif settings.flag("search.semantic"):
        similar, state = meaning.similar(
            memories,
            settings,
            lambda embedder: embedder.embed_weighted(query.text, _emphasis(words, total)),
            total if query.has_dates else _SIMILAR_CANDIDATES,
            has_daemon,
            request_indexing,
        )
    source = _source(memories, query)
    ranking = ranked(query, words, similar, source)
    notes = _corrections_first(memories, ranking.notes, source.read)[: query.most]
    shown = Ranking(notes, ranking.repeated)
    result = _found(memories, shown, state)
    if notes and _is_weak(words, similar):
        result["weak"] = True
    elif not keeps_to_days:
        result["summaries"] = _summaries(memories, query, words, shown)
    if keeps_to_days:
        result["days"] = [query.first_day, query.last_day]
    return result


def _of_days(memories: Memories, query: Query, state: str) -> Found:
    query = query.within_days()
    source = _source(memories, query)
    notes, repeated = newest(query._replace(most=query.most + 1), _keys_of(memories, query), source)
    result = _found(memories, Ranking(notes[: query.most], repeated), state)
    result["days"] = [query.first_day, query.last_day]
    if len(notes) > query.most:
        result["more"] = True
    return result


def _found(memories: Memories, ranking: Ranking, state: str) -> Found:
    lines = {note.id: _line(memories, note.id) for note in ranking.notes}
    result: Found = {
        "lines": list(lines.values()),
        "summaries": [],
        "semantic": state == meaning.ON,
        "meaning": state,
    }
    if repeated := [name_of(line) for key, line in lines.items() if key in ranking.repeated]:
        result["repeated"] = repeated
    return result


def _source(memories: Memories, query: Query) -> Source:
    first, last = query.first_day.encode(), query.last_day.encode()
    successors: dict[int, tuple[int, ...]] = {}  # of the corrected notes that were read

    @cache
    def read(key: int) -> Note | None:
        position, note_id = split_key(key)
        memory = memories.at(position)
        if query.has_dates and not first <= memory.log.date(note_id) <= last:
            return None
        if memory.corrections.is_corrected(note_id):
            successors[key] = tuple(memory.corrections.latest(note_id))
        note = None if note_id in memory.corrections.redacted else memory.log.note(note_id)
        return note._replace(id=key) if note and position else note

    def identity(note: Note) -> Hashable:
        """A corrected note is no copy of one that stands, nor is another memory's."""
        return split_key(note.id)[0], note.text.lstrip(), successors.get(note.id)

    return Source(read, identity)


def _keys_of(memories: Memories, query: Query) -> list[int]:
    """Of the notes from its first day to its last, the newest last."""
    runs = [
        (memory.log.date(run.start), key_of(position, run.start), len(run))
        for position, memory in enumerate(memories)
        for run in memory.store.dates.timeline().between(
            day_of(query.first_day), day_of(query.last_day)
        )
    ]
    return [key for _, first, count in sorted(runs) for key in range(first, first + count)]


def _days_hold_an_answer(memories: Memories, query: Query, words: Scores) -> bool:
    """Otherwise "yesterday" may belong to the subject, as in "what counts as yesterday"."""
    if not query.days:
        return False
    keys = _keys_of(memories, query.within_days())
    best = max(map(words.notes.__getitem__, words.notes.keys() & keys), default=0)
    return best > WEAK_SHARE * sum(words.weights.values())


def _emphasis(words: Scores, total: int) -> Callable[[str], float]:
    """A name that half of the notes have must not decide what the query means."""
    rarest = weight_of(min(total, 1), total)

    @cache
    def of_word(word: str) -> float:
        terms = [term for term in text_terms(word) if term not in STOP_WORDS]
        weight = max((words.weights.get(term, rarest) for term in terms), default=0)
        return min(weight / rarest, 1) ** 2 if terms else _FILLER_WEIGHT

    return of_word


def _is_weak(words: Scores, similar: meaning.Similar | None) -> bool:
    best = max([*words.notes.values(), *words.summaries.values()], default=0)
    share = best / (sum(words.weights.values()) or 1)
    if similar:
        return share < WEAK_SHARE and similar.best_cosine < WEAK_COSINE
    return share < WEAK_SHARE_BY_WORDS


def _summaries(memories: Memories, query: Query, words: Scores, shown: Ranking) -> list[Line]:
    best, first, last = max(words.notes.values(), default=0), query.first_day, query.last_day
    blocks = [
        (-score, block.size, -block.first, position, block)
        for (position, block), score in words.summaries.items()
        if score >= best / 2 and _overlaps(memories.at(position), block, first, last)
    ]
    return _telling_summaries(memories, [each[-2:] for each in sorted(blocks)], shown)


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
    memories: Memories, blocks: list[tuple[int, Block]], shown: Ranking
) -> list[Line]:
    """Leaves out those that only repeat a note that is shown, or overlap a better one."""
    lines: dict[Block, Line] = {}
    for position, block in blocks:
        line = stored_line(memories.at(position), block)
        keys = Block(block.size, key_of(position, block.first))
        repeats = any(
            note.id in shown.repeated or keys.contains(Block(1, note.id))
            for note in shown.notes
            if note.text.rstrip(".") in line["text"]
        )
        overlaps = any(keys.contains(better) or better.contains(keys) for better in lines)
        if not repeats and not overlaps:
            lines[keys] = line
        if len(lines) == MAX_SUMMARIES:
            break
    return list(lines.values())
