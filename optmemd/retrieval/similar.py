"""Similar notes: those that a new one may repeat or outdate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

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
            each
            for note in corpus.read([note_id])
            for _, each in likely_earlier(corpus, meaning, note)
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


def earlier_candidates(corpus: Corpus, note: Candidate) -> list[Candidate]:
    """The standing notes before it in the log, or in another memory, that share its rarer words."""
    look_up(corpus, passages := [Passage(" ".join([note.text, *note.cues]), set())], is_typed=False)
    withdrawn = [memory.corrections.is_corrected for memory in corpus.memories]

    def stands(key: int) -> bool:
        position, note_id = split_key(key)
        return not withdrawn[position](note_id)

    found = by_words(corpus, passages, _REACH, stands, before=note.key)
    return list(pipeline.without_copies(found, lambda date: False))


def likely_earlier(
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
