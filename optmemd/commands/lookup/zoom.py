"""zoom: look into a block. It is apart from wake, so that a direct call does not load that."""

from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.core.blocks import Block
from optmemd.core.lines import format_line
from optmemd.core.results import Zoom
from optmemd.memory.lines import halves_of


def zoom(context: Context, block: str) -> Zoom:
    return {"lines": halves_of(context.memory, Block.parse(block))}


def render_zoom(result: Zoom, wording: Wording) -> str:
    return "\n".join(map(format_line, result["lines"]))
