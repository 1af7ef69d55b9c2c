"""What the daily commands give, as `--json` prints it."""

from typing import Literal, NotRequired, TypedDict

Kind = Literal["note", "damaged", "summary", "stand-in", "missing"]


class Line(TypedDict):
    kind: Kind
    first: int
    last: int
    date: str | None
    text: str
    project: NotRequired[str]  # whose ids these are; without it, the global memory's
    author: NotRequired[str]  # of a note that came from a team
    months: NotRequired[list[str]]  # of a block's earliest and latest notes, in a hook
    replaced_by: NotRequired[list[int]]
    retracted: NotRequired[bool]
    until: NotRequired[str]  # its last day
    expired: NotRequired[bool]  # and so retracted
    redacted: NotRequired[bool]
    moved: NotRequired[bool]  # to another memory, and so redacted here
    pinned: NotRequired[bool]
    says_more: NotRequired[Literal["surely", "perhaps"]]  # than the later note that it is like
    is_same: NotRequired[bool]  # a team's note has the very text of that later note
    withdrawn: NotRequired[bool]  # the text is WITHDRAWN, in place of notes that no longer stand
    # What the checkout says, for a project's line:
    gone: NotRequired[list[str]]  # the paths and identifiers in the text that it has lost
    renamed: NotRequired[dict[str, str]]  # paths in the text, and what they are now
    branch: NotRequired[str]  # the note was written there, and that work is not here


class Asked(TypedDict):
    block: str
    halves: list[str]  # the dates that each half spans


class Compression(TypedDict):
    blocks: list[Asked]
    sources: list[Line]
    max_bytes: int
    remaining: int
    rest_can_wait: bool  # of those that remain, only what a wake needs will be asked for


class Wake(TypedDict):
    memories: int  # the project's, if there is one
    part: int
    parts: int
    lines: list[Line]
    notices: list[str]
    request: Compression | None
    global_memories: NotRequired[int]  # beside a project
    team_memories: NotRequired[int]  # if it has a team


class Saved(TypedDict):
    id: int
    request: Compression | None
    project: NotRequired[str]
    until: NotRequired[str]
    date: NotRequired[str]  # if one was given
    notice: NotRequired[str]  # about the project that it started
    pinned: NotRequired[bool]
    pin_problem: NotRequired[str]
    warning: NotRequired[str]  # about the pin
    similar: NotRequired[list[Line]]


class Zoom(TypedDict):
    lines: list[Line]
