"""What every format yields, and what a format's module has."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol


class Place(NamedTuple):
    file: Path
    spot: str = ""  # such as "line 12" or "observation 7"


class ProjectHint(NamedTuple):
    """What the source tells of an item's project."""

    name: str  # as the source has it; the name of a new project, if `folder` is of no use
    folder: Path | None = None  # where its checkout is or was


class Item(NamedTuple):
    text: str  # plain prose of any length. Line breaks count as spaces
    place: Place
    subject: str = ""  # its heading or entity, which every note made from it starts with
    date: str = ""  # YYYY-MM-DD in local time. Without one, the file's is used
    project: ProjectHint | None = None  # None for a fact about the user


class Skip(NamedTuple):
    """What cannot be a note, and is named in the report. Deleted rows and prompts are not."""

    place: Place
    reason: str  # such as "a code block"; never the text itself


class Format(Protocol):
    """A module in `formats/`. All of it only reads, and raises MemoError for a bad source."""

    KIND: str  # for --from

    def recognises(self, path: Path) -> bool:
        """Whether it reads this, going by a file's name and start, or by a folder's listing."""

    def read(self, path: Path) -> Iterator[Item | Skip]: ...

    def usual_places(self) -> Iterator[Path]:
        """Its sources on this machine, for --find, each fit for `read`."""
