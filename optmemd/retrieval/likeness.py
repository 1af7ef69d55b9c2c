"""How sure we are that a note repeats or outdates an earlier one."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from optmemd.core.words import STOP_WORDS
from optmemd.retrieval.text.words import text_terms

MOST_MATCHES = 2
CANDIDATES = 12  # the notes that are compared in full
HOLDERS_OF_A_WORD = 200  # only the newest are followed
_HOLDERS_IN_ALL = 400
_CROWD = 4  # the runners-up, which show how alike any notes on this subject are
_CROWD_SHARE = 0.5

_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|s|e|ly)\b")
STEM_LETTERS = 6
_CHANGE = re.compile(
    r"\b(?:now|nowadays|no longer|no more|any ?more|instead of|moved|switched|replace[ds]"
    r"|supersede[ds]|changed|migrated|renamed|upgraded|raised|lowered|dropped|removed|gone|retired"
    r"|deprecated|uninstalled|shut down|took over|old|used to|previous(?:ly)?|former(?:ly)?|since"
    r"|as of)\b"
)


class Rule(NamedTuple):
    meaning_share: float
    change_bonus: float  # for a note that speaks of a change
    bar: float


BY_WORDS = Rule(meaning_share=0, change_bonus=0.06, bar=0.185)
WITH_MEANING = Rule(meaning_share=0.4, change_bonus=0.09, bar=0.28)


class Match(NamedTuple):
    score: float
    note_id: int


def words_of(text: str) -> list[str]:
    """Each once, and cut to a stem."""
    return stems_of([term for term in text_terms(text) if term not in STOP_WORDS])


def stems_of(terms: Iterable[str]) -> list[str]:
    words = _ENDING.sub("", " ".join(terms)).split()
    return list(dict.fromkeys([word[:STEM_LETTERS] if word.isalpha() else word for word in words]))


def speaks_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text.lower()))


def rarity(holders: int, notes: int) -> float:
    """A word's weight. Every note counts, the new one too."""
    return math.log((notes + 1) / min(max(holders, 1), notes))


def candidates(
    weights: Mapping[str, float],
    holders_of: Callable[[str], Sequence[int]],
    is_eligible: Callable[[int], bool],
) -> list[int]:
    """The notes that share most of the rarer words. The work does not grow with the memory."""
    shared: dict[int, float] = {}
    followed = 0
    for word in sorted(weights, key=weights.__getitem__, reverse=True):
        holders, weight = holders_of(word), weights[word]
        for note_id in holders:
            shared[note_id] = shared.get(note_id, 0) + weight
        followed += len(holders)
        if followed >= _HOLDERS_IN_ALL:
            break
    found = []
    for note_id in sorted(shared, key=shared.__getitem__, reverse=True):
        if is_eligible(note_id):
            found.append(note_id)
            if len(found) == CANDIDATES:
                break
    return found


def total_weight(words: Iterable[str], weights: Mapping[str, float]) -> float:
    return sum(map(weights.__getitem__, words))


def overlap(own: Mapping[str, float], other: Collection[str], other_weight: float) -> float:
    """From 0 to 1. `own` holds the weight of each of the new note's words."""
    shared = total_weight(own.keys() & other, own)
    return shared and shared / math.sqrt(sum(own.values()) * other_weight)


def matches(
    text: str, overlaps: Mapping[int, float], cosines: Mapping[int, float] | None
) -> list[Match]:
    """The surest first. A score is the distance above the bar."""
    rule = BY_WORDS if cosines is None else WITH_MEANING
    alike = {note_id: (1 - rule.meaning_share) * each for note_id, each in overlaps.items()}
    for note_id, cosine in (cosines or {}).items():
        alike[note_id] += rule.meaning_share * cosine
    ranked = sorted(((each, note_id) for note_id, each in alike.items()), reverse=True)
    crowd = sum(each for each, _ in ranked[MOST_MATCHES : MOST_MATCHES + _CROWD]) / _CROWD
    bar = rule.bar + _CROWD_SHARE * crowd
    if speaks_of_change(text):
        bar -= rule.change_bonus
    return [Match(each - bar, note_id) for each, note_id in ranked[:MOST_MATCHES] if each > bar]
