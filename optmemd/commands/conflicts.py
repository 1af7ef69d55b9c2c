"""conflicts and resolve: blocks that two machines summarised differently."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.scope import all_projects
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.text import checked_line
from optmemd.sync import conflicts as competing


class Resolved(TypedDict):
    block: str
    text: str


def conflicts(context: Context) -> list[competing.Conflict]:
    found = competing.conflicts(context.memory)
    for project in all_projects(context) if context.scope.is_all else []:
        if project != context.project:
            memory = context.library.open(project)
            memory.refresh()
            found += competing.conflicts(memory)
    return found


def resolve(
    context: Context,
    block: str,
    text: str | None = None,
    keep: int | None = None,
    allow_secret: bool = False,
) -> Resolved:
    memory, target = context.memory, Block.parse(block)
    choice: int | str
    if text is not None and keep is None:
        choice = checked_line(
            context.text(text), memory.config.entry_chars, "summary", allow_secret
        )
    elif keep is not None and text is None:
        choice = keep
    else:
        raise MemoError("resolve takes either --keep N or a new text.", "conflicts")
    return {"block": memory.id_of(target), "text": competing.resolve(memory, target, choice)}
