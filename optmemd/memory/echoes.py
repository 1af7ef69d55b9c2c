"""Tells by their words whether one text repeats another."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property

from optmemd.core.results import Line
from optmemd.core.words import STOP_WORDS, UNSPACED, folded
from optmemd.memory.memory import Memory

# Slow to compile, and most notes that are saved are like no other.
_WORD = rf"[{UNSPACED}]|\d+(?:[-.:]\d+)*|[^\W\d_{UNSPACED}]+"
_CLAUSE_END = r"[.,;!?](?:\s|$)|[。，、；！？]"
_STEM_LETTERS = 4
_DENIALS = {"no", "not", "t", "never", "nicht", "kein", "pas", "non", "nao", "не", "不", "没"}
_FILLERS = STOP_WORDS - _DENIALS - {"after", "before", "from", "to"}


def compared(memory: Memory, earlier: Line, note_id: int) -> Line:
    """The earlier note's line, which tells if it is the one to keep should the later repeat it."""
    note = memory.log.note(note_id)
    is_own = earlier.get("project") == memory.project
    if note and not is_own and note.text == earlier["text"]:
        earlier["is_same"] = True
    elif note and not (is_own and memory.corrections.would_expire_with(note_id, earlier["first"])):
        if _is_thinner(note.text, earlier["text"]):
            earlier["says_more"] = "surely"
        elif _may_be_thinner(note.text, earlier["text"]):
            earlier["says_more"] = "perhaps"
    return earlier


def _is_thinner(note: str, other: str) -> bool:
    """Whether a note is the other with words left out, none of which turns its sense."""
    own, others = _words(note), _words(other)
    remaining = iter(others)
    is_within = len(own) < len(others) and all(word in remaining for word in own)
    return is_within and _DENIALS.isdisjoint(set(others) - set(own))


def _may_be_thinner(note: str, other: str) -> bool:
    """Whether a note has fewer words than another by so many that a detail may be missing."""
    return len(set(_words(note))) + 2 <= len(set(_words(other)))


class Echoes:
    """Which notes a summary may repeat. In doubt, it may."""

    def __init__(self, summary: str, other_sources: Callable[[], Iterable[str]]) -> None:
        self._stems = _stems(summary)
        self._clauses = [_stems(clause) for clause in re.split(_CLAUSE_END, summary)]
        self._other_sources = other_sources

    def may_say(self, note: str) -> bool:
        own = _stems(note)
        if not own or not _scripts(own) <= _scripts(self._stems):  # it may be a translation
            return True
        shared = own & self._stems
        if any(len(shared & whole) * 2 > len(whole) for whole in (own, *self._clauses)):
            return True
        return bool(shared) and not shared <= self._explained

    @cached_property
    def _explained(self) -> set[str]:
        return _stems(" ".join(self._other_sources()))


def _words(text: str) -> list[str]:
    return [word for word in re.findall(_WORD, folded(text)) if word not in _FILLERS]


def _stems(text: str) -> set[str]:
    words = set(_words(text)) - STOP_WORDS
    return {w if w[0].isdigit() else w.removesuffix("s")[:_STEM_LETTERS] for w in words}


def _scripts(stems: set[str]) -> set[str]:
    return {unicodedata.name(stem[0], "").partition(" ")[0] for stem in stems if stem.isalpha()}
