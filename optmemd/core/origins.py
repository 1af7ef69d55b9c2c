"""Where a note came from."""

from collections.abc import Iterable
from typing import NamedTuple

from optmemd.core.text import harmless

MOST_BYTES = (24, 12, 36, 72)  # of each field


class Origin(NamedTuple):
    """What is unknown is empty."""

    machine: str = ""
    harness: str = ""
    session: str = ""
    branch: str = ""


def origin_from(fields: Iterable[str]) -> Origin:
    """Each becomes one word that fits its place in a record."""
    words = ("_".join(harmless(field).split()).encode(errors="replace") for field in fields)
    cut = (word[:most] for word, most in zip(words, MOST_BYTES, strict=True))
    return Origin(*(word.decode(errors="ignore") for word in cut))
