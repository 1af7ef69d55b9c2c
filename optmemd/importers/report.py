"""What an import did, or would do."""

from typing import NotRequired, TypedDict

from optmemd.core.results import Line


class SkippedTitle(TypedDict):
    line: int
    text: str


class ImportedProject(TypedDict):
    name: str
    imported: int | None  # None if the project was removed here, and so stays out


class PlannedNote(TypedDict):
    project: str | None
    date: str
    text: str


class SourceRead(TypedDict):
    kind: str
    path: str
    items: int


class Counts(TypedDict):
    """What one memory took."""

    project: str | None
    imported: int
    already_present: int


class PartImported(Counts):
    """What the report says of a memory that takes facts."""

    offered: int  # skipped items that `learn` gives to an agent
    is_new: bool
    needs_link: bool
    private: bool
    folder: NotRequired[str]  # of a new project


class SkippedItem(TypedDict):
    file: str
    place: str
    reason: str


class Details(TypedDict):
    """The report on anything but dated lines and exports."""

    sources: list[SourceRead]
    parts: list[PartImported]
    not_chosen: list[str | None]  # the memories whose part a flag leaves out
    skipped: list[SkippedItem]
    undated: int  # new notes that have their file's date


class Remarks(TypedDict):
    """The part of the report that is known without saving."""

    skipped: list[SkippedTitle]
    erased: NotRequired[int]  # lines that stay out, since the store has erased or moved them
    details: NotRequired[Details]
    # Of dated lines, which are taken as they stand even if another reading is likely.
    lines_with_columns: NotRequired[list[int]]
    project_kind: NotRequired[str]  # the --from that would read the file into its project
    notice: NotRequired[str]  # about the project that it started
    # If either is there, nothing was saved, and the counts are of what would be.
    would_save: NotRequired[list[PlannedNote]]
    unconfirmed: NotRequired[bool]


class Imported(Counts, Remarks):
    """The whole report. Its counts are of the memory that the call means."""

    first_id: int
    projects: list[ImportedProject]  # the other memories
    in_future: list[Line]  # new notes whose dates cannot be true
