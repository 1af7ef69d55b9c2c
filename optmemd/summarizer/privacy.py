"""Which memories a model may see."""

from optmemd.core.errors import MemoError
from optmemd.memory.memory import Memory
from optmemd.projects.privacy import may_leave


class Withheld(MemoError):
    """The memory's text may go to no model."""


def require_sendable(memory: Memory) -> None:
    if not may_leave(memory.path, memory.root):
        raise Withheld(
            f"{memory.project or memory.path} is private, so no model sees its notes. Agents "
            "write its summaries.",
            "nap",
        )
