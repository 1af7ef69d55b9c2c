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

_NEAR_THE_BEST = 6  # a power, so that only a neighbour that fits nearly as well counts
_HALF_A_NOTE = 140
_LEAST_OVERLAP = 0.02  # keeps the logarithm finite
_CROWD = slice(2, 6)  # the runners-up, which show how alike any notes on a subject are


def of_match(note: Candidate, passage: Passage, cosines: Features) -> Features:
    """How a note matches one passage. `fit` sums that up, for the features of the pool."""
    shared = passage.shared_with(note)
    telling = sum([weight for each, weight in shared.items() if each not in passage.ignored])
    size = max(len(note.stems - passage.ignored), 1)
    overlap = telling / math.sqrt(passage.telling_weight * size)
    return cosines | {
        "shared": telling,
        "overlap": overlap,
        "coverage": sum(shared.values()) / passage.weight,
        "fit": overlap + cosines.get("cosine", 0),
    }


def add_of_pool(pool: Mapping[Candidate, Features], matched: Mapping[Candidate, Passage]) -> None:
    """Adds what the other candidates say of each."""
    best = max(features["fit"] for features in pool.values())
    most_covered = max(features["coverage"] for features in pool.values()) or 1
    dates = sorted(note.age[0] for note in pool)
    by_key = {note.key: note for note in pool}
    for note, features in pool.items():
        features["best_fit"] = best
        features["relative_coverage"] = features["coverage"] / most_covered
        features["length"] = min(len(note.text) / _HALF_A_NOTE, 1)
        features["memory_size"] = math.log1p(note.among / 100)
        earlier = bisect_left(dates, note.age[0]) + bisect_right(dates, note.age[0])
        features["newness"] = earlier / 2 / len(dates)
        # Notes that were written together share a subject, and often leave it to one of them.
        near = (by_key.get(note.key + step) for step in NEIGHBOURS)
        if neighbours := [each for each in near if each and each.date == note.date]:
            passage = matched[note]
            own, lacking = passage.shared_with(note), dict[str, float]()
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
    after: str | None = None,
) -> dict[Candidate, Features]:
    """For a note with each of the others, or with those dated after a day."""
    own = note.telling
    corpus.weigh(own)
    rarity = corpus.rarity.__getitem__
    whole = sum(map(rarity, own)) / math.sqrt(len(own)) if own else 1
    overlaps = [
        sum(map(rarity, own & each.telling)) / whole / math.sqrt(len(each.telling) or 1)
        for each in others
    ]
    cosines = meaning.between(note.key, [e.key for e in others]) if meaning else [0.0] * len(others)
    crowd = sum(sorted(map(sum, zip(overlaps, cosines, strict=True)), reverse=True)[_CROWD])
    return {
        other: {
            "overlap": overlap,
            "log_overlap": math.log(overlap + _LEAST_OVERLAP),
            "cosine": cosine,
            "crowd": crowd / (_CROWD.stop - _CROWD.start),
            "change": (other if other.age > note.age else note).speaks_of_change,
        }
        for other, overlap, cosine in zip(others, overlaps, cosines, strict=True)
        if after is None or other.age[0] > after
    }
