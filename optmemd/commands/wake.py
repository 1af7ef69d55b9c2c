"""wake: the whole memory within a budget."""

from optmemd.commands.context import Context
from optmemd.memory import wake as waking


def wake(
    context: Context, part: int = 1, as_of: int | None = None, bytes: int | None = None
) -> waking.Wake:
    return waking.wake(context.memory, context.session, part, as_of, max_bytes=bytes)
