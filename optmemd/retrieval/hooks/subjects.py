"""Whole subjects: a rule that was saved as several notes is of no use in part."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from optmemd.retrieval import features, pipeline
from optmemd.retrieval.corpus import SUBJECT_SPAN, Candidate, Corpus
from optmemd.retrieval.memories import key_of, split_key

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

_MOST_COMPLETED = 16  # more notes than this do not fit anyway


class Choice(NamedTuple):
    key: int
    matched: frozenset[str] = frozenset()  # stems; none if it was found in another way
    successors: frozenset[int] = frozenset()  # later notes that seem to outdate it
    part_of: int | None = None  # the key of the first note that was chosen of its subject


def with_parts(corpus: Corpus, meaning: Meaning | None, chosen: Sequence[Choice]) -> list[Choice]:
    """One note of each subject first, so that each gets room, and then their other parts."""
    known = {choice.key: choice for choice in chosen}
    firsts, parts = list[Choice](), dict[int, Choice]()
    for choice in chosen:
        if choice.key in parts:
            continue
        firsts.append(choice)
        for note in corpus.read([choice.key]) if len(firsts) <= _MOST_COMPLETED else ():
            for part in corpus.read(_other_parts(corpus, meaning, note)):
                if known.get(part.key) not in firsts:
                    own = known.get(part.key, Choice(part.key))
                    parts.setdefault(part.key, own._replace(part_of=choice.key))
    return [*firsts, *parts.values()]


def _other_parts(corpus: Corpus, meaning: Meaning | None, note: Candidate) -> list[int]:
    """The keys of what stands for its parts, and for theirs, in the order of the log."""
    scorer, found = pipeline.scorer_for("parts", meaning), [note]
    others = saved_with(corpus, note)
    bar = scorer.bars["session" if note.session else "cued" if note.cues else "plain"]
    for part in found:  # which grows
        if others := [each for each in others if each not in found]:
            pairs = zip(others, features.of_parts(corpus, part, others, meaning), strict=True)
            found += [each for each, pair in pairs if scorer.probability(pair) > bar]
    return sorted({key for part in found[1:] for key in part.standing})


def saved_with(corpus: Corpus, note: Candidate) -> list[Candidate]:
    """The other notes of its session and day that lie near it in the log."""
    position, note_id = split_key(note.key)
    log, date = corpus.memories[position].log, note.date.encode()
    near = range(max(note_id - SUBJECT_SPAN, 0), min(note_id + SUBJECT_SPAN + 1, log.count))
    keys = [key_of(position, each) for each in near if each != note_id and log.date(each) == date]
    return list(filter(note.was_saved_with, corpus.read(keys)))
