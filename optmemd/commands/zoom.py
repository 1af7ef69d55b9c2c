"""zoom: look into a block."""

from __future__ import annotations

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.results import Zoom
from optmemd.memory.lines import halves_of


def zoom(context: Context, block: str) -> Zoom:
    return {"lines": halves_of(context.memory, Block.parse(block))}
