"""The one tokenizer: from a note, a query or a prompt to its words."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from optmemd.core.words import STOP_WORDS, UNSPACED, folded
from optmemd.retrieval.text.english import EVERYDAY_WORDS
from optmemd.retrieval.text.stems import stem

_LETTER = rf"(?:(?![{UNSPACED}])[^\W_]|[\u0900-\u0963\u0966-\u0dff])"  # with Indic vowel signs
_ASCII_CHUNK = re.compile(r"[a-z0-9]+(?:[-_./:@][a-z0-9]+)*(?:\+\+|#)?")
_SEPARATORS = re.compile("[-_./:@]")
_NAME = re.compile(r"\b(?=\w*?(?:[_./][A-Za-z]|-\w|[a-z][A-Z]))[A-Za-z]\w+(?:[-./]\w+)*", re.ASCII)
_HAS_JOINT = re.compile(r"[-_./A-Z](?:(?<![A-Z])\w|(?<=[a-z][A-Z]))")  # far quicker than _NAME
_HAS_HUMP = re.compile("[a-z][A-Z]")
_CAMEL = re.compile(r"\b[A-Za-z]*[a-z][A-Z][A-Za-z]*")
_HUMPS = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VOWEL_POINTS = "[\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]"  # optional in Hebrew and Arabic


def words_of(text: str) -> list[str]:
    """Words, the parts of each identifier and the identifier whole, and pairs of CJK characters."""
    camels = _CAMEL.findall(text) if _HAS_HUMP.search(text) else ()
    words = [hump.lower() for camel in camels for hump in _HUMPS.findall(camel)]
    plain = folded(text)
    if plain.isascii():
        chunks = _ASCII_CHUNK.findall(plain)
    else:  # these patterns are slow to compile, so only such text pays for them
        plain = re.sub(_VOWEL_POINTS, "", plain)
        chunks = re.findall(rf"{_LETTER}+(?:[-_./:@]{_LETTER}+)*(?:\+\+|#)?", plain)
        for run in re.findall(f"[{UNSPACED}]+", plain):
            words += [*run, *map(str.__add__, run, run[1:])]
    for chunk in chunks:
        if chunk.isalnum():
            words.append(chunk)
        else:
            parts = _SEPARATORS.split(chunk.replace("++", "plusplus").replace("#", "sharp"))
            words += [*parts, "".join(parts)] if len(parts) > 1 else parts
    return words


def stems_of(text: str) -> set[str]:
    return set().union(*map(_stems_of_piece, text.split()))


@lru_cache(maxsize=20_000)
def _stems_of_piece(piece: str) -> tuple[str, ...]:
    return tuple(map(stem, words_of(piece)))


def names_in(text: str) -> frozenset[str]:
    """The identifiers that are made of several words, such as `payments.max_concurrency`."""
    names = _NAME.findall(text) if _HAS_JOINT.search(text) else ()
    return frozenset(_SEPARATORS.sub("", name.lower()) for name in names)


def keywords_of(text: str) -> list[str]:
    """The words to look for. Stop words, and characters in a pair, only if there are no others."""
    words = words_of(text)
    pairs = "" if text.isascii() else "".join(w for w in words if len(w) == 2 and not w.isascii())
    kept = [w for w in words if w not in STOP_WORDS and not (len(w) == 1 and w in pairs)]
    return list(dict.fromkeys(kept or words))


def spans_of(query: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the text has the query's keywords, in any of their forms."""
    wanted = set(map(stem, keywords_of(query)))
    for word in re.finditer(rf"{_LETTER}+|[{UNSPACED}]", text):
        if not wanted.isdisjoint(_stems_of_piece(word[0])):
            yield word.span()
    for pair in re.finditer(f"(?=([{UNSPACED}]{{2}}))", text):
        if pair[1] in wanted:
            yield pair.span(1)


def date_stem(year: str, month: str, day: str) -> str:
    """What stands for a date in the word index. No word has an underscore."""
    return f"{year}_{month}_{day}"


@cache
def stop_stems() -> frozenset[str]:
    return frozenset(map(stem, STOP_WORDS))


@cache
def everyday_stems() -> frozenset[str]:
    return stop_stems().union(map(stem, EVERYDAY_WORDS.split()))
