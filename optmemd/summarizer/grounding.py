"""Checks that a model's line invents nothing. Lexical, so it needs no second model."""

import re
import unicodedata
from collections.abc import Sequence

from optmemd.core.errors import MemoError
from optmemd.core.text import checked_line, quoted
from optmemd.core.words import STOP_WORDS, UNSPACED, folded

MIN_GROUNDED_SHARE = 0.5
_STEM_CHARS = 4
_SHORTEST_CLAIM = 3  # words
_NUMBER_WORDS = re.findall(r"\w+", "zero one two three four five six seven eight nine ten eleven")
_SIZE = re.compile(r"\d+ ?[KMGT]B", re.IGNORECASE)
_THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_LABEL = re.compile(
    r"\A(?:#(?:\S+:)?\d+(?:-\d+)?:?(?: \d{4}-\d\d-\d\d)?|summary:)\s+", re.IGNORECASE
)
_WORD = re.compile(rf"[{UNSPACED}]+|(?:(?![{UNSPACED}])[^\W\d_])+")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:\.\d+)*")
_TOKEN = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_.@/:-]*[A-Za-z0-9_])?")
_LOOKS_LIKE_IDENTIFIER = re.compile(r"[\d_@]|[a-z][A-Z]|\w\w\.\w|/.*/")


class Rejected(Exception):
    """Says why, in words that the model can act on."""


def without_thinking(answer: str) -> str:
    return _THINKING.sub("", answer).strip()


def accepted_line(answer: str, sources: Sequence[str], limit: int) -> str:
    """The answer as a line, if `sources` bear it out. They are texts without ids or dates."""
    text = without_thinking(answer)
    if (label := _LABEL.match(text)) and not any(label[0].strip() in source for source in sources):
        text = text[label.end() :]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" and text.count(text[0]) == 2:
        text = text[1:-1]
    try:
        line = checked_line(text, limit, "summary")
    except MemoError as error:
        raise Rejected(str(error)) from None
    known = unicodedata.normalize("NFKC", " ; ".join(sources))
    claimed = unicodedata.normalize("NFKC", line)
    if line.endswith((":", "：")) or not _is_grounded(claimed, known):
        raise Rejected(f"{quoted(line)} does not summarise the notes. Use their own words.")
    if invented := _invented_numbers(claimed, known) or _invented_identifiers(claimed, known):
        raise Rejected(f"{quoted(invented[0])} is not in the notes. Leave it out.")
    return line


def _is_grounded(line: str, known: str) -> bool:
    units, known_units = _units(line), _units(known)
    if not units or not known_units:
        return bool(_NUMBER.search(line)) or len(line) > 3 and folded(line) in folded(known)
    clauses = map(_units, re.split(r"[.;!?。；] ?", line))
    if any(len(clause) >= _SHORTEST_CLAIM and not clause & known_units for clause in clauses):
        return False
    return len(units & known_units) >= MIN_GROUNDED_SHARE * len(units)


def _units(text: str) -> set[str]:
    """Word beginnings, which survive inflection; or characters, where words have no spaces."""
    units = set[str]()
    for word in _WORD.findall(folded(text)):
        if re.match(f"[{UNSPACED}]", word):
            # Hiragana is mostly grammar, which a summary is free to change.
            units.update(re.sub("[ぁ-ゟ]", "", word) or word)
        elif word not in STOP_WORDS:
            units.add(word[:_STEM_CHARS])
    return units


def _invented_numbers(line: str, known: str) -> list[str]:
    numbers = {_plain(number) for number in _NUMBER.findall(_in_digits(known))}
    invented = [number for number in _NUMBER.findall(line) if _plain(number) not in numbers]
    # "One" is seldom a count.
    counts = set(re.findall("[a-z]+", line.lower())) & set(_NUMBER_WORDS[2:])
    invented += [word for word in sorted(counts) if _in_digits(word) not in numbers]
    sizes = {_squashed(size) for size in _SIZE.findall(known)}
    return invented + [
        size for size in _SIZE.findall(line) if sizes and _squashed(size) not in sizes
    ]


def _in_digits(text: str) -> str:
    digits = {word: str(number) for number, word in enumerate(_NUMBER_WORDS)}
    return re.sub("[a-z]+", lambda word: digits.get(word[0], word[0]), text.lower())


def _plain(number: str) -> str:
    return number.replace(",", "").lstrip("0") or "0"


def _invented_identifiers(line: str, known: str) -> list[str]:
    # Beside db-stg, db-prod is a name and not just two words.
    families = tuple(re.findall(r"\b[a-z]+-(?=[a-z])", known.lower()))
    known = _squashed(known)
    return [
        token
        for token in _TOKEN.findall(line)
        if (_LOOKS_LIKE_IDENTIFIER.search(token) or token.lower().startswith(families))
        and re.search("[A-Za-z]", token)
        and _squashed(token) not in known
        # "v1/v2" lists two things; "src/app/main" names one.
        and not (token.count("/") == 1 and all(_squashed(p) in known for p in token.split("/")))
    ]


def _squashed(text: str) -> str:
    """The text without separators, so that "8MB" and "3-day" are found in "8 MB" and "3 days"."""
    return re.sub(r"[\s-]", "", text.lower())
