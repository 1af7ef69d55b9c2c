"""Which memory a call means: the global one, unless a flag or an id names a project."""

from __future__ import annotations

import os
from contextlib import suppress

from optmemd.commands.arguments import Call
from optmemd.commands.context import Context, Scope
from optmemd.commands.table import Arguments
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL, split_id
from optmemd.core.text import is_number
from optmemd.machine import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from optmemd.projects.library import Project
    from optmemd.projects.places import Place

NO_PROJECT_HERE = "This folder belongs to no project, so the global memory was used."


def selected(call: Call, context: Context) -> Context:
    """The context of the memory that the call means. Nothing is created."""
    scope = call.scope
    if scope == context.scope == Scope() and "answers" not in call.arguments:
        return context
    context = context._replace(scope=scope)
    names = _names_in(call, context)
    if not scope.here and names <= {GLOBAL}:
        return context
    meant = {None if name == GLOBAL else named(context, name) for name in names}
    if scope.here:
        context = here(context)
        if context.unregistered and not call.command.starts_projects:
            raise MemoError("This folder's project has no memory yet.", "note --here TEXT")
        meant.add(context.project)
    if len(meant) > 1 or (context.unregistered and names):
        advice = "Make one call for each."
        if call.name in ("replace", "review"):
            advice += (
                " A note can replace only one in its own memory: move it, or retract the other."
            )
        raise MemoError(f"The ids and flags name different memories. {advice}")
    return context._replace(project=meant.pop())


def with_current_ids(call: Call, context: Context) -> Arguments:
    """The notes of a project that was merged into another have new ids there."""
    arguments = dict(call.arguments)
    if not context.project or not arguments.keys() & {"id", "ids", "block", "answers", "verdicts"}:
        return arguments
    from optmemd.projects.catalog import read_catalog

    catalog, names = read_catalog(context.library.root), _names_in(call, context)
    merged = [name for name in names if catalog.names.get(name) != context.project.id]
    if not merged or [] in (arguments.get("answers"), arguments.get("verdicts")):
        return arguments
    from optmemd.projects.merging import id_after_merges

    note_id, ids = arguments.get("id"), arguments.get("ids")
    if len(names) == 1 and isinstance(note_id, int):
        arguments["id"] = id_after_merges(catalog, merged[0], note_id)
    elif len(names) == 1 and isinstance(ids, list) and all(map(is_number, ids)):
        arguments["ids"] = [str(id_after_merges(catalog, merged[0], int(each))) for each in ids]
    else:
        message = f"{merged[0]} was merged into {context.project.name}, where its ids differ."
        raise MemoError(message, "wake")
    return arguments


def finish_reorganising(context: Context) -> None:
    """A removal or a merge that was interrupted is finished by the next write to any memory."""
    if os.path.exists(paths.untidy_marker(context.library.root)):
        from optmemd.projects.tidying import tidy

        with suppress(MemoError, OSError):  # status tells of it
            tidy(context.library.root, context.library.disk, waits=False)


def here(context: Context) -> Context:
    """For the caller's folder: its project, or the place where a note would start one."""
    place = place_of_caller(context)
    if not place:
        return context._replace(project=None, notice=NO_PROJECT_HERE)
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.places import project_at

    project = project_at(read_catalog(context.library.root), place)
    if project:
        return context._replace(project=project, place=place)
    if place.is_nowhere:
        return context._replace(project=None, notice=NO_PROJECT_HERE)
    return context._replace(project=None, place=place)


def here_if_any(context: Context) -> Context:
    """Like `here`, for a call that did not ask for it. Cheap in a store without projects."""
    has_projects = os.path.exists(paths.catalog(context.library.root))
    found = here(context) if has_projects else context
    return found if found.project else context


def named(context: Context, name: str) -> Project:
    from optmemd.projects.catalog import read_catalog

    context.library.global_memory.store.require_folder()
    return read_catalog(context.library.root).named(name)


def all_projects(context: Context) -> list[Project]:
    if not os.path.exists(paths.catalog(context.library.root)):
        return []
    from optmemd.projects.catalog import read_catalog

    return read_catalog(context.library.root).projects()


def means_every_memory(context: Context) -> bool:
    """For the commands of upkeep, where no flag means all of them."""
    return not (context.scope.names or context.scope.here)


def other_projects(context: Context) -> list[Project]:
    """Those that such a command covers besides `context.memory`."""
    return all_projects(context) if means_every_memory(context) else []


def place_of_caller(context: Context) -> Place | None:
    if not context.request.cwd:
        return None
    from optmemd.projects.places import place_of

    return place_of(context.request.cwd)


def registered(context: Context) -> Context:
    """Before a write that is known to be valid. Starts the folder's project, if it has none."""
    if not context.place:
        return context
    from optmemd.projects.registering import register

    library = context.library
    if not context.project or not os.path.isdir(context.project.store):
        return context._replace(project=register(library.root, context.place, library.disk))
    follow_repository(context)
    return context


def follow_repository(context: Context) -> None:
    """Tells the catalog of a new clone, place or remote. The next call may do so instead."""
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.places import is_up_to_date

    library, place, project = context.library, context.place, context.project
    if place and project and not is_up_to_date(read_catalog(library.root), place, project):
        from optmemd.projects.registering import follow

        with suppress(MemoError, OSError):
            follow(library.root, place, library.disk)


def _names_in(call: Call, context: Context) -> set[str]:
    """The blocks in a nap's answers can come on stdin, which the parser does not see."""
    names, answers = set(call.scope.names), call.arguments.get("answers")
    if not isinstance(answers, list) or not answers:
        return names
    from optmemd.commands.nap import pairs_in

    in_blocks = {split_id(block)[0] for block, _ in pairs_in(context, answers)}
    if call.scope.here or names:
        return names.union(filter(None, in_blocks))
    return {name or GLOBAL for name in in_blocks}
