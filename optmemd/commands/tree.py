"""zoom and forget: look into a block, or drop its summary."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import Line
from optmemd.core.text import counted
from optmemd.memory.leases import open_leases
from optmemd.memory.lines import stored_line


class Zoom(TypedDict):
    lines: list[Line]


class Forgot(TypedDict):
    block: str
    summaries: int


def zoom(context: Context, block: str) -> Zoom:
    store, opened = context.store, Block.parse(block)
    count = store.log.count
    if opened.first >= count:
        held = counted(count, "note")
        raise MemoError(f"{opened} is beyond the memory, which holds {held}.", "wake")
    return {"lines": [stored_line(store, half) for half in opened.halves() if half.first < count]}


def forget(context: Context, block: str) -> Forgot:
    summaries, target = context.store.summaries, Block.parse(block)
    with context.writing():
        if not summaries.get(target):
            raise MemoError(f"{target} has no summary to forget. Copy a block from a wake.", "wake")
        with open_leases(context.store.path) as leases:  # a model at work on one must not return it
            leases.release([target, *target.ancestors(context.store.log.count)])
        return {"block": str(target), "summaries": summaries.forget(target)}
