"""amend, retract, show, pin and unpin: marks on notes."""

from typing import Literal, TypedDict

from optmemd.commands.context import Context
from optmemd.core.lines import Line
from optmemd.memory import correcting
from optmemd.memory.notes import drafted


class Marked(TypedDict):
    action: Literal["amend", "retract", "pin", "unpin"]
    id: int
    replaces: int | None


class Shown(TypedDict):
    id: int
    lines: list[Line]


def amend(context: Context, id: int, text: str, allow_secret: bool = False) -> Marked:
    draft = drafted(context.memory, context.session, context.text(text), allow_secret)
    return {"action": "amend", "id": correcting.amend(context.memory, id, draft), "replaces": id}


def retract(context: Context, id: int) -> Marked:
    correcting.retract(context.memory, context.session, id)
    return {"action": "retract", "id": id, "replaces": None}


def pin(context: Context, id: int) -> Marked:
    pinned = correcting.pin(context.memory, context.session, id)
    return {"action": "pin", "id": pinned, "replaces": None}


def unpin(context: Context, id: int) -> Marked:
    correcting.unpin(context.memory, context.session, id)
    return {"action": "unpin", "id": id, "replaces": None}


def show(context: Context, id: int) -> Shown:
    return {"id": id, "lines": correcting.history(context.memory, id)}
