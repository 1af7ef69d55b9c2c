"""Which notes bear on a prompt or an error. docs/recall.md has the rules and their reasons."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from optmemd.core.everyday import EVERYDAY_WORDS
from optmemd.search.likeness import speaks_of_change, total_weight, words_of

_EVERYDAY_WEIGHT = 0.3
_IMAGINED_NOTES = 20  # in a memory of three notes, a word in all three is not yet common
_FULL_CHARS = 140
_LEADERS = 6  # the notes for which a successor is sought
_SURE_MARGIN = 0.1  # of likeness above a rule's `alike`
_SAME_WORDING = 0.55
_USUAL_NOTES = 200


class Rule(NamedTuple):
    meaning_share: float
    gate: float  # for the best note
    floor: float  # for the others
    reach: float  # how far below the best they may be
    growth: float  # of gate and floor, when the memory grows by a factor of e
    alike: float  # from here on, a later note may outdate an earlier one
    change_bonus: float
    length_bonus: float = 0.25  # short texts resemble any other more easily
    outdated_penalty: float = 0.15
    passage_penalty: float = 0.02  # when the passages grow by a factor of e

    def stricter(self, by: float) -> "Rule":
        return self._replace(gate=self.gate + by, floor=self.gate + by)


BY_WORDS = Rule(0, gate=0.43, floor=0.42, reach=0.1, growth=0.02, alike=0.2, change_bonus=0.06)
WITH_MEANING = Rule(
    0.5, gate=0.53, floor=0.5, reach=0.1, growth=0.01, alike=0.33, change_bonus=0.09
)


class Candidate(NamedTuple):
    key: int
    date: str
    text: str
    words: frozenset[str]
    fit: float  # to the passage that it fits best, from 0 to 1
    matched: frozenset[str]


class Choice(NamedTuple):
    key: int
    matched: frozenset[str]  # empty if it was found by meaning, or as a successor
    successors: list[int]  # later notes that seem to outdate it


Cosine = Callable[[int, int], float]


def weight(word: str, holders: int, notes: int) -> float:
    """Up to 1, whatever the size of the memory."""
    notes += _IMAGINED_NOTES
    rarity = 1 - math.log(min(max(holders, 1), notes - 1)) / math.log(notes)
    return rarity * _EVERYDAY_WEIGHT if is_everyday(word) else rarity


def is_everyday(word: str) -> bool:
    return word in _everyday_stems()


def chosen(
    candidates: Sequence[Candidate],
    weights: Mapping[str, float],
    cosine: Cosine | None,
    rule: Rule,
    notes: int,
    passages: int,
) -> list[Choice]:
    """The best first, and a note before any that it seems to outdate."""
    fit = {each.key: each.fit for each in candidates}
    penalty = dict.fromkeys(fit, 0.0)
    successors: dict[int, list[int]] = {key: [] for key in fit}
    totals = {each.key: total_weight(each.words, weights) or 1 for each in candidates}
    leaders = sorted(candidates, key=lambda each: -each.fit)[:_LEADERS]
    for old in sorted(leaders, key=_age):
        for new in candidates:
            if _age(new) <= _age(old) or not (shared := old.words & new.words):
                continue
            overlap = total_weight(shared, weights) / math.sqrt(totals[old.key] * totals[new.key])
            alike = 0.6 * overlap + 0.4 * cosine(old.key, new.key) if cosine else overlap
            if alike + rule.change_bonus <= rule.alike:
                continue
            alike += rule.change_bonus * speaks_of_change(new.text)
            sureness = min(max((alike - rule.alike) / _SURE_MARGIN, 0), 1)
            # The new wording of a fact often lacks the words by which it is asked for.
            fit[new.key] = max(fit[new.key], new.fit + sureness * (fit[old.key] - new.fit))
            if sureness:
                successors[old.key].append(new.key)
            if overlap > _SAME_WORDING and old.matched <= new.words:
                penalty[old.key] = rule.outdated_penalty
    scores = {
        each.key: fit[each.key] + rule.length_bonus * min(len(each.text) / _FULL_CHARS, 1)
        for each in candidates
    }
    raised = rule.growth * math.log(max(notes / _USUAL_NOTES, 1))
    raised += rule.passage_penalty * math.log(passages)
    best = max(scores.values(), default=0)
    if best <= rule.gate + raised:
        return []
    kept = {
        each.key: each
        for each in candidates
        if scores[each.key] > max(rule.floor + raised + penalty[each.key], best - rule.reach)
    }
    order = _successors_first(sorted(kept, key=lambda key: -scores[key]), successors)
    return [Choice(key, kept[key].matched, successors[key]) for key in order]


def _successors_first(keys: list[int], successors: Mapping[int, list[int]]) -> list[int]:
    order: dict[int, None] = {}

    def place(key: int) -> None:
        for later in keys:
            if later in successors[key] and later not in order:
                place(later)
        order[key] = None

    for key in keys:
        place(key)
    return list(order)


def _age(candidate: Candidate) -> tuple[str, int]:
    return candidate.date, candidate.key


@cache
def _everyday_stems() -> frozenset[str]:
    return frozenset(words_of(EVERYDAY_WORDS))
