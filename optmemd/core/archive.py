"""Notes with their marks and summaries, outside any store."""

from collections.abc import Sequence, Set
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from optmemd.core.blocks import Block
from optmemd.core.details import Details
from optmemd.core.records import Body

FORMAT = "optmem-export"
VERSION = 1
VERSION_WITH_PROJECTS = 2  # one export of version 1 for each memory, in a frame


class ArchivedMark(NamedTuple):
    """Names notes by their position in the archive."""

    kind: str  # that of a mark, "moved", or "expired", which only tells what its summaries knew
    subject: int
    successor: int | None = None
    last_day: str = ""  # of an expiry
    clock: int = 0  # of a restore. The note's other corrections here came after it


class Archive(NamedTuple):
    bodies: list[Body]
    marks: list[ArchivedMark]
    summaries: dict[Block, str]
    config: dict[str, object]
    details: dict[int, Details]  # by position
    outdated: Sequence["OutdatedEntry"] = ()

    def without(self, positions: Set[int]) -> "Archive":
        """A note whose successor goes stays withdrawn. No summary fits the rest."""
        if not positions:
            return self
        kept = [at for at in range(len(self.bodies)) if at not in positions]
        new = {at: position for position, at in enumerate(kept)}
        marks = []
        for mark in (each for each in self.marks if each.subject in new):
            if mark.successor is None or mark.successor in new:
                successor = None if mark.successor is None else new[mark.successor]
                marks.append(mark._replace(subject=new[mark.subject], successor=successor))
            elif mark.kind == "amend":
                marks.append(ArchivedMark("retract", new[mark.subject]))
        details = {new[at]: each for at, each in self.details.items() if at in new}
        return Archive([self.bodies[at] for at in kept], marks, {}, self.config, details)


class Header(TypedDict):
    type: Literal["optmem-export"]
    version: int
    config: dict[str, int]
    project: NotRequired["ProjectEntry"]  # in the export of one project
    erased: NotRequired[list[str]]  # in that of a whole store
    private_places: NotRequired[dict[str, int]]  # likewise


class NoteEntry(TypedDict):
    type: Literal["note"]
    id: int
    date: str
    text: str
    until: NotRequired[str]
    origin: NotRequired[dict[str, str]]
    details: NotRequired[list[tuple[str, int, str]]]  # the fields that `origin` does not tell
    fine_beside: NotRequired[list[int]]  # earlier notes


class MarkEntry(TypedDict):
    type: Literal["amend", "retract", "redact", "pin"]
    id: int
    by: NotRequired[int]
    moved: NotRequired[bool]  # of a retraction
    expired: NotRequired[bool]  # likewise


class SummaryEntry(TypedDict):
    type: Literal["summary"]
    block: str
    text: str


class OutdatedEntry(TypedDict):
    block: str
    text: str
    notes: list[int]  # corrected since the text was written


class End(TypedDict):
    type: Literal["end"]
    notes: int
    outdated: NotRequired[list[OutdatedEntry]]  # summaries that stand-ins still show


class ProjectEntry(TypedDict):
    type: Literal["project"]
    record: dict[str, Any]
    folder: str | None
    merged: list[dict[str, Any]]  # the records of those merged into it, whose names stay taken


class EndOfProjects(TypedDict):
    type: Literal["end-of-projects"]
    projects: int


# A line of an export.
Entry = Header | NoteEntry | MarkEntry | SummaryEntry | End | ProjectEntry | EndOfProjects
