"""Where a note came from."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from optmemd.core.text import harmless

MOST_BYTES = (24, 12, 36, 72)  # of each field
IMPORT = "import"


class Origin(NamedTuple):
    """What is unknown is empty."""

    machine: str = ""
    harness: str = ""
    session: str = ""
    branch: str = ""

    def without_branch(self) -> "Origin":
        """For a global note, since a branch's name may give a client away."""
        return self if self.harness == IMPORT else self._replace(branch="")


def origin_from(fields: Iterable[str]) -> Origin:
    """Each becomes one word that fits its place in a record."""
    return _origin_from(*fields)


@lru_cache(maxsize=256)  # a session's notes all have the same
def _origin_from(*fields: str) -> Origin:
    words = ("_".join(harmless(field).split()).encode(errors="replace") for field in fields)
    cut = (word[:most] for word, most in zip(words, MOST_BYTES, strict=True))
    return Origin(*(word.decode(errors="ignore") for word in cut))


class Source(NamedTuple):
    """The origin of an imported note. It travels in an Origin, whose harness is `import`."""

    kind: str
    spot: str
    file: str  # its end, if it is long


def origin_of_import(machine: str, source: Source) -> Origin:
    file = harmless(source.file).replace(" ", "%20").encode(errors="replace")
    if len(file) > MOST_BYTES[-1]:
        file = "…".encode() + file[3 - MOST_BYTES[-1] :]
    fields = [machine, IMPORT, f"{source.kind}:{source.spot}", file.decode(errors="ignore")]
    return origin_from(fields)


def source_of(origin: Origin) -> Source | None:
    if origin.harness != IMPORT:
        return None
    kind, _, spot = origin.session.partition(":")
    return Source(kind, spot.replace("_", " "), origin.branch.replace("%20", " "))


def in_words(origin: Origin) -> str:
    if source := source_of(origin):
        place = ", ".join(filter(None, [source.file, source.spot]))
        return f"machine {origin.machine}, imported from {place} ({source.kind})"
    return ", ".join(f"{name} {value}" for name, value in origin._asdict().items() if value)
