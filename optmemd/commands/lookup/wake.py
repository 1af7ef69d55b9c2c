"""wake and zoom: the whole memory within a budget, and a look into one block."""

from __future__ import annotations

from optmemd.commands.context import Context
from optmemd.commands.scope import notices_for_wake
from optmemd.core.blocks import Block
from optmemd.core.results import Wake, Zoom
from optmemd.memory.lines import halves_of
from optmemd.memory.wake import wake as waking


def wake(
    context: Context,
    part: int = 1,
    as_of: int | None = None,
    global_as_of: int | None = None,
    bytes: int | None = None,
) -> Wake:
    memories = memories_of(context, as_of, global_as_of)
    result = waking.wake(memories, context.session, part, max_bytes=bytes)
    if bytes is None and result["part"] == result["parts"]:
        result["notices"] += notices_for_wake(context)
    return result


def memories_of(
    context: Context, as_of: int | None = None, global_as_of: int | None = None
) -> list[waking.AsOf]:
    """With a project, the global memory comes too."""
    memories = [waking.AsOf(context.memory, as_of)]
    if context.project:
        context.library.global_memory.refresh()
        memories.insert(0, waking.AsOf(context.library.global_memory, global_as_of))
    return memories


def zoom(context: Context, block: str) -> Zoom:
    return {"lines": halves_of(context.memory, Block.parse(block))}
