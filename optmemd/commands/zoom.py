"""zoom: look into a block."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.lines import Line
from optmemd.memory.lines import halves_of


class Zoom(TypedDict):
    lines: list[Line]


def zoom(context: Context, block: str) -> Zoom:
    return {"lines": halves_of(context.memory, Block.parse(block))}
