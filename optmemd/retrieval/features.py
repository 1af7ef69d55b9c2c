"""The named features that the scorer weighs. docs/retrieval.md lists them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from optmemd.core.text import MAX_TEXT_BYTES
from optmemd.retrieval.candidates import NEIGHBOURS, Passage
from optmemd.retrieval.corpus import IMAGINED_NOTES, Candidate, Corpus
from optmemd.retrieval.scoring import Features

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

_SENTENCE_BYTES = 60  # a prompt of a whole sentence is not taken for small talk
_OPENING = 5  # two notes that start with this many words in common are about one thing
_CROWD = slice(2, 6)  # the runners-up, which show how alike any notes on a subject are


def of_match(note: Candidate, passage: Passage, cosines: Features) -> Features:
    """How a note matches one passage. `fit` sums that up, for the features of the pool."""
    shared = passage.shared_with(note)
    telling = {each: weight for each, weight in shared.items() if each not in passage.ignored}

    def overlap_with(stems: set[str]) -> float:
        own = passage.shared(stems) if note.cues else telling
        size = max(len(stems - passage.ignored), 1)
        weight = sum([weight for each, weight in own.items() if each in telling])
        return weight / math.sqrt(passage.telling_weight * size)

    overlap, cosine = overlap_with(note.text_stems), cosines.get("cosine", 0)
    cue_overlap = max(map(overlap_with, note.cue_stems), default=0) if telling else 0
    cue_gain = max(cue_overlap - overlap, 0)
    if note.cues and cosines:
        cue_gain += max(cosines["cue_cosine"] - cosines["centred_cosine"], 0)
    coverage = sum(shared.values()) / passage.weight
    # Small talk is short in any language, and what a note shares with it is chance.
    size = len(passage.text.encode()) or 1
    return cosines | {
        "chatter": (1 - coverage) / math.sqrt(size),
        "small_talk": (1 - coverage) * max(math.log(_SENTENCE_BYTES / size), 0),
        "shared": sum(telling.values()),
        "overlap": overlap,
        "cue_overlap": cue_overlap,
        "cue_gain": cue_gain,
        "cued": bool(note.cues),
        "coverage": coverage,
        "fit": max(overlap, cue_overlap) + cosine,
    }


def add_of_pool(
    pool: Mapping[Candidate, Features],
    matched: Mapping[Candidate, Passage],
    meaning: Meaning | None,
) -> None:
    """Adds what the other candidates say of each."""
    fits = [features["fit"] for features in pool.values()]
    count = len(pool) + IMAGINED_NOTES  # a few notes are no crowd
    best, crowd = max(fits), math.fsum(fits) / count
    most_covered = max(features["coverage"] for features in pool.values())
    # Where no note has the text's words, as in another language, meaning has to do alone.
    strangeness = 1 - math.sqrt(most_covered)
    to_the_rest = meaning.to_the_rest(list(pool)) if meaning else [0] * len(pool)
    by_key = {note.key: note for note in pool}
    for (note, features), likeness in zip(pool.items(), to_the_rest, strict=True):
        features["best_fit"], features["crowd"] = best, crowd
        features["commonness"] = likeness / count
        features["relative_coverage"] = features["coverage"] / (most_covered or 1)
        features["shortfall"] = most_covered**2 - features["coverage"] ** 2
        features["strange_cosine"] = features.get("cosine", 0) * strangeness
        features["length"] = min(2 * len(note.text) / MAX_TEXT_BYTES, 1)
        features["memory_size"] = math.log(note.among + IMAGINED_NOTES)
        # Notes that were written together share a subject, and often leave it to one of them.
        near = (by_key.get(note.key + step) for step in NEIGHBOURS)
        if neighbours := [each for each in near if each and each.date == note.date]:
            passage, lacking = matched[note], dict[str, float]()
            for each in neighbours:
                lacking |= passage.shared_with(each)
            own = passage.shared_with(note)
            weights = [w for s, w in lacking.items() if s not in own and s not in passage.ignored]
            features["borrowed"] = sum(weights) / passage.telling_weight
            features["beside"] = max(pool[e]["fit"] for e in (note, *neighbours)) - features["fit"]


def of_pairs(
    corpus: Corpus,
    note: Candidate,
    others: Sequence[Candidate],
    meaning: Meaning | None,
    only_later: bool = False,
) -> dict[Candidate, Features]:
    """For a note with each of the others, leaving out the siblings that identifiers tell apart.

    A sibling with a plain word for its subject may have taken the other's place, as an owner does.
    """
    others = [e for e in others if not (_differ_in_names(note, e) and note.is_sibling_of(e))]
    overlaps, cosines = _overlaps(corpus, note, others), _cosines(note, others, meaning)
    crowd = sum(sorted(map(sum, zip(overlaps, cosines, strict=True)), reverse=True)[_CROWD])
    own, pairs = note.telling(with_cues=False), {}
    for other, overlap, cosine in zip(others, overlaps, cosines, strict=True):
        later = other if other.age > note.age else note
        if only_later and later is note:
            continue
        pairs[other] = {
            "may_be_part": note.was_saved_with(other)
            and not later.speaks_of_change
            and note.text.split()[:_OPENING] != other.text.split()[:_OPENING],
            "root_overlap": math.sqrt(overlap),
            "rarest": _rarest(corpus, own & other.text_stems),
            "cosine": cosine,
            "crowd": crowd / (_CROWD.stop - _CROWD.start),
            "change": note.speaks_of_change or other.speaks_of_change,
        }
    return pairs


def of_parts(
    corpus: Corpus, note: Candidate, others: Sequence[Candidate], meaning: Meaning | None
) -> list[Features]:
    """For a note with each of those that were saved with it: whether they have one subject."""
    corpus.weigh(own := note.telling(with_cues=True))
    return [
        {
            "cosine": cosine,
            "rarest": _rarest(corpus, own & other.stems),
            "same_name": not note.names.isdisjoint(other.names),
            "distance": abs(note.key - other.key),
        }
        for other, cosine in zip(others, _cosines(note, others, meaning), strict=True)
    ]


def _differ_in_names(one: Candidate, other: Candidate) -> bool:
    return bool(one.names - other.names and other.names - one.names)


def _rarest(corpus: Corpus, stems: set[str]) -> float:
    return max(map(corpus.rarity.__getitem__, stems), default=0)


def _overlaps(corpus: Corpus, note: Candidate, others: Sequence[Candidate]) -> list[float]:
    """Cues count where both notes have some."""
    own = {with_cues: note.telling(with_cues) for with_cues in (False, True)}
    corpus.weigh(own[True])
    rarity = corpus.rarity.__getitem__
    whole = {k: sum(map(rarity, v)) / math.sqrt(len(v)) if v else 1 for k, v in own.items()}
    overlaps = []
    for other in others:
        theirs = other.telling(with_cues := bool(note.cues and other.cues))
        shared = sum(map(rarity, own[with_cues] & theirs))
        overlaps.append(shared / whole[with_cues] / math.sqrt(len(theirs) or 1))
    return overlaps


def _cosines(note: Candidate, others: Sequence[Candidate], meaning: Meaning | None) -> list[float]:
    return meaning.between(note, others) if meaning else [0.0] * len(others)
