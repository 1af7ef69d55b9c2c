"""From a query's term to what FTS5 is asked. A term has only letters, digits and a final star."""

import re
import sqlite3
from collections.abc import Iterable, Sequence

from optmemd.core.dates import MONTHS
from optmemd.retrieval.text.languages import forms, root, stem

_SHORTEST_PREFIX = 4
_MOST_WORDS_READ = 200
_MOST_COMPLETIONS = 12
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ing|ed|(?<!s)s)$")
_INFLECTION = re.compile(r"(?:e?[sd]|[a-z]?ing|[a-z]ed|e)?")  # which SQLite's stemmer takes off


def itself(term: str, databases: Sequence[sqlite3.Connection]) -> str:
    if not term.endswith("*"):
        return _any_of(forms(term))
    # The index has stems, and a stem can be shorter than the prefix.
    prefix = term[:-1]
    completions = _any_of([prefix, *_starting(prefix, databases)])
    if any(month.startswith(prefix) for month in MONTHS):  # a note's date is indexed as words
        return completions
    return f'("{prefix}"* OR {completions})'


def longer_words(term: str, databases: Sequence[sqlite3.Connection]) -> str:
    """Such as "authentication" for "auth". Empty if there are none."""
    start = _ENDING.sub("", stem(term))
    if len(start) < _SHORTEST_PREFIX or not start.isalpha():
        return ""
    words = _starting(start, databases)
    return _any_of(
        [w for w in words if not _INFLECTION.fullmatch(w, len(start))][:_MOST_COMPLETIONS]
    )


def other_forms(term: str, databases: Sequence[sqlite3.Connection]) -> str:
    """Such as "Passwort" for "Passwörter". A guess, for a word that no note has."""
    start = root(term)
    return _any_of(_starting(start, databases)[:_MOST_COMPLETIONS]) if start else ""


def _starting(prefix: str, databases: Sequence[sqlite3.Connection]) -> list[str]:
    """The shortest first."""
    query = "SELECT word FROM words WHERE word BETWEEN ? AND ? LIMIT ?"
    bounds = (prefix, f"{prefix}\U0010ffff", _MOST_WORDS_READ)
    words = {word for database in databases for (word,) in database.execute(query, bounds)}
    return sorted(sorted(words), key=len)


def _any_of(words: Iterable[str]) -> str:
    quoted = " OR ".join(f'"{word}"' for word in words)
    return quoted and f"({quoted})"
