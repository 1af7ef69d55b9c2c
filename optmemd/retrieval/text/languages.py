"""A word's other forms, beyond the regular English ones that SQLite stems itself."""

from __future__ import annotations

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_IN_LATIN_SCRIPT = ("dutch", "french", "german", "italian", "portuguese", "spanish", "swedish")
_IRREGULAR_VERBS = """
become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
choose/chose/chosen come/came draw/drew/drawn drive/drove/driven eat/ate/eaten fall/fell/fallen
feel/felt find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got
give/gave/given go/went grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept
know/knew/known lead/led leave/left lose/lost make/made mean/meant meet/met pay/paid run/ran
say/said see/saw/seen sell/sold send/sent sing/sang/sung sleep/slept speak/spoke/spoken spend/spent
stick/stuck take/took/taken teach/taught tell/told think/thought throw/threw/thrown wear/wore/worn
win/won write/wrote/written
"""
_VERB_OF = {form: verb for verb in _IRREGULAR_VERBS.split() for form in verb.split("/")}
IRREGULAR_FORMS = tuple(_VERB_OF)
_SHORTEST_ROOT = 5
_LONGEST_ENDING = 4
_stemming = threading.Lock()  # a stemmer holds the word that it works on


def forms(term: str) -> set[str]:
    return {stem(term), *_VERB_OF.get(term, term).split("/")}


@lru_cache(maxsize=20_000)
def stem(term: str) -> str:
    """By the language that its script suggests. Any other term stays as it is."""
    language = _BY_SCRIPT.get(unicodedata.name(term[0], "").partition(" ")[0])
    if language == "russian":  # folding took the breve off endings such as -ый
        term = re.sub("(?<=[аеиоуыя])и$", "й", term)
    return _stem_in(language, term) or term if language else term


def root(term: str) -> str | None:
    """How its other forms may start, in whichever language of the Latin script it is."""
    shortest = max(_SHORTEST_ROOT, len(term) - _LONGEST_ENDING)
    if len(term) <= shortest or not (term.isascii() and term.isalpha()):
        return None
    stems = (_stem_in(language, term) for language in _IN_LATIN_SCRIPT)
    return min((s for s in stems if len(s) >= shortest and term.startswith(s)), default=None)


def _stem_in(language: str, term: str) -> str:
    with _stemming:
        return str(_stemmer(language).stemWord(term))


@cache
def _stemmer(language: str) -> Any:
    import snowballstemmer

    return snowballstemmer.stemmer(language)
