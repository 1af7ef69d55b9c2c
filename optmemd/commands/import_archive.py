"""Imports dated lines or an export: all or nothing, and each note as it stands."""

import os

from optmemd.commands.context import Context, Scope, progress
from optmemd.commands.scope import registered
from optmemd.core.archive import Archive, ProjectEntry
from optmemd.core.errors import MemoError
from optmemd.core.results import Line
from optmemd.core.text import harmless, quoted
from optmemd.importers.archive import Export
from optmemd.importers.history import History
from optmemd.importers.novelty import missing_from
from optmemd.importers.placing import Placer
from optmemd.importers.report import Imported, ImportedProject, PlannedNote
from optmemd.importers.splitting import notes_from
from optmemd.machine.settings import is_eager
from optmemd.memory.importing import Added, add_archive, join_what_fits
from optmemd.memory.lines import marked_line
from optmemd.memory.listing import dated_in_future
from optmemd.memory.memory import Memory
from optmemd.projects.backup import adopt_entries, foresee_entries
from optmemd.projects.library import Project

_Parts = list[tuple[ProjectEntry, Archive]]


def import_history(context: Context, history: History, dry_run: bool) -> Imported:
    """Empties the history, so that a long one is not held twice."""
    limit = context.memory.config.entry_chars
    bodies = [
        f"{entry.date} {note}".encode()
        for entry in history.entries
        for note in notes_from(entry.text, "", limit)
    ]
    history.entries.clear()
    export = Export(Archive(bodies, [], {}, {}, {}), [])
    result = _foresee(context, export) if dry_run else _save(context, export, joins=True)
    result["skipped"] = [{"line": n, "text": quoted(text)[1:-1]} for n, text in history.skipped]
    if history.with_columns:
        result["lines_with_columns"] = history.with_columns
    if history.project_kind and context.scope == Scope():
        result["project_kind"] = history.project_kind
    return result


def import_export(context: Context, export: Export, dry_run: bool) -> Imported:
    if export.projects and (context.project or context.place):
        raise MemoError("This export names its own projects. Import it without a project's flag.")
    return _foresee(context, export) if dry_run else _save(context, export, joins=False)


def add(memory: Memory, archive: Archive, in_future: list[Line], joins: bool = False) -> Added:
    memory.refresh()
    with progress("Comparing", memory.log.count, " notes") as advance:
        added = add_archive(memory, archive, advance)
    in_future += [marked_line(memory, n) for n in dated_in_future(memory) if n >= added.first_id]
    if joins and added.notes and not is_eager():
        join_what_fits(memory)
    return added


def planned(project: Project | None, body: bytes) -> PlannedNote:
    name, text = project.name if project else None, harmless(body[11:].decode())
    return {"project": name, "date": body[:10].decode(), "text": text}


def _save(context: Context, export: Export, joins: bool) -> Imported:
    if export.archive.bodies:
        context = registered(context)
    in_future: list[Line] = []
    projects: list[ImportedProject] = []
    for name, project, archive in _projects(context, export.projects, dry_run=False):
        count = add(context.library.open(project), archive, in_future).notes if project else None
        projects.append({"name": name, "imported": count})
    added = add(context.memory, export.archive, in_future, joins)
    return {
        "project": context.memory.project,
        "imported": added.notes,
        "first_id": added.first_id,
        "already_present": len(export.archive.bodies) - added.notes,
        "skipped": [],
        "projects": projects,
        "in_future": in_future,
    }


def _foresee(context: Context, export: Export) -> Imported:
    to = Placer(context.library).of_place(context.place) if context.place else context.project
    notes = _missing(context, to, export.archive)
    result: Imported = {
        "project": to.name if to else None,
        "imported": len(notes),
        "first_id": 0 if context.unregistered else context.memory.log.count,
        "already_present": len(export.archive.bodies) - len(notes),
        "skipped": [],
        "projects": [],
        "in_future": [],
    }
    for name, project, archive in _projects(context, export.projects, dry_run=True):
        more = _missing(context, project, archive) if project else []
        result["projects"].append({"name": name, "imported": len(more) if project else None})
        notes += more
    return {**result, "would_save": notes}


def _missing(context: Context, project: Project | None, archive: Archive) -> list[PlannedNote]:
    bodies = archive.bodies
    if not project or os.path.isdir(project.store):
        with progress("Comparing", None, " notes") as advance:
            bodies = missing_from(context.library.open(project), bodies, advance)
    return [planned(project, body) for body in bodies]


def _projects(
    context: Context, parts: _Parts, dry_run: bool
) -> list[tuple[str, Project | None, Archive]]:
    """Each with its name. The project is None if it was removed here."""
    if not parts:
        return []
    adopt = foresee_entries if dry_run else adopt_entries
    try:
        projects = adopt(context.library, [entry for entry, _ in parts])
    except ValueError as error:
        raise MemoError(f"Nothing was imported: {error}. Export it again.") from None
    return [
        (project.name if project else str(entry["record"]["name"]), project, archive)
        for project, (entry, archive) in zip(projects, parts, strict=True)
    ]
