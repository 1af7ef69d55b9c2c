"""The named features that the scorer weighs. docs/retrieval.md lists them."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from optmemd.retrieval.candidates import NEIGHBOURS, Passage
from optmemd.retrieval.corpus import Candidate, Corpus
from optmemd.retrieval.scoring import Features

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

_HALF_A_NOTE = 140
_NEAR_THE_BEST = 6  # a power, so that only a neighbour that fits nearly as well counts
_LEAST_OVERLAP = 0.02  # keeps the logarithm finite
_REWORDED = 0.6  # two notes with more overlap say one thing, even if they were saved together
_OPENING = 5  # and so do two that start with this many words in common
_SENTENCE_BYTES = 60
_BEST = 10
_EVEN = 8  # a power, so that it counts only if no candidate stands out
_FAIRLY_COVERED = 0.25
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
    brevity = max(math.log(_SENTENCE_BYTES / max(len(passage.text.encode()), 1)), 0)
    in_clauses = (
        math.fsum(map(telling.__getitem__, stems & telling.keys())) / math.sqrt(weight)
        for stems, weight in (passage.clauses if note.cues and telling else ())
    )
    return cosines | {
        "clause": max(in_clauses, default=0) / math.sqrt(len(note.stems - passage.ignored) or 1),
        "chatter": brevity * (1 - coverage),
        "shared": sum(telling.values()),
        "overlap": overlap,
        "cue_overlap": cue_overlap,
        "cue_gain": cue_gain,
        "cued": bool(note.cues),
        "coverage": coverage,
        "fit": overlap + cosine + cue_gain / 2,
    }


def add_of_pool(pool: Mapping[Candidate, Features], matched: Mapping[Candidate, Passage]) -> None:
    """Adds what the other candidates say of each."""
    best_first = sorted(pool, key=lambda note: -pool[note]["fit"])
    best = pool[best_first[0]]["fit"]
    crowd = sum(pool[note]["fit"] for note in best_first[:_BEST]) / _BEST
    evenness = max(crowd / best, 0) ** _EVEN if best > 0 else 1
    most_covered = max(features["coverage"] for features in pool.values())
    # Where no note has the text's words, as in another language, meaning has to do alone.
    strangeness = max(1 - most_covered / _FAIRLY_COVERED, 0)
    dates = sorted(note.age[0] for note in pool)
    by_key, explained = {note.key: note for note in pool}, set[str]()
    for note in best_first:
        features, passage = pool[note], matched[note]
        features["best_fit"], features["crowd"] = best, crowd
        features["crowded_chatter"] = features["chatter"] * evenness
        features["relative_coverage"] = features["coverage"] / (most_covered or 1)
        nearness = max(features.get("cosine", 0), features.get("cue_cosine", 0))
        features["strange_cosine"] = nearness * strangeness
        features["length"] = min(len(note.text) / _HALF_A_NOTE, 1)
        features["memory_size"] = math.log1p(note.among / 100)
        earlier = bisect_left(dates, note.age[0]) + bisect_right(dates, note.age[0])
        features["newness"] = earlier / 2 / len(dates)
        # Words that no better note has may be another subject of the text.
        own = passage.shared_with(note)
        new = own.keys() - explained - passage.ignored
        features["own_words"] = math.fsum(map(own.__getitem__, new))
        explained |= new
        # Notes that were written together share a subject, and often leave it to one of them.
        near = (by_key.get(note.key + step) for step in NEIGHBOURS)
        if neighbours := [each for each in near if each and each.date == note.date]:
            lacking = dict[str, float]()
            for each in neighbours:
                lacking |= passage.shared_with(each)
            weights = [w for s, w in lacking.items() if s not in own and s not in passage.ignored]
            features["borrowed"] = sum(weights) / passage.telling_weight
        beside = max(pool[each]["fit"] for each in (note, *neighbours))
        features["beside_best"] = (beside / best) ** _NEAR_THE_BEST if beside > 0 else 0


def of_pairs(
    corpus: Corpus,
    note: Candidate,
    others: Sequence[Candidate],
    meaning: Meaning | None,
    only_later: bool = False,
) -> dict[Candidate, Features]:
    """For a note with each of the others, leaving out its siblings and parts."""
    others = [e for e in others if not note.is_sibling_of(e) or _later(note, e).speaks_of_change]
    overlaps, cosines = _likeness(corpus, note, others, meaning)
    crowd = sum(sorted(map(sum, zip(overlaps, cosines, strict=True)), reverse=True)[_CROWD])
    pairs = {}
    for other, overlap, cosine in zip(others, overlaps, cosines, strict=True):
        later = _later(note, other)
        is_part = note.was_saved_with(other) and overlap < _REWORDED
        is_part = is_part and note.text.split()[:_OPENING] != other.text.split()[:_OPENING]
        if only_later and later is note or is_part and not later.speaks_of_change:
            continue
        pairs[other] = {
            "overlap": overlap,
            "log_overlap": math.log(overlap + _LEAST_OVERLAP),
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
            "rarest": max(map(corpus.rarity.__getitem__, own & other.stems), default=0),
            "same_name": not note.names.isdisjoint(other.names),
            "distance": abs(note.key - other.key),
        }
        for other, cosine in zip(others, _cosines(note, others, meaning), strict=True)
    ]


def _later(one: Candidate, other: Candidate) -> Candidate:
    return other if other.age > one.age else one


def _likeness(
    corpus: Corpus, note: Candidate, others: Sequence[Candidate], meaning: Meaning | None
) -> tuple[list[float], list[float]]:
    """The note's overlap and cosine with each other. Cues count where both have some."""
    own = {with_cues: note.telling(with_cues) for with_cues in (False, True)}
    corpus.weigh(own[True])
    rarity = corpus.rarity.__getitem__
    whole = {k: sum(map(rarity, v)) / math.sqrt(len(v)) if v else 1 for k, v in own.items()}
    overlaps = []
    for other in others:
        theirs = other.telling(with_cues := bool(note.cues and other.cues))
        shared = sum(map(rarity, own[with_cues] & theirs))
        overlaps.append(shared / whole[with_cues] / math.sqrt(len(theirs) or 1))
    return overlaps, _cosines(note, others, meaning)


def _cosines(note: Candidate, others: Sequence[Candidate], meaning: Meaning | None) -> list[float]:
    return meaning.between(note, others) if meaning else [0.0] * len(others)
