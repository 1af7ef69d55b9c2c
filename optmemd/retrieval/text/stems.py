"""From a word to its stem, and to the stems that it may have been meant for."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from string import ascii_lowercase
from typing import Any

import snowballstemmer

from optmemd.retrieval.text.english import IRREGULAR_VERBS

_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "LATIN": "english",
    "TAMIL": "tamil",
}
_IN_LATIN_SCRIPT = ("dutch", "french", "german", "italian", "portuguese", "spanish", "swedish")
_VERBS = [verb.split("/") for verb in IRREGULAR_VERBS.split()]
_VERB_OF = {form: forms[0] for forms in _VERBS for form in forms}
_HEBREW_PREFIXES = re.compile("^[ובכלמשה]{1,3}(?=...)")
_SHORTEST_ROOT = 5
_LONGEST_ENDING = 4
_LONG_WORD = 7  # one other letter in a shorter word makes another word
_stemming = threading.Lock()  # a stemmer holds the word that it works on


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """The stem of a folded word, by the language that its script suggests."""
    language = _BY_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0])
    if "א" <= word[0] <= "ת":  # "the", "and", "in" and the like are written as prefixes
        return _HEBREW_PREFIXES.sub("", word)
    if language == "russian":  # folding took the breve off endings such as -ый
        word = re.sub("(?<=[аеиоуыя])и$", "й", word)
    return _stems_in(language, [_VERB_OF.get(word, word)])[0] or word if language else word


def starts_of(word_stem: str) -> set[str]:
    """Letters with which each word of that stem starts, for a plain scan of unindexed text."""
    irregular = [form for forms in _VERBS if stem(forms[0]) == word_stem for form in forms]
    return {word_stem[: max(3, len(word_stem) - 1)], *irregular}


def root(word: str) -> str | None:
    """How its other forms may start, in whichever language of the Latin script it is."""
    shortest = max(_SHORTEST_ROOT, len(word) - _LONGEST_ENDING)
    roots = (_stems_in(language, [word])[0] for language in _IN_LATIN_SCRIPT)
    return min((r for r in roots if len(r) >= shortest and word.startswith(r)), default=None)


def respellings(word: str) -> set[str]:
    """The stems of what a word may have been before one slip of the fingers."""
    spellings = []
    for at in range(1, min(len(word), _LONG_WORD - 1)):
        start, end = word[:at], word[at:]
        spellings.append(start + end[1:2] + end[0] + end[2:])
        spellings += [start + letter + end for letter in ascii_lowercase]
        if len(word) >= _LONG_WORD or start[-1] == end[0]:
            spellings.append(start + end[1:])
        if len(word) >= _LONG_WORD:
            spellings += [start + letter + end[1:] for letter in ascii_lowercase]
    return set(_stems_in("english", spellings))


def _stems_in(language: str, words: Iterable[str]) -> list[str]:
    with _stemming:
        return list(_stemmer(language).stemWords(words))


@cache
def _stemmer(language: str) -> Any:
    stemmer = snowballstemmer.stemmer(language)
    stemmer.maxCacheSize = 0  # PyStemmer's own cache is slower than stemming again
    return stemmer
