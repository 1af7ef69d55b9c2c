"""What every format yields, and what a format's module has."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from optmemd.core.errors import MemoError

LINE_BREAK = "⏎"  # within code. The indentation after it is kept


class Place(NamedTuple):
    file: Path
    spot: str = ""  # such as "line 12" or "observation 7"


class ProjectHint(NamedTuple):
    """What the source tells of an item's project."""

    name: str  # as the source has it; the name of a new project, if `folder` is of no use
    folder: Path | None = None  # where its checkout is or was


class Wording(NamedTuple):
    subject: str
    text: str
    is_label: bool = False  # a former note that is now only part of an item's subject

    @property
    def note(self) -> str:
        """The whole statement. A text that starts with its subject does not say it twice."""
        subject, text = self.subject, self.text
        is_told = text.startswith((f"{subject} ", f"{subject}:")) or text == subject
        return f"{subject}: {text}" if subject and not is_told else text


class Item(NamedTuple):
    text: str  # plain prose of any length. Line breaks count as spaces
    place: Place
    subject: str = ""  # its heading or entity, which its note starts with
    date: str = ""  # YYYY-MM-DD in local time. Without one, the file's is used
    project: ProjectHint | None = None  # None for a fact about the user
    former: tuple[Wording, ...] = ()  # how earlier releases read it, if otherwise
    is_revised: bool = False  # its date is of an edit, which may have left this part alone

    @property
    def as_formerly(self) -> tuple[Wording, ...]:
        return self.former or (Wording(self.subject, self.text),)


class Skip(NamedTuple):
    """What cannot be a note, and is named in the report. Deleted rows and prompts are not."""

    place: Place
    reason: str  # such as "a transcript"; never the text itself


Found = Iterator[Item | Skip]


class Refusal(MemoError):
    """Refuses a whole file. `reason` is the short form, for a file that is one among others."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def skipped_file(file: Path, error: MemoError | OSError) -> Skip:
    """Names a file that cannot be read, so that it does not keep out the others."""
    if isinstance(error, OSError):
        return Skip(Place(Path(error.filename or file)), error.strerror or "it cannot be read")
    reason = error.reason if isinstance(error, Refusal) else str(error).replace("\n", " ")
    return Skip(Place(file), re.sub(rf"^{re.escape(str(file))}[:,]? (?:is )?", "", reason))


class Format(Protocol):
    """A module in `formats/`. All of it only reads, and raises MemoError for a bad source."""

    def recognises(self, path: Path) -> bool:
        """Whether it reads this, going by a file's name and start, or by a folder's listing."""

    def read(self, path: Path) -> Found: ...

    def usual_places(self) -> Iterator[Path]:
        """Its sources on this machine, each fit for `read`. Only the tools of --find have this."""
