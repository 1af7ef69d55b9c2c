"""Which memory a call means: the global one, unless a flag or an id names a project."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

from optmemd.commands.arguments import Call, pairs_in
from optmemd.commands.context import Context, Scope
from optmemd.commands.table import Arguments
from optmemd.core.errors import MemoError, UnknownPlace
from optmemd.core.names import GLOBAL, TEAM_NAME, split_id
from optmemd.core.text import is_number
from optmemd.machine import paths
from optmemd.machine.traces import follow_other_homes

if TYPE_CHECKING:
    from optmemd.memory.memory import Memory
    from optmemd.projects.library import Project
    from optmemd.projects.repository import Repository


NO_PROJECT_HERE = "This folder belongs to no project, so the global memory was used."


def selected(call: Call, context: Context) -> Context:
    """The context of the memory that the call means. Nothing is created."""
    scope = call.scope
    if context.request.is_agent_call and call.is_writing and call.has_bare_ids:
        require_unambiguous(context, _ids_in(call))
    if scope == context.scope == Scope() and "answers" not in call.arguments:
        return context
    context = context._replace(scope=scope)
    names = _names_in(call, context)
    if not scope.here and names <= {GLOBAL}:
        return context
    meant = {None if name == GLOBAL else memory_named(context, name) for name in names}
    if teams := [each for each in meant if each and each.is_team]:
        if call.name in ("note", "import", "move"):
            raise MemoError(
                f"{teams[0].name} mirrors the team's branch, so {call.name} does not work on it. "
                f"Save a note in {teams[0].own.name}, and the user can share it."
            )
        if call.name == "replace" and meant == {teams[0], teams[0].own}:
            meant = {teams[0].own}
    if scope.here:
        context = here(context)
        if context.unregistered and not call.command.starts_projects:
            cause = f"This folder's project has no memory yet. {notice_on_start(context)}"
            raise MemoError(cause.strip(), "note --here TEXT")
        meant.add(context.project)
    if len(meant) > 1 or (context.unregistered and names):
        advice = "Make one call for each."
        if call.name in ("replace", "review"):
            advice += (
                " A note can replace only one in its own memory: move it, or retract the other."
            )
        raise MemoError(f"The ids and flags name different memories. {advice}")
    return context._replace(project=meant.pop())


def require_unambiguous(context: Context, ids: Iterable[str]) -> None:
    """Refuses an agent's bare id if the project has it too: `api:1` may have lost its name."""
    if not (project := here_if_any(context).project):
        return
    from optmemd.projects.stores import count_notes

    for word in ids:
        name = word.removeprefix("#")
        last = name.rpartition("-")[2]
        if is_number(last) and int(last) < count_notes(project.store):
            raise MemoError(
                f"Nothing was changed: {name} can mean two things here. Write "
                f"{project.name}:{name} for this project's, or {GLOBAL}:{name} for the global "
                f"memory's, which is shown as #{name}."
            )


def _ids_in(call: Call) -> Iterator[str]:
    for ids in map(call.arguments.get, ("id", "block", "ids", "verdicts")):
        yield from ids if isinstance(ids, list) else [str(ids)]


def with_current_ids(call: Call, context: Context) -> Arguments:
    """The call's arguments, with the ids of a merged project turned into the survivor's."""
    arguments = dict(call.arguments)
    if not context.project or not arguments.keys() & {"id", "ids", "block", "answers", "verdicts"}:
        return arguments
    from optmemd.projects.catalog import read_catalog

    catalog, names = read_catalog(context.library.root), _names_in(call, context)
    own_names = (name for name in names if not name.endswith(TEAM_NAME))
    merged = [name for name in own_names if catalog.names.get(name) != context.project.id]
    if not merged or [] in (arguments.get("answers"), arguments.get("verdicts")):
        return arguments
    from optmemd.projects.merge import id_after_merges

    note_id, ids = arguments.get("id"), arguments.get("ids")
    if len(names) == 1 and isinstance(note_id, int):
        arguments["id"] = id_after_merges(catalog, merged[0], note_id)
    elif len(names) == 1 and isinstance(ids, list) and all(map(is_number, ids)):
        arguments["ids"] = [str(id_after_merges(catalog, merged[0], int(each))) for each in ids]
    else:
        message = f"{merged[0]} was merged into {context.project.name}, where its ids differ."
        raise MemoError(message, "wake")
    return arguments


def finish_erasing(context: Context, waits: bool) -> None:
    """Finishes an erasure that was interrupted or another home's, before any read or write."""
    with suppress(MemoError, OSError):  # the next call tries again
        follow_other_homes(context.library.root, _redacted_in)
    if os.path.exists(paths.unswept_marker(context.library.root)):
        from optmemd.projects.erasure import finish_erasures

        with suppress(MemoError, OSError):  # status tells of it
            finish_erasures(context.library.root, context.library.disk, waits=waits)


def _redacted_in(store: str) -> list[int]:
    from optmemd.memory.memory import Memory

    with Memory(store) as memory:
        memory.refresh(despite_damage=True)
        return list(memory.corrections.redacted)


def finish_reorganising(context: Context) -> None:
    """Finishes a removal or a merge that was interrupted. Any write calls it."""
    if os.path.exists(paths.untidy_marker(context.library.root)):
        from optmemd.projects.apply_catalog import tidy

        with suppress(MemoError, OSError):  # status tells of it
            tidy(context.library.root, context.library.disk, waits=False)


def here(context: Context) -> Context:
    """The context of the caller's folder: its project, or where a note would start one."""
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.places import place_of
    from optmemd.projects.privacy import private_folder_around
    from optmemd.projects.resolution import meant_place, project_at

    context.library.global_memory.store.require_folder()
    if not os.path.isdir(context.request.cwd):
        raise UnknownPlace("The folder is gone, or cannot be reached. Change to another.")
    catalog = read_catalog(context.library.root)
    place = meant_place(catalog, place_of(context.request.cwd))
    if place.is_nowhere and private_folder_around(catalog, place):
        place = place._replace(is_nowhere=False)
    project = project_at(catalog, place)
    if place.is_nowhere and not project:
        return context._replace(project=None, notice=NO_PROJECT_HERE)
    if project and place.repository:
        context.library.callers_repositories[project.store] = place.repository
    return context._replace(project=project, place=place)


def here_if_any(context: Context) -> Context:
    """Like `here`, for a read that did not ask for it. Cheap in a store without projects."""
    if has_projects(context):
        with suppress(UnknownPlace):
            if (found := here(context)).project:
                return found
    return context


def in_folder(context: Context, folder: str) -> Context:
    """The context of a hook whose event names that folder, with its memories refreshed."""
    if os.path.isabs(folder) and os.path.isdir(folder):
        context = context._replace(request=context.request._replace(cwd=folder))
    context.memory.refresh()
    with suppress(MemoError, OSError):  # the global memory may still be fine
        if (found := here_if_any(context)).project:
            found.memory.refresh()
            return found
    return context


def has_projects(context: Context) -> bool:
    return os.path.exists(paths.catalog(context.library.root))


def can_tell_place(folder: str) -> bool:
    """Whether this process can read the folder. A daemon may not, though its caller can."""
    from optmemd.projects.places import place_of

    with suppress(UnknownPlace):
        return os.path.isdir(folder) and bool(place_of(folder))
    return False


def means_a_private_memory(context: Context) -> bool:
    """Whether the memory that the call means is private, or will be when it starts."""
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.privacy import may_leave, private_folder_around

    if context.place and context.unregistered:
        return bool(private_folder_around(read_catalog(context.library.root), context.place))
    return not may_leave(context.memory.path, context.memory.root)


def named(context: Context, name: str) -> Project:
    from optmemd.projects.catalog import read_catalog

    context.library.global_memory.store.require_folder()
    return read_catalog(context.library.root).named(name)


def memory_named(context: Context, name: str) -> Project:
    """A project, or a project's team."""
    from optmemd.projects.catalog import read_catalog

    context.library.global_memory.store.require_folder()
    return read_catalog(context.library.root).memory_named(name)


def checkout_of(context: Context, project: Project) -> Repository | None:
    """The caller's checkout if it is the project's, and else the project's home checkout."""
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.repository import require_trusted
    from optmemd.projects.resolution import home_checkout

    library, project = context.library, project.own
    if not library.callers_repositories and context.request.cwd:
        here_if_any(context)
    if repository := library.callers_repositories.get(project.store):
        return repository
    catalog = read_catalog(library.root)
    if home := home_checkout(catalog, catalog.records[project.id]):
        require_trusted(home)
    return home


def with_team(context: Context, project: Project | None) -> list[Project]:
    """What is read of a project: its team's memory, with the latest fetch, and then its own."""
    if not project or not project.has_team:
        return [project] if project else []
    from optmemd.commands.team.following import catch_up

    repository = None
    with suppress(MemoError, OSError):  # the notes that were fetched before still hold
        repository = checkout_of(context, project)
    return [project.team, project.own] if catch_up(context, project, repository) else [project.own]


def session_memories(context: Context) -> dict[str, Memory]:
    """By id, those that a hook reads. The global one, whose id is empty, is first."""
    projects = with_team(context, context.project)
    opened = {each.id: context.library.open(each) for each in projects}
    return {"": context.library.open(None), **opened}


def memories_of_files(context: Context, files: Sequence[str]) -> dict[str, Memory]:
    """The session's. Outside a repository, also those of the first one below that has a file."""
    memories = session_memories(context)
    if not files or (context.place and context.place.repository) or not has_projects(context):
        return memories
    from optmemd.projects.places import with_parents

    top = os.path.join(os.path.realpath(context.request.cwd), "")
    for file in files:
        around = with_parents(os.path.realpath(os.path.join(top, os.path.dirname(file))))
        below = list(takewhile(lambda folder: folder.startswith(top), around))
        if any(os.path.lexists(f"{folder}/.git") for folder in below):
            folder = next(filter(os.path.isdir, below))  # the file's own may be new
            if (found := in_folder(context._replace(project=None), folder)).project:
                return memories | session_memories(found)
    return memories


def all_projects(context: Context) -> list[Project]:
    """With their teams."""
    if not has_projects(context):
        return []
    from optmemd.projects.catalog import read_catalog

    return read_catalog(context.library.root).with_teams()


def means_every_memory(context: Context) -> bool:
    """Whether no flag names a memory, which for a command of upkeep means all of them."""
    return not (context.scope.names or context.scope.here)


def other_projects(context: Context) -> list[Project]:
    """The projects that a command of upkeep covers besides `context.memory`."""
    return all_projects(context) if means_every_memory(context) else []


def registered(context: Context) -> Context:
    """Starts the folder's project if it has none. Call it once a write is known to be valid."""
    if not context.place:
        return context
    from optmemd.projects.register import register

    library = context.library
    if not context.project or not os.path.isdir(context.project.store):
        project = register(library.root, context.place, library.disk)
        return context._replace(project=project, notice=notice_on_start(context, project))
    follow_repository(context)
    return context


def notice_on_start(context: Context, project: Project | None = None) -> str:
    """What the caller should know of a folder whose project is new, or yet to start."""
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.privacy import is_private
    from optmemd.projects.resolution import likely_projects, projects_below

    if not (place := context.place):
        return ""
    catalog, notices = read_catalog(context.library.root), []
    if project and is_private(catalog, project.id):
        notices.append(f"This place is private, and so is its new project {project.name}.")
    elif project:
        notices.append(f"This starts the project {project.name}.")
    likely = likely_projects(catalog, place).items()
    if guesses := [(each.name, why) for each, why in likely if each != project][:3]:
        reasons = "; ".join(f"{name} {why}" for name, why in guesses)
        notices.append(
            f"This folder has a memory of its own, but {reasons}. If they are one project, the "
            f"user can run `memo projects link {guesses[0][0]}` here."
        )
    if not place.repository and (below := projects_below(catalog, place.folder)):
        names = ", ".join(each.name for each in below[:5]) + ", ..." * (len(below) > 5)
        notices.append(
            f"Projects below this folder have their own memories: {names}. To read or write one, "
            "add --project NAME."
        )
    return " ".join(notices)


def notices_for_wake(context: Context) -> list[str]:
    if not (context.project or context.place):
        return []
    from optmemd.commands.team.following import notice_on_team

    is_new_among_others = context.unregistered and has_projects(context)
    on_start = notice_on_start(context) if is_new_among_others else ""
    return list(filter(None, [on_start, notice_on_team(context)]))


def follow_repository(context: Context) -> None:
    """Tells the catalog of a new clone, place or remote. The next call may do so instead."""
    library, place, project = context.library, context.place, context.project
    if not place or not project or context.request.readonly:
        return
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.resolution import is_up_to_date

    if not is_up_to_date(read_catalog(library.root), place, project):
        from optmemd.projects.register import follow

        with suppress(MemoError, OSError):
            follow(library.root, place, library.disk)


def _names_in(call: Call, context: Context) -> set[str]:
    """The memories that the call names, also in a nap's answers on stdin."""
    names, answers = set(call.scope.names), call.arguments.get("answers")
    if not isinstance(answers, list) or not answers:
        return names
    in_blocks = {split_id(block)[0] for block, _ in pairs_in(context, answers)}
    if call.scope.here or names:
        return names.union(filter(None, in_blocks))
    return {name or GLOBAL for name in in_blocks}
