"""Which memories search, recall and index cover."""

from collections.abc import Callable

from optmemd.commands.context import Context
from optmemd.commands.scope import all_projects, here_if_any
from optmemd.core.errors import MemoError
from optmemd.projects.library import Project
from optmemd.search.memories import Memories


def memories_to_read(context: Context) -> Memories:
    """Unless a flag says otherwise, the global memory and that of the caller's folder."""
    scope = context.scope
    if scope.is_all:
        return _global_and(context, lambda: all_projects(context))
    if scope.names:
        return Memories(context.library, [context.project])
    if scope.here:
        context.library.global_memory.refresh()
        return _global_and(context, lambda: _project_of(context))
    return _global_and(context, lambda: _project_of(here_if_any(context)))


def memories_to_index(context: Context) -> Memories:
    if context.scope.names or context.scope.here:
        return Memories(context.library, [context.project])
    return _global_and(context, lambda: all_projects(context))


def _project_of(context: Context) -> list[Project]:
    return [context.project] if context.project else []


def _global_and(context: Context, projects: Callable[[], list[Project]]) -> Memories:
    """The global memory answers even if the list of projects cannot be read."""
    try:
        return Memories(context.library, [None, *projects()])
    except (MemoError, OSError) as error:
        memories = Memories(context.library, [None])
        memories.notices.append(f"Projects were left out. {error}")
        return memories
