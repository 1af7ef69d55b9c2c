"""Cuts a long text into notes, for `--split` and for `former_notes`. No word is lost."""

import re
import unicodedata

from optmemd.core.text import clipped
from optmemd.importers.items import Wording

_CLOSERS = r"""[)\]"'”’»」』）]*"""
# Where a piece may end, best first, with the share of its room that it must fill.
_ENDS = [
    (re.compile(rf"[.!?…।؟]{_CLOSERS}(?=\s[^a-z])|[。！？]+{_CLOSERS}"), 0.1),
    (re.compile(rf"[.,;:،]{_CLOSERS}(?=\s)|\s[-–—](?=\s)|[、，；：]"), 0.4),
    (re.compile(r"\S(?=\s)"), 0),
]


def notes_from(text: str, subject: str, limit: int) -> list[str]:
    """Cuts a text into notes of at most `limit` bytes, each starting with the subject.

    A subject that would take over half of a note is given once, and then by its start.
    """
    whole = Wording(subject, text).note
    if len(whole.encode()) <= limit:
        return [whole]
    is_short = len(subject.encode()) <= limit // 2
    repeated = subject if is_short else clipped(subject, limit // 3)
    prefix = f"{repeated}: " if repeated else ""
    end = _end_of_piece(whole, 0, limit, at_least=len(prefix) if is_short else 0)
    notes = [whole[:end]]
    while end < len(whole):
        start = end
        while whole[start].isspace():
            start += 1
        end = _end_of_piece(whole, start, limit - len(prefix.encode()))
        notes.append(prefix + whole[start:end])
    return notes


def _end_of_piece(text: str, start: int, room: int, at_least: int = 0) -> int:
    fitting = len(text[start : start + room].encode()[:room].decode(errors="ignore"))
    if start + fitting == len(text):
        return len(text)
    window = text[start : start + fitting + 2]  # what follows tells an end
    for pattern, share in _ENDS:
        ends = [match.end() for match in pattern.finditer(window) if match.end() <= fitting]
        if ends and ends[-1] > max(at_least, fitting * share):
            return start + ends[-1]
    end = start + max(fitting, 1)
    whole_letters = (at for at in range(end, start, -1) if not _joins(text[at - 1 : at + 1]))
    return next(whole_letters, end)


def _joins(pair: str) -> bool:
    """Whether two characters must stay together, as with an accent or a joiner."""
    return "\u200d" in pair or unicodedata.category(pair[-1]).startswith("M")
