"""`search`: the best notes and summaries for a query. Several memories are ranked as one."""

import math
import sqlite3
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NotRequired, TypedDict

from optmemd.core.blocks import Block
from optmemd.core.lines import name_of
from optmemd.core.results import Line
from optmemd.core.timeline import day_of
from optmemd.machine.settings import load_settings
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory
from optmemd.retrieval import candidates, pipeline
from optmemd.retrieval.candidates import Filter, Passage, Reach
from optmemd.retrieval.corpus import Candidate, Corpus
from optmemd.retrieval.embedding import status
from optmemd.retrieval.index.lexicon import Effort
from optmemd.retrieval.memories import key_of, split_key
from optmemd.retrieval.pipeline import Question, Scored
from optmemd.retrieval.query import Query
from optmemd.retrieval.text.stems import stem
from optmemd.retrieval.text.words import names_in

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

MAX_SUMMARIES = 3
_SPARE_CANDIDATES = 30
_COMMON = 2000  # a word in more notes than this is followed only where it meets others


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
    memories: Sequence[Memory],
    query: Query,
    has_daemon: bool,
    request_indexing: Callable[[str], object],
) -> Found:
    settings, lagging = load_settings(), set[str]()
    if query.prefixes.issuperset(query.words):  # these mean nothing, and nor does no word
        meaning, state = None, status.state(memories[0], settings, has_daemon)
    else:
        meaning, state = status.meaning_of(memories, settings, lagging, has_daemon)
    result = Found(lines=[], summaries=[], semantic=state == status.ON, meaning=state)
    effort = Effort(most_behind=math.inf, sought=[stem(word) for word in query.words])
    try:
        with Corpus(memories, effort) as corpus:
            _fill(result, corpus, meaning, query)
    except sqlite3.Error:  # an index is being written, or its damage shows only now
        with Corpus(memories, effort._replace(trusts_index=False)) as corpus:
            _fill(result, corpus, meaning, query)
    for store in lagging | corpus.lagging:
        request_indexing(store)
    return result


def passage_of(corpus: Corpus, query: Query) -> Passage:
    passage = Passage(query.text, set(), query.words)  # whoever searches for a word means it
    candidates.look_up(corpus, [passage], True, query.prefixes, query.date_stems)
    return passage


def scored_for(
    corpus: Corpus, meaning: "Meaning | None", query: Query, passage: Passage
) -> list[Scored]:
    if meaning:
        meaning.centre()
    question = Question(
        "search", [passage], *_scope(corpus, query), query.names, not query.is_about_the_past
    )
    return pipeline.ranked(corpus, meaning, question)


def _fill(result: Found, corpus: Corpus, meaning: "Meaning | None", query: Query) -> None:
    if meaning:
        meaning.expect(query.text, is_query=True)
    passage = passage_of(corpus, query)
    keeps_to_days = bool(query.days) and _days_hold_an_answer(corpus, query, passage)
    if keeps_to_days:
        query = query.within_days()
        result["days"] = [query.first_day, query.last_day]
        if not query.words:
            return _list_days(result, corpus, query)
    bars = pipeline.scorer_for("search", meaning).bars
    scored = [
        each
        for each in scored_for(corpus, meaning, query, passage)
        if each.features["coverage"]
        or each.features["named_date"]
        or _nearness(each) > bars["cosine"]
    ]
    notes = [each.note for each in pipeline.successors_first(scored)]
    notes.sort(key=pipeline.passed_over(scored).__contains__)
    if " " not in query.text:  # whoever asks for a name alone wants the notes that have it
        notes.sort(key=lambda note: note.names.isdisjoint(names_in(query.text)))
    good = {
        each.note
        for each in scored
        if each.features["coverage"] > bars["weak_coverage"]
        or _nearness(each) > bars["weak_cosine"]
    }
    notes = _with_successors(corpus, notes, _scope(corpus, query)[1])
    notes = _standing_first(notes, good)[: query.most]
    repeated = {each.note for each in scored if each.has_copies}
    _show(result, corpus, notes, repeated)
    best = max((each.features["coverage"] for each in scored), default=0)
    summaries = {} if keeps_to_days else _summaries(corpus, query, passage, least=best / 2)
    if scored and not good and max(summaries.values(), default=0) <= bars["weak_coverage"]:
        result["weak"] = True
    else:
        result["summaries"] = _telling_summaries(corpus, list(summaries), notes, repeated)
    return None


def _nearness(scored: Scored) -> float:
    return max(scored.features.get("cosine", 0), scored.features.get("cue_cosine", 0))


def _scope(corpus: Corpus, query: Query) -> tuple[Reach, Filter | None]:
    """With a filter by date, even common words are followed through the whole log."""
    reach = Reach(
        query.most + _SPARE_CANDIDATES, _COMMON, in_all=None, leaders=2, has_neighbours=True
    )
    if not query.has_dates:
        return reach, None
    return reach._replace(per_word=-1), set(_keys_within(corpus, query)).__contains__


def _keys_within(corpus: Corpus, query: Query) -> list[int]:
    """Of the notes from its first day to its last, the newest last."""
    first, last = day_of(query.first_day), day_of(query.last_day)
    runs = [
        (memory.log.date(run.start), key_of(position, run.start), len(run))
        for position, memory in enumerate(corpus.memories)
        for run in memory.store.dates.timeline().between(first, last)
    ]
    return [key for _, start, count in sorted(runs) for key in range(start, start + count)]


def _days_hold_an_answer(corpus: Corpus, query: Query, passage: Passage) -> bool:
    """Otherwise "yesterday" may belong to the subject, as in "what counts as yesterday"."""
    if not query.words:
        return True
    notes = candidates.by_words(corpus, [passage], *_scope(corpus, query.within_days()))
    return any(sum(passage.shared_with(note).values()) > passage.weight / 2 for note in notes)


def _list_days(result: Found, corpus: Corpus, query: Query) -> None:
    newest = candidates.different(corpus, reversed(_keys_within(corpus, query)), query.most + 1)
    has_copies = pipeline.without_copies(newest, query.names)
    _show(result, corpus, list(has_copies)[: query.most], {n for n in has_copies if has_copies[n]})
    if len(has_copies) > query.most:
        result["more"] = True


def _show(result: Found, corpus: Corpus, notes: list[Candidate], repeated: set[Candidate]) -> None:
    places = {note: split_key(note.key) for note in notes}
    lines = {n: stored_line(corpus.memories[at], Block(1, i)) for n, (at, i) in places.items()}
    result["lines"] = list(lines.values())
    if names := [name_of(line) for note, line in lines.items() if note in repeated]:
        result["repeated"] = names


def _with_successors(
    corpus: Corpus, notes: list[Candidate], is_eligible: Filter | None
) -> list[Candidate]:
    """A successor stands above what it replaces, even without the words."""
    order: list[Candidate] = []
    for note in notes:
        if not note.stands:
            position, note_id = split_key(note.key)
            later = corpus.memories[position].corrections.with_successors([note_id])[1:]
            keys = [key_of(position, each) for each in reversed(later)]
            order += corpus.read([key for key in keys if not is_eligible or is_eligible(key)])
        order.append(note)
    return list(dict.fromkeys(order))


def _standing_first(notes: list[Candidate], good: set[Candidate]) -> list[Candidate]:
    """A withdrawn note follows the good matches, but not the weak ones that come after them."""
    end = max((at + 1 for at, note in enumerate(notes) if note in good), default=0)
    parts = notes[:end], notes[end:]
    return [note for part in parts for note in sorted(part, key=lambda note: not note.standing)]


def _summaries(
    corpus: Corpus, query: Query, passage: Passage, least: float
) -> dict[tuple[int, Block], float]:
    """By the memory's position and the block, the share of the query that each has. Best first."""
    weights = {
        form: passage.rarity[asked] * share for form, (asked, share) in passage.forms.items()
    }
    found = []
    for position, lexicon in corpus.lexicons():
        for block, stems in lexicon.summaries(weights, least * passage.weight):
            coverage = round(sum(passage.shared(stems).values()) / passage.weight, 3)
            span = (
                coverage and coverage >= least and lexicon.memory.store.dates.timeline().span(block)
            )
            if span and span[0] <= query.last_day and query.first_day <= span[-1]:
                found.append((-coverage, block.size, -block.first, position, block))
    return {(position, block): -share for share, _, _, position, block in sorted(found)}


def _telling_summaries(
    corpus: Corpus,
    blocks: list[tuple[int, Block]],
    notes: list[Candidate],
    repeated: set[Candidate],
) -> list[Line]:
    """Leaves out those that only repeat a note that is shown, or overlap a better one."""
    lines: dict[Block, Line] = {}
    for position, block in blocks:
        line = stored_line(corpus.memories[position], block)
        keys = Block(block.size, key_of(position, block.first))
        repeats = any(
            note in repeated or keys.contains(Block(1, note.key))
            for note in notes
            if note.text.rstrip(".") in line["text"]
        )
        if not repeats and not any(keys.contains(e) or e.contains(keys) for e in lines):
            lines[keys] = line
        if len(lines) == MAX_SUMMARIES:
            break
    return list(lines.values())
