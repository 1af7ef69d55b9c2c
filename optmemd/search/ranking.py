"""From scores to an order. docs/search.md gives the reasons and the measurements."""

import time
from collections.abc import Callable, Mapping
from heapq import nlargest
from itertools import islice

from optmemd.core.records import Note

KEYWORD_SHARE = 0.4  # of a hybrid score; the rest is meaning
LENGTH_PENALTY = 0.2  # BM25's b
CONTEXT_SHARE = 0.35
CONTEXT_REACH = 2
NEAR_EQUAL = 0.93
_TYPICAL_CHARS = 100
_CANDIDATES = 150


def ranked(
    keywords: Mapping[int, float],
    meaning: Mapping[int, float] | None,
    read: Callable[[int], Note | None],
    most: int,
) -> list[Note]:
    """`read` gives None for a note that is filtered out."""
    notes = _best(keywords, read, most + _CANDIDATES) | _best(
        meaning or {}, read, most + _CANDIDATES
    )
    own = {
        note_id: keywords.get(note_id, 0)
        / (1 + LENGTH_PENALTY * (len(note.text) / _TYPICAL_CHARS - 1))
        for note_id, note in notes.items()
    }
    if meaning is not None:
        best = max(own.values(), default=0) or 1
        own = {
            note_id: KEYWORD_SHARE * score / best + (1 - KEYWORD_SHARE) * meaning.get(note_id, 0)
            for note_id, score in own.items()
        }

    def with_context(note: Note) -> tuple[float, int]:
        """Notes written together are about the same thing, so a hit vouches for its neighbours."""
        around = range(note.id - CONTEXT_REACH, note.id + CONTEXT_REACH + 1)
        same_day = (n for n in around if n != note.id and n in notes and notes[n].date == note.date)
        return own[note.id] + CONTEXT_SHARE * max(
            map(own.__getitem__, same_day), default=0
        ), note.id

    # Context only decides who else gets in. The order is by each note's own score.
    # Length does not count there: a fact's newer value often takes more words.
    in_order = _newer_first_among_equals(list(notes.values()), keywords if meaning is None else own)
    sure = -(-most // 3)
    chosen = {*in_order[:sure], *nlargest(most - sure, in_order[sure:], with_context)}
    return [note for note in in_order if note in chosen]


def _best(
    scores: Mapping[int, float], read: Callable[[int], Note | None], most: int
) -> dict[int, Note]:
    """Reads each batch in the order of its ids, so that it opens no memory twice."""
    best_first = iter(sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True))
    notes: dict[int, Note] = {}
    spare = 1  # grows while a filter turns most of them down
    while batch := list(islice(best_first, max(most - len(notes), 0) * spare)):
        found = {note_id: read(note_id) for note_id in sorted(batch)}
        notes |= {note_id: note for note_id in batch if (note := found[note_id])}
        spare *= 2
    return dict(islice(notes.items(), most))


def _newer_first_among_equals(notes: list[Note], scores: Mapping[int, float]) -> list[Note]:
    leader, group_of = float("inf"), {}
    for note in sorted(notes, key=lambda note: -scores[note.id]):
        if scores[note.id] < leader * NEAR_EQUAL:
            leader = scores[note.id]
        group_of[note.id] = leader
    tomorrow = time.strftime("%Y-%m-%d", time.localtime(time.time() + 86_400))
    date_of = {note.id: note.date if note.date <= tomorrow else "" for note in notes}  # or a typo
    return sorted(notes, key=lambda n: (group_of[n.id], date_of[n.id], n.id), reverse=True)
