"""Which memories a model may see."""

import os

from optmemd.core.errors import MemoError
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.stores import is_private


class Withheld(MemoError):
    """The memory's text may go to no model."""


def is_withheld(store: str, root: str | None) -> bool:
    """The catalog says so before the marker exists, and after it has gone with a removed store."""
    if is_private(store):
        return True
    if not root:
        return False
    catalog, project_id = read_catalog(root), os.path.basename(store)
    return catalog.survivor(project_id) != project_id or catalog.records[project_id].is_private


def require_sendable(memory: Memory) -> None:
    if is_withheld(memory.path, memory.root):
        raise Withheld(
            f"{memory.project or memory.path} is private, so no model sees its notes. Agents "
            "write its summaries.",
            "nap",
        )
