"""Similar notes: those that a new one may repeat or outdate, and all such pairs for `review`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.results import Line
from optmemd.machine.settings import Settings
from optmemd.memory.echoes import compared
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.retrieval import pipeline
from optmemd.retrieval.candidates import Passage, Reach, by_words, look_up
from optmemd.retrieval.corpus import Candidate, Corpus
from optmemd.retrieval.index.lexicon import Effort
from optmemd.retrieval.memories import split_key

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

MOST_NAMED = 2
_REACH = Reach(pool=12, in_all=400)
_INDEXING_SECONDS = 0.6
_MOST_TO_EMBED = 500
_NOTES_AT_ONCE = 20_000  # that `review` goes through before it lets go of those it has read


class Pair(NamedTuple):
    probability: float
    old: int
    new: int


def similar_to(
    memories: Sequence[Memory],
    note_id: int,
    request_indexing: Callable[[str], object],
    settings: Settings | None = None,
) -> list[Line]:
    """For a note of the first memory. With `settings`, their model has a say if it loads."""
    for memory in memories:
        memory.refresh()
    meaning = None
    if settings:
        from optmemd.retrieval.embedding.status import lazy_meaning

        with suppress(MemoError):  # status tells why there is no model
            meaning = lazy_meaning(memories, settings)
    if meaning and (saved := memories[0].log.note(note_id)):
        meaning.expect(saved.text, is_query=False)
    with Corpus(memories, Effort(_INDEXING_SECONDS)) as corpus:
        found = [
            each for note in corpus.read([note_id]) for _, each in _likely(corpus, meaning, note)
        ]
    for store in corpus.lagging:
        request_indexing(store)
    own, lines = memories[0], []
    for position, other in (split_key(each.key) for each in found):
        (memory := memories[position]).refresh()  # one may have been redacted meanwhile
        would_expire = memory is own and own.corrections.would_expire_with(other, note_id)
        if not (memory.corrections.is_corrected(other) or would_expire):
            lines.append(compared(own, marked_line(memory, other), note_id))
    return lines


def likely_pairs(memory: Memory, settings: Settings) -> tuple[list[Pair], bool]:
    """The surest first, and whether meaning was used. The note with the later date is the new."""
    from optmemd.retrieval.embedding.status import meaning_of

    meaning, _ = meaning_of([memory], settings, set(), inline=_MOST_TO_EMBED)
    pairs, count = [], memory.log.count
    with Corpus([memory], Effort(math.inf, math.inf, unindexed=count)) as corpus:
        for note_id in range(count):
            if note_id % _NOTES_AT_ONCE == 0:
                corpus.forget_notes()
            for note in corpus.read([note_id]):
                for probability, other in _likely(corpus, meaning, note):
                    old, new = sorted((other, note), key=lambda each: each.age)
                    pairs.append(Pair(probability, old.key, new.key))
    return sorted(pairs, reverse=True), meaning is not None


def earlier_candidates(corpus: Corpus, note: Candidate) -> list[Candidate]:
    """The standing notes before it in the log, or in another memory, that share its rarer words."""
    look_up(corpus, passages := [Passage(" ".join([note.text, *note.cues]), set())], is_typed=False)
    withdrawn = [memory.corrections.is_corrected for memory in corpus.memories]

    def stands(key: int) -> bool:
        position, note_id = split_key(key)
        return not withdrawn[position](note_id)

    found = by_words(corpus, passages, _REACH, stands, before=note.key)
    return list(pipeline.without_copies(found, lambda date: False))


def _likely(
    corpus: Corpus, meaning: Meaning | None, note: Candidate
) -> list[tuple[float, Candidate]]:
    if not (others := note.stands and earlier_candidates(corpus, note)):
        return []
    judged = pipeline.outdates(corpus, meaning, note, others).items()
    likely = [
        (chance, other)
        for other, (chance, bar) in judged
        # Of notes that were saved together, one may say "now" and outdate nothing.
        if chance > (pipeline.LIKELY if note.was_saved_with(other) else bar)
    ]
    return sorted(likely, key=lambda each: (each[0], each[1].key), reverse=True)[:MOST_NAMED]
