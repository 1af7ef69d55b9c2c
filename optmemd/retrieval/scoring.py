"""From scores to an order."""

import math
import time
from collections.abc import Callable, Hashable, Mapping
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from optmemd.core.records import Note
from optmemd.retrieval.candidates import Scores
from optmemd.retrieval.embedding.meaning import Similar
from optmemd.retrieval.query import Query
from optmemd.retrieval.tally import best_first
from optmemd.retrieval.updates import latest_word

KEYWORD_SHARE = 0.3  # of a hybrid score; the rest is meaning
LENGTH_PENALTY = 0.2  # BM25's b
BORROWED_SHARE = 0.3  # of the weight of a term that only a neighbour has
DATE_BONUS = 0.2
CONTEXT_BONUS = 0.35
CONTEXT_FADE = 0.1  # a neighbour this far below the best score gives 1/e of the bonus
CONTEXT_REACH = 2
NEAR_EQUAL = 0.93
_TYPICAL_CHARS = 100
_CANDIDATES = 150
_MOST_COPIES_READ = 2000


class Source(NamedTuple):
    read: Callable[[int], Note | None]  # None for a note that is filtered out
    identity: Callable[[Note], Hashable]  # the same for copies


class Ranking(NamedTuple):
    notes: list[Note]
    repeated: set[int]  # those that stand for copies


def ranked(query: Query, words: Scores, similar: Similar | None, source: Source) -> Ranking:
    wanted = query.most + _CANDIDATES
    candidates = _best(words.notes, source, wanted)
    if similar:
        candidates |= _best(similar.scores, source, wanted)
    notes, repeated = _without_copies(list(candidates.values()), source, query)
    neighbours = {note.id: _neighbours(note, notes) for note in notes.values()}
    own = _keyword_scores(notes, neighbours, words)
    if similar:
        own = {
            key: KEYWORD_SHARE * score + (1 - KEYWORD_SHARE) * similar.scores.get(key, 0)
            for key, score in own.items()
        }
    bonus = {key: DATE_BONUS * query.names(note.date) for key, note in notes.items()}
    own = {key: score + bonus[key] for key, score in own.items()}
    best = max(own.values(), default=0)

    def with_context(note: Note) -> tuple[float, int]:
        """Notes written together are about the same thing, so a hit vouches for its neighbours."""
        beside = max(map(own.__getitem__, neighbours[note.id]), default=-math.inf)
        return own[note.id] + CONTEXT_BONUS * math.exp((beside - best) / CONTEXT_FADE), note.id

    # Context only decides who else gets in. The order is by each note's own score.
    if similar:
        in_order = _newer_first_among_equals(list(notes.values()), own)
        in_order = latest_word(query.text, in_order, similar, _believed_date())
    else:  # length does not count: a fact's newer value often takes more words
        top = max(words.notes.values(), default=0) or 1
        plain = {key: words.notes[key] / top + bonus[key] for key in notes}
        in_order = _newer_first_among_equals(list(notes.values()), plain)
    sure = -(-query.most // 3)
    chosen = {*in_order[:sure], *nlargest(query.most - sure, in_order[sure:], with_context)}
    return Ranking([note for note in in_order if note in chosen], repeated)


def newest(query: Query, keys: list[int], source: Source) -> Ranking:
    """`keys` has the newest last."""
    found = _best({key: place for place, key in enumerate(keys)}, source, query.most)
    notes, repeated = _without_copies(list(found.values()), source, query)
    return Ranking(sorted(notes.values(), key=lambda n: (n.date, n.id), reverse=True), repeated)


def _best(scores: Mapping[int, float], source: Source, most: int) -> dict[int, Note]:
    """`most` different texts. Reads each batch in the order of its ids, to open no memory twice."""
    keys = iter(best_first(scores))
    notes: dict[int, Note] = {}
    texts = set[Hashable]()
    spare = 1  # grows while a filter turns most of them down
    while batch := list(islice(keys, (most - len(texts)) * spare)):
        found = {key: source.read(key) for key in sorted(batch)}
        for note in filter(None, map(found.get, batch)):
            notes[note.id] = note
            texts.add(source.identity(note))
            if len(texts) == most or len(notes) == most + _MOST_COPIES_READ:
                return notes
        spare *= 2
    return notes


def _without_copies(
    notes: list[Note], source: Source, query: Query
) -> tuple[dict[int, Note], set[int]]:
    """Keeps the newest of each text, or the one of a day that the query names."""
    copies: dict[Hashable, list[Note]] = {}
    for note in notes:
        copies.setdefault(source.identity(note), []).append(note)
    kept, repeated, date_of = {}, set(), _believed_date()
    for note, *others in copies.values():
        if others:
            note = max(note, *others, key=lambda n: (query.names(n.date), date_of(n), n.id))
            repeated.add(note.id)
        kept[note.id] = note
    return kept, repeated


def _neighbours(note: Note, notes: Mapping[int, Note]) -> list[int]:
    around = range(note.id - CONTEXT_REACH, note.id + CONTEXT_REACH + 1)
    return [n for n in around if n in notes and n != note.id and notes[n].date == note.date]


def _keyword_scores(
    notes: Mapping[int, Note], neighbours: Mapping[int, list[int]], words: Scores
) -> dict[int, float]:
    """About 1 for the best. A note often leaves its subject to the one before it."""
    held = {key: words.terms_in(key) for key in notes if neighbours[key] and key in words.notes}
    own, borrowed = {}, {}
    for key, note in notes.items():
        length = 1 + LENGTH_PENALTY * (len(note.text) / _TYPICAL_CHARS - 1)
        own[key] = words.notes.get(key, 0) / length
        beside = {term for n in neighbours[key] for term in held.get(n, ())}
        borrowed[key] = math.fsum(
            map(words.weights.__getitem__, beside.difference(held.get(key, ())))
        )
    best = max(own.values(), default=0) or 1
    return {key: (own[key] + BORROWED_SHARE * borrowed[key]) / best for key in notes}


def _believed_date() -> Callable[[Note], str]:
    """A date in the future is a typo, and counts as the oldest."""
    tomorrow = time.strftime("%Y-%m-%d", time.localtime(time.time() + 86_400))
    return lambda note: note.date if note.date <= tomorrow else ""


def _newer_first_among_equals(notes: list[Note], scores: Mapping[int, float]) -> list[Note]:
    leader, group_of = float("inf"), {}
    for note in sorted(notes, key=lambda note: -scores[note.id]):
        if scores[note.id] < leader * NEAR_EQUAL:
            leader = scores[note.id]
        group_of[note.id] = leader
    date_of = _believed_date()
    return sorted(notes, key=lambda n: (group_of[n.id], date_of(n), n.id), reverse=True)
