"""Notes with their marks and summaries, outside any store."""

from typing import Literal, NamedTuple, NotRequired, TypedDict

from optmemd.core.blocks import Block

FORMAT = "optmem-export"
VERSION = 1


class ArchivedMark(NamedTuple):
    """Names notes by their position in the archive."""

    kind: str
    subject: int
    successor: int | None = None


class Archive(NamedTuple):
    bodies: list[bytes]
    marks: list[ArchivedMark]
    summaries: dict[Block, str]
    config: dict[str, object]


class Header(TypedDict):
    type: Literal["optmem-export"]
    version: int
    config: dict[str, int]


class NoteEntry(TypedDict):
    type: Literal["note"]
    id: int
    date: str
    text: str


class MarkEntry(TypedDict):
    type: Literal["amend", "retract", "redact", "pin"]
    id: int
    by: NotRequired[int]


class SummaryEntry(TypedDict):
    type: Literal["summary"]
    block: str
    text: str


class End(TypedDict):
    type: Literal["end"]
    notes: int


Entry = Header | NoteEntry | MarkEntry | SummaryEntry | End  # a line of an export
