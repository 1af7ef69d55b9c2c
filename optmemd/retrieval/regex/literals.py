"""What any line that a regex matches must contain, as a query on a trigram index."""

import re
import warnings
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MOST_TRIGRAMS = 12  # of one literal: more would narrow nothing further
_MOST_BRANCHES = 64
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")


def case_folded(text: str) -> str:
    """Characters that `re` takes as equal fold alike, wherever they stand."""
    return text.replace("İ", "i").replace("ı", "i").replace("\0", " ").casefold()


def trigram_query(regex: str) -> str | None:
    """None if the regex requires no three characters in a row."""
    with warnings.catch_warnings(action="ignore"):
        return _required(_parser.parse(regex, re.IGNORECASE))


def plain_text(regex: str) -> str | None:
    """In lower case, if the regex is nothing but ASCII text."""
    with warnings.catch_warnings(action="ignore"):
        sequence = _parser.parse(regex, re.IGNORECASE)
    if all(op.name == "LITERAL" and value < 128 for op, value in sequence):
        return "".join(chr(value) for _, value in sequence).lower()
    return None


def _required(sequence: Any) -> str | None:
    needs: list[str | None] = []
    literal = ""
    for op, value in sequence:
        if op.name == "LITERAL" and not 0xD800 <= value <= 0xDFFF:
            literal += chr(value)
            continue
        needs += [_trigrams(literal), _required_by(op.name, value)]
        literal = ""
    found = list(filter(None, [*needs, _trigrams(literal)]))[:_MOST_BRANCHES]
    return " AND ".join(found) or None


def _required_by(op: str, value: Any) -> str | None:
    if op in ("SUBPATTERN", "ASSERT") or op in _REPEATS and value[0] > 0:
        return _required(value[-1])
    if op == "ATOMIC_GROUP":
        return _required(value)
    if op == "BRANCH" and len(value[1]) <= _MOST_BRANCHES:
        branches = [_required(branch) for branch in value[1]]
        if all(branches):
            return "(" + " OR ".join(f"({branch})" for branch in branches) + ")"
    return None


def _trigrams(literal: str) -> str | None:
    text = case_folded(literal)
    trigrams = list(dict.fromkeys(text[at : at + 3] for at in range(len(text) - 2)))
    spread = trigrams[:: len(trigrams) // _MOST_TRIGRAMS + 1]
    return " AND ".join('"' + trigram.replace('"', '""') + '"' for trigram in spread) or None
