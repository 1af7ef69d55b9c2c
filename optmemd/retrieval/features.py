"""Which notes bear on a prompt or an error."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from optmemd.retrieval.likeness import speaks_of_change, total_weight, words_of
from optmemd.retrieval.text.everyday import EVERYDAY_WORDS

_EVERYDAY_WEIGHT = 0.3
_IMAGINED_NOTES = 20  # in a memory of three notes, a word in all three is not yet common
_FULL_CHARS = 140
_MUCH_OF_A_NOTE = 0.4
_LEADERS = 6  # the notes for which a successor is sought
_SURE_MARGIN = 0.1  # of likeness above a rule's `alike`
_SAME_WORDING = 0.55
_USUAL_NOTES = 200


class Rule(NamedTuple):
    gate: float
    growth: float  # what a note loses when its memory grows by a factor of e
    alike: float  # from here on, a later note may outdate an earlier one
    change_bonus: float
    reach: float = 0.04  # how far below the best the others may be
    clear_margin: float = 0.08  # above the gate, a note is shown however good the best is
    outdated_margin: float = 0.15  # the same for one that a later note rewords
    length_bonus: float = 0.25  # short texts resemble any other more easily
    name_bonus: float = 0.1
    passage_penalty: float = 0.02  # when the passages grow by a factor of e


BY_WORDS = Rule(gate=0.42, growth=0.04, alike=0.2, change_bonus=0.06)
WITH_MEANING = Rule(gate=0.49, growth=0.035, alike=0.33, change_bonus=0.09)


class Candidate(NamedTuple):
    key: int
    among: int  # the notes of its memory
    date: str
    text: str
    words: frozenset[str]
    fit: float  # to the passage that it fits best, from 0 to 1
    matched: frozenset[str]
    is_named: bool = False  # it has an identifier of the text's, and few other notes do


class Choice(NamedTuple):
    key: int
    matched: frozenset[str]  # empty if it was found by meaning, or as a successor
    successors: list[int]  # later notes that seem to outdate it


class _Link(NamedTuple):
    old: int
    new: int
    sureness: float
    is_rewording: bool  # it says nearly the same, and has every word that matched


Cosine = Callable[[int, int], float]


def weight(word: str, holders: int, notes: int) -> float:
    """Up to 1, whatever the size of the memory."""
    notes += _IMAGINED_NOTES
    rarity = 1 - math.log(min(max(holders, 1), notes - 1)) / math.log(notes)
    return rarity * _EVERYDAY_WEIGHT if is_everyday(word) else rarity


def is_everyday(word: str) -> bool:
    return word in _everyday_stems()


def could_pass(candidate: Candidate, rule: Rule) -> bool:
    """Whether its fit would do for a note of full length."""
    return candidate.fit + rule.length_bonus - _size_penalty(candidate, rule) > rule.gate


def chosen(
    candidates: Sequence[Candidate],
    weights: Mapping[str, float],
    cosine: Cosine | None,
    rule: Rule,
    passages: int,
) -> list[Choice]:
    """The best first, and a note before any that it seems to outdate."""
    links = list(_links(candidates, weights, cosine, rule))
    scores = _scores(candidates, weights, links, rule, passages)
    best = max(scores.values(), default=0)
    near_best = max(best - rule.reach, rule.gate)
    least = dict.fromkeys(scores, min(near_best, rule.gate + rule.clear_margin))
    successors: dict[int, list[int]] = {key: [] for key in scores}
    for link in links:
        successors[link.old].append(link.new)
        if link.is_rewording:
            least[link.old] = rule.gate + rule.outdated_margin
    kept = {each.key: each for each in candidates if scores[each.key] > least[each.key]}
    order = _successors_first(sorted(kept, key=lambda key: -scores[key]), successors)
    return [Choice(key, kept[key].matched, successors[key]) for key in order]


def _links(
    candidates: Sequence[Candidate], weights: Mapping[str, float], cosine: Cosine | None, rule: Rule
) -> Iterator[_Link]:
    """From each of the best notes, the oldest first, to the later ones that are like it."""
    totals = {each.key: total_weight(each.words, weights) or 1 for each in candidates}
    leaders = sorted(candidates, key=lambda each: -each.fit)[:_LEADERS]
    for old in sorted(leaders, key=_age):
        for new in candidates:
            if _age(new) <= _age(old):
                continue
            shared = total_weight(old.words & new.words, weights)
            overlap = shared / math.sqrt(totals[old.key] * totals[new.key])
            alike = 0.6 * overlap + 0.4 * cosine(old.key, new.key) if cosine else overlap
            if alike + rule.change_bonus > rule.alike and speaks_of_change(new.text):
                alike += rule.change_bonus
            if alike > rule.alike:
                sureness = min((alike - rule.alike) / _SURE_MARGIN, 1)
                is_rewording = overlap > _SAME_WORDING and old.matched <= new.words
                yield _Link(old.key, new.key, sureness, is_rewording)


def _scores(
    candidates: Sequence[Candidate],
    weights: Mapping[str, float],
    links: Sequence[_Link],
    rule: Rule,
    passages: int,
) -> dict[int, float]:
    """The new wording of a fact often lacks the words by which it is asked for, so it inherits."""
    own = {each.key: each.fit for each in candidates}
    fit = dict(own)
    for old, new, sureness, _ in links:
        fit[new] = max(fit[new], own[new] + sureness * (fit[old] - own[new]))
    return {
        each.key: fit[each.key]
        + rule.length_bonus * min(max(len(each.text) / _FULL_CHARS, _covered(each, weights)), 1)
        + rule.name_bonus * each.is_named
        - _size_penalty(each, rule)
        - rule.passage_penalty * math.log(passages)
        for each in candidates
    }


def _size_penalty(candidate: Candidate, rule: Rule) -> float:
    return rule.growth * math.log(max(candidate.among / _USUAL_NOTES, 1))


def _covered(candidate: Candidate, weights: Mapping[str, float]) -> float:
    """1 if the text has much of the note. That is no chance resemblance."""
    share = total_weight(candidate.matched, weights) / (total_weight(candidate.words, weights) or 1)
    telling = sum(not is_everyday(word) for word in candidate.matched)
    return share / _MUCH_OF_A_NOTE if telling > 1 or (telling and share > _MUCH_OF_A_NOTE) else 0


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
