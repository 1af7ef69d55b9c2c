"""A note's details: all that is known of it besides its date and text, such as its origin.

They are an open record. `FIELDS` says what to do with each field that this release knows, and any
other is carried along unread.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from optmemd.core.secrets import secret_in
from optmemd.core.text import checked_line, harmless

MAX_FIELDS = 32
MAX_FIELD_BYTES = 1024  # of any field, known or not
CUE_BYTES = 120  # that writers are asked to keep to
NONE = "none"  # typed for a list, it clears the field
_MAX_CLOCK = 1 << 48
_NAME = re.compile(r"[a-z][a-z0-9_]{0,31}")
_CALLER = ("machine", "harness", "session", "branch")
OF_THE_CHECKOUT = ("branch", "commit")  # never on a global note: they may give a client away


class Field(NamedTuple):
    limit: int  # in bytes
    is_origin: bool = False  # we record it unasked, so it is not worth an fsync of its own
    is_shown: bool = True
    is_inherited: bool = False  # by a successor that lacks the field
    noun: str = "detail"  # in messages


FIELDS = {
    # Lists of what brings the note back: requests and symptoms, globs, and shell commands.
    # Models count bytes badly, and a refused note may never be sent again, so cues get leeway.
    "when": Field(320, is_inherited=True, noun="list of cues"),
    "files": Field(512, is_inherited=True, noun="list of files"),
    "before": Field(512, is_inherited=True, noun="list of commands"),
    "author": Field(40, is_shown=False),  # of a team's note. Its line has it
    "machine": Field(24, is_origin=True),
    "harness": Field(12, is_origin=True),
    "session": Field(36, is_origin=True),
    "branch": Field(72, is_origin=True),
    "commit": Field(12, is_origin=True),  # the start of its id
    "fine": Field(10),  # the day on which it was judged to hold, whatever the checkout says
    # Of an imported note: the kind of its source, the end of that file's path, and the spot in it.
    "source": Field(36, is_origin=True),
    "source_file": Field(72, is_origin=True),
    "source_spot": Field(36, is_origin=True),
}
_UNKNOWN = Field(MAX_FIELD_BYTES, is_shown=False)


class Details(tuple[tuple[str, int, str], ...]):
    """Fields as (name, clock, text), sorted by name. An empty text is a field that was cleared."""

    __slots__ = ()

    def get(self, name: str) -> str:
        return next((text for each, _, text in self if each == name), "")

    def has(self, name: str) -> bool:
        """Whether the field was ever set, if only to nothing."""
        return any(each == name for each, _, _ in self)

    def shown(self) -> dict[str, str]:
        """What is printed with the note, apart from its origin."""
        return self.where(lambda field: field.is_shown and not field.is_origin).texts()

    def where(self, is_wanted: Callable[[Field], bool]) -> "Details":
        return Details(each for each in self if is_wanted(FIELDS.get(each[0], _UNKNOWN)))

    def without(self, *names: str) -> "Details":
        return Details(field for field in self if field[0] not in names)

    def texts(self) -> dict[str, str]:
        return {name: text for name, _, text in self if text}

    def merged(self, other: "Details") -> "Details":
        """For each field the highest clock wins, then the greatest text. Order does not matter."""
        if not self or self == other:
            return other
        winners = {field[0]: field for field in sorted([*self, *other])}
        return Details(list(winners.values())[:MAX_FIELDS])

    def news_to(self, known: "Details") -> "Details":
        """The fields that would change `known` in a merge."""
        return Details(field for field in known.merged(self) if field not in known)

    def replacing(self, known: "Details", now: int) -> "Details":
        """These fields, with clocks that win over those in `known`."""
        clocks = {name: clock for name, clock, _ in known}
        return Details(
            (name, min(max(now, clocks.get(name, 0) + 1), _MAX_CLOCK), text)
            for name, _, text in self
        )


NO_DETAILS = Details()


def parts_of(text: str) -> list[str]:
    """The items of a field that is a list."""
    return [part for each in text.split(";") if (part := each.strip())]


def joined(typed: Iterable[str]) -> str:
    """The text of a field that is a list, from items or lists as a user typed them."""
    parts = dict.fromkeys(part for each in typed for part in parts_of(each))
    return "; ".join(part for part in parts if part.lower() != NONE)


def checked_details(texts: Mapping[str, str], allow_secret: bool = False) -> Details:
    """Details from what a user typed, or an error that says why they cannot be stored."""
    return Details(
        (name, 0, text.strip() and checked_line(text, field.limit, field.noun, allow_secret))
        for name, text in sorted(texts.items())
        for field in [FIELDS[name]]
    )


def parsed_details(fields: Any) -> Details:
    """Details from a file, an export or another machine. Raises ValueError or TypeError."""
    details = Details(sorted(_parsed_field(*field) for field in fields))
    if not len(details) == len({name for name, _, _ in details}) <= MAX_FIELDS:
        raise ValueError("a field is repeated, or there are too many")
    return details


@lru_cache(maxsize=256, typed=True)  # a session's notes share most fields
def _parsed_field(name: Any, clock: Any, text: Any) -> tuple[str, int, str]:
    is_typed = (type(name), type(clock), type(text)) == (str, int, str)
    if not (is_typed and _NAME.fullmatch(name) and 0 <= clock <= _MAX_CLOCK):
        raise ValueError("not a field")
    if len(text.encode()) > MAX_FIELD_BYTES:
        raise ValueError("too long")
    return name, clock, harmless(text)


def detail_lines(shown: Mapping[str, str]) -> list[str]:
    return [f"{name.capitalize()}: {shown[name]}" for name in FIELDS if name in shown]


# Origins


class Source(NamedTuple):
    """Where an import found a note."""

    kind: str
    spot: str
    file: str


def origin_of_caller(
    machine: str, harness: str, session: str, branch: str, commit: str = ""
) -> Details:
    words = ("_".join(harmless(text).split()) for text in (machine, harness, session, branch))
    return _origin(dict(zip(_CALLER, words, strict=True), commit=commit[: FIELDS["commit"].limit]))


def origin_of_import(machine: str, source: Source) -> Details:
    file = _end_of_path(source.file)
    where = {"source": source.kind, "source_file": file, "source_spot": source.spot}
    return _origin({"machine": "_".join(machine.split()), "harness": "import", **where})


def origin_from_columns(machine: str, harness: str, session: str, branch: str) -> Details:
    """Reads the four columns of ORIGINS.dat, of segments in format 1, and of exports.

    Where they tell of an import, they have its source in place of a session and a branch.
    """
    texts = {"machine": machine, "harness": harness}
    if harness == "import":
        kind, _, spot = session.partition(":")
        texts |= {"source": kind, "source_spot": spot.replace("_", " ")}
        texts["source_file"] = branch.replace("%20", " ")
    else:
        texts |= {"session": session, "branch": branch}
    return Details(_cut(name, text) for name, text in sorted(texts.items()) if text)


def shown_origin(details: Details) -> dict[str, str] | None:
    """The origin as `--json` prints it: the caller's four fields always, and an import's source."""
    origin = details.where(lambda field: field.is_origin).texts()
    return dict.fromkeys(_CALLER, "") | origin if origin else None


def in_words(origin: Mapping[str, str] | None) -> str:
    if not origin:
        return ""
    if kind := origin.get("source"):
        place = ", ".join(filter(None, map(origin.get, ["source_file", "source_spot"])))
        return f"machine {origin['machine']}, imported from {place} ({kind})"
    return ", ".join(f"{name} {text}" for name, text in origin.items() if text)


def _origin(texts: Mapping[str, str]) -> Details:
    """Nobody is there to ask, so a field that is too long is cut, and a secret is left out."""
    return Details(_cut(name, text) for name, text in sorted(texts.items()) if _is_kept(text))


@lru_cache(maxsize=256)
def _is_kept(text: str) -> bool:
    return bool(text) and not secret_in(text)


@lru_cache(maxsize=256)
def _cut(name: str, text: str) -> tuple[str, int, str]:
    encoded = harmless(text).encode(errors="replace")
    return name, 0, encoded[: FIELDS[name].limit].decode(errors="ignore")


@lru_cache(maxsize=16)
def _end_of_path(path: str) -> str:
    """A space counts as three bytes. An import knows a file again by what was stored of it."""
    file, limit = (
        harmless(path).replace(" ", "%20").encode(errors="replace"),
        FIELDS["source_file"].limit,
    )
    end = file if len(file) <= limit else "…".encode() + file[3 - limit :]
    return "_".join(end.decode(errors="ignore").split()).replace("%20", " ")
