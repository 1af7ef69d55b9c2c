"""The keywords of a note or a query. SQLite stems the English ones."""

import re

from optmemd.core.dates import MONTHS, dates_in
from optmemd.core.words import STOP_WORDS, UNSPACED, folded

MAX_QUERY_TERMS = 40

_LETTER = rf"(?:(?![{UNSPACED}])[^\W_]|[\u0900-\u0963\u0966-\u0dff])"  # with Indic vowel signs
_ASCII_CHUNK = re.compile(r"[a-z0-9]+(?:[-_./:@][a-z0-9]+)*(?:\+\+|#)?")
_SEPARATORS = re.compile("[-_./:@]")
_CAMEL = re.compile(r"\b[A-Za-z]*[a-z][A-Z][A-Za-z]*")
_HUMPS = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VOWEL_POINTS = "[\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]"  # optional in Hebrew and Arabic
_PREFIX = re.compile(r"(?<![*\w])(\w\w+)\*(?![*\w])")


def text_terms(text: str) -> list[str]:
    """Words, the parts of each identifier and the identifier whole, and pairs of CJK characters."""
    terms = [hump.lower() for word in _CAMEL.findall(text) for hump in _HUMPS.findall(word)]
    plain = folded(text)
    if plain.isascii():
        chunks = _ASCII_CHUNK.findall(plain)
    else:  # these patterns are slow to compile, so only such text pays for them
        chunks = re.findall(rf"{_LETTER}+(?:[-_./:@]{_LETTER}+)*(?:\+\+|#)?", plain)
        for run in re.findall(f"[{UNSPACED}]+", plain):
            terms += [*run, *map(str.__add__, run, run[1:])]
    for chunk in chunks:
        if chunk.isalnum():
            terms.append(chunk)
        else:
            parts = _SEPARATORS.split(chunk.replace("++", "plusplus").replace("#", "sharp"))
            terms += [*parts, "".join(parts)] if len(parts) > 1 else parts
    return terms


def indexed_terms(text: str) -> list[str]:
    if text.isascii():
        return text_terms(text)
    from optmemd.retrieval.text.languages import stem

    terms = text_terms(re.sub(_VOWEL_POINTS, "", text))
    return terms + [stem(term) for term in terms if not term.isascii()]


def date_terms(date: str) -> list[str]:
    return _calendar_terms(date[:4], MONTHS[(int(date[5:7]) - 1) % 12], date[8:])


def query_terms(query: str) -> list[str]:
    """The only syntax is a star at the end of a word, which its term keeps."""
    terms = text_terms(query if query.isascii() else re.sub(_VOWEL_POINTS, "", query))
    prefixes = {term for word in _PREFIX.findall(query) for term in text_terms(word)[-1:]}
    pairs = "".join(term for term in terms if len(term) == 2 and not term.isascii())
    terms = [f"{term}*" if term in prefixes else term for term in terms]
    # Stop words, and characters that a pair covers, count only when there is nothing else.
    terms = [t for t in terms if t not in STOP_WORDS and not (len(t) == 1 and t in pairs)] or terms
    for year, month, day in dates_in(query):
        terms += _calendar_terms(year, MONTHS[int(month) - 1], day)
    return list(dict.fromkeys(terms))[:MAX_QUERY_TERMS]


def _calendar_terms(year: str, month: str, day: str) -> list[str]:
    terms = [month, year, year and f"{month}{year}", day and f"{month}{int(day)}"]
    return [term for term in terms if term]
