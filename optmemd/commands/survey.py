"""The state of a store's projects, for the commands that report on all of them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from optmemd.commands.context import Context
from optmemd.commands.scope import means_every_memory, other_projects
from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.memory.memory import Memory


class Overview(NamedTuple):
    damage: list[str]  # to the catalog, or between it and the stores
    notices: list[str]


def overview(context: Context) -> Overview:
    root = context.library.root
    if not (means_every_memory(context) and os.path.isdir(paths.projects(root))):
        return Overview([], [])
    context.library.global_memory.store.require_folder()
    from optmemd.projects import set_aside
    from optmemd.repair.catalog import catalog_damage

    return Overview(catalog_damage(root), set_aside.notices(root))


def project_memories(context: Context) -> Iterator[Memory]:
    """One open at a time, and not yet refreshed. `overview` tells of those that are not found."""
    projects = []
    with suppress(MemoError, OSError):
        projects = other_projects(context)
    for project in projects:
        if os.path.isdir(project.store):
            with context.library.open(project) as memory:
                yield memory
