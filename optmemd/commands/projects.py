"""projects: list them, and correct a wrong guess."""

import os
import time
from typing import TypedDict

from optmemd.commands.context import Context, confirm
from optmemd.commands.reply import Wording, render_lines
from optmemd.commands.scope import follow_repository, here, here_if_any, named
from optmemd.core.errors import MemoError
from optmemd.core.text import counted, harmless, quoted
from optmemd.machine.settings import load_settings
from optmemd.projects import operations, register
from optmemd.projects.catalog import Catalog, read_catalog
from optmemd.projects.library import Project
from optmemd.projects.places import is_home_or_top, place_of
from optmemd.projects.privacy import is_private, private_folder_around
from optmemd.projects.resolution import own_project_at
from optmemd.projects.stores import count_notes, last_use


class Listed(TypedDict):
    name: str
    folder: str | None  # None until it is used on this machine
    notes: int
    last_used: str | None
    private: bool
    here: bool
    former_names: list[str]
    store: str


def list_projects(context: Context) -> list[Listed]:
    follow_repository(found := here_if_any(context))
    catalog, current = read_catalog(context.library.root), found.project
    return [_listed(catalog, project, project == current) for project in catalog.projects()]


def rename(context: Context, old: str, new: str) -> list[str]:
    before = named(context, old)
    after = register.rename(context.library.root, old, new, context.library.disk)
    return [f"Renamed {before.name} to {after.name}. Ids with the old name keep working."]


def link(context: Context, name: str, folder: str = ".", new: bool = False) -> list[str]:
    path = os.path.join(context.request.cwd, os.path.expanduser(folder))
    if not os.path.isabs(path) or not os.path.isdir(path):
        raise MemoError(f"{quoted(folder)} is not a folder. Name one that exists.")
    library, place = context.library, place_of(path)
    before = here(context._replace(request=context.request._replace(cwd=path))).project
    project, is_new = register.link(library.root, name, place, library.disk, new)
    which = "the new project" if is_new else "the project"
    if is_private(read_catalog(library.root), project.id):
        which = which.replace("project", "private project")
    report = [f"{harmless(place.folder)}, and all below it, now belongs to {which} {project.name}."]
    return report + _left_behind(before, project)


def _left_behind(before: Project | None, project: Project) -> list[str]:
    if not before or before == project or not count_notes(before.store):
        return []
    return [
        f"Its earlier notes stay in {before.name}. To take some along, use memo move; to take "
        f"all, memo projects merge {before.name} {project.name}"
    ]


def merge(context: Context, source: str, into: str) -> list[str]:
    notes = count_notes(named(context, source).store)
    merged, target = operations.merge(context.library, source, into)
    return [
        f"Merged {merged.name}, with {counted(notes, 'note')}, into {target.name}. "
        "Its name and its notes' ids keep working."
    ]


def private(context: Context, name: str = "", off: bool = False) -> list[str]:
    before = None if name else here_if_any(context).project
    project = named(context, name) if name else _own_project(context, off)
    if off:
        operations.make_open(context.library, project)
        return [f"{project.name} is no longer private on this machine."]
    others = operations.make_private(context.library, project)
    report = [f"{project.name} is private: its notes go to no sync folder and no summarizer."]
    if others:
        report.append(
            "Private too, for lying in its folder or sharing its history: "
            f"{', '.join(each.name for each in others)}. To open one: memo projects private "
            f"{others[0].name} --off"
        )
    return report + _left_behind(before, project) + _withdraw_from_sync(context, project)


def remove(context: Context, name: str, yes: bool = False) -> list[str]:
    project = named(context, name)
    if read_catalog(context.library.root).names[name.lower()] != project.id:
        raise MemoError(
            f"{name} was merged into {project.name}, and can only be removed with it, by that name."
        )
    what = _what_goes(context, project)
    if not yes:
        confirm(f"erase {what}", [], f"projects remove {project.name} --yes")
    operations.remove(context.library, project)
    return [
        f"Erased {what}.",
        "Out of reach: agents' transcripts, your own backups and exports, a sync provider's "
        "version history, and notes in other memories that speak of it.",
        *_withdraw_from_sync(context, project),
    ]


def _withdraw_from_sync(context: Context, project: Project) -> list[str]:
    from optmemd.sync.link import warnings_about
    from optmemd.sync.upkeep import publish_withdrawal

    unanswered, problem = publish_withdrawal(context.library.global_memory, project.id)
    report = [problem] if problem else []
    if unanswered:
        report.append(f"These machines keep it until they sync: {', '.join(unanswered)}.")
    return report + warnings_about(context.library.global_memory)


def _listed(catalog: Catalog, project: Project, is_here: bool) -> Listed:
    used = last_use(project.store)
    names = (name for name, owner in catalog.names.items() if catalog.survivor(owner) == project.id)
    return {
        "name": project.name,
        "folder": catalog.folders.get(project.id),
        "notes": count_notes(project.store),
        "last_used": time.strftime("%Y-%m-%d", time.localtime(used)) if used else None,
        "private": is_private(catalog, project.id),
        "here": is_here,
        "former_names": sorted(set(names) - {project.name}),
        "store": project.store,
    }


def _own_project(context: Context, off: bool) -> Project:
    """It can be private before its first note, so that none is ever sent.

    The project of a plain folder around it is not meant: that would close or open far more.
    """
    library, found = context.library, here(context)
    if found.project and found.place and own_project_at(read_catalog(library.root), found.place):
        follow_repository(found)
        return found.project
    place = found.place or place_of(context.request.cwd)._replace(is_nowhere=False)
    if is_home_or_top(place.folder) or (
        off and not private_folder_around(read_catalog(library.root), place)
    ):
        raise MemoError("This folder has no project. Name one.", "projects")
    return register.register(library.root, place, library.disk, is_private=True)


def _what_goes(context: Context, project: Project) -> str:
    catalog = read_catalog(context.library.root)
    folder, link = catalog.folders.get(project.id), load_settings().link(context.library.root)
    if is_private(catalog, project.id) and project.id not in catalog.published:
        link = None
    notes = counted(count_notes(project.store), "note")
    of_folder = f" of {harmless(folder)}" if folder else ""
    where = f"here, in {link.folder} and on the other machines" if link else "from this machine"
    return f"the project {project.name}{of_folder}, with {notes} and all summaries, {where}"


def render_list_projects(result: list[Listed], wording: Wording) -> str:
    if not result:
        return (
            f"No projects yet. In a repository, start one with: {wording.offer('note --here TEXT')}"
        )
    rows = [("Project", "Notes", "Last used", "Folder")]
    for project in result:
        folder = harmless(project["folder"] or "not used on this machine")
        remarks = [remark for remark in ("here", "private") if project.get(remark)]
        if project["folder"] and not os.path.isdir(project["folder"]):
            remarks.append("gone")
        if remarks:
            folder += f" ({', '.join(remarks)})"
        rows.append((project["name"], str(project["notes"]), project["last_used"] or "", folder))
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{row[0]:<{width}}  {row[1]:>7}  {row[2]:<10}  {row[3]}" for row in rows)


render = render_lines
