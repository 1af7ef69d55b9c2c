"""Imports dated lines or an export: all or nothing, and each note as it stands."""

import os

from optmemd.commands.context import Context, Scope, progress
from optmemd.commands.scope import means_a_private_memory, registered
from optmemd.core.archive import Archive, ProjectEntry
from optmemd.core.errors import MemoError
from optmemd.core.keys import SHORT_BYTES, digest_of
from optmemd.core.results import Line
from optmemd.core.text import harmless, quoted
from optmemd.importers.already_imported import missing_from
from optmemd.importers.archive import Export
from optmemd.importers.destinations import Placer
from optmemd.importers.history import History
from optmemd.importers.long_texts import notes_from
from optmemd.importers.report import Imported, ImportedProject, PlannedNote
from optmemd.machine.settings import is_eager
from optmemd.memory.archive.load import Added, add_archive, join_what_fits
from optmemd.memory.lines import dated_in_future, marked_line
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.digests import read_digests
from optmemd.projects.erasure import Redactions, finish_erasures
from optmemd.projects.export import adopt_entries, foresee_entries
from optmemd.projects.library import Project
from optmemd.projects.privacy import is_private
from optmemd.projects.records import checked_record
from optmemd.store.erased import add_erased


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
    if entry := export.of_project:
        if context.scope == Scope():
            export = Export(Archive([], [], {}, {}, {}), [(entry, export.archive)])
        elif _is_private(context, entry) and not means_a_private_memory(context):
            raise MemoError(
                "Nothing was imported: this is the export of a private project, and the flag "
                "names a memory that is not private. Leave out the flag."
            )
    return _foresee(context, export) if dry_run else _save(context, export, joins=False)


def _is_private(context: Context, entry: ProjectEntry) -> bool:
    """Then, or here by now."""
    try:
        record = checked_record(entry["record"])
    except ValueError as error:
        raise MemoError(f"Nothing was imported: {error}. Export it again.") from None
    catalog = read_catalog(context.library.root)
    survivor = catalog.survivor(record.id)
    return is_private(catalog, survivor) if survivor else record.is_private


def _still_wanted(
    context: Context, project: Project | None, archive: Archive, redactions: Redactions
) -> Archive:
    """Without what was erased since, or moved out of a project that is now part of this one.

    What the memory itself has erased stays in, and arrives without its text.
    """
    root, own, left = context.library.root, frozenset[bytes](), set[bytes]()
    if project:
        for part in read_catalog(root).parts_of(project.id):
            left |= read_digests(root, part.id, "left")
    if not project or os.path.isdir(project.store):
        (memory := context.library.open(project)).refresh()
        own = memory.marks.known.erased_digests
    if not left and not redactions:
        return archive
    gone = set()
    for position, body in enumerate(archive.bodies):
        digest = digest_of(body)
        if digest not in own and (digest[:SHORT_BYTES] in left or redactions.hold(body)):
            gone.add(position)
    return archive.without(gone)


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
    root, disk = context.library.root, context.library.disk
    parts, redactions = _projects(context, export, dry_run=False), Redactions(root, disk)
    for name, project, archive in parts:
        count = None
        if project:
            archive = _still_wanted(context, project, archive, redactions)
            count = add(context.library.open(project), archive, in_future).notes
        projects.append({"name": name, "imported": count})
    archive = _still_wanted(context, context.project, export.archive, redactions)
    added = add(context.memory, archive, in_future, joins)
    add_erased(root, export.erased, disk)
    finish_erasures(root, disk)
    return {
        "project": context.memory.project,
        "imported": added.notes,
        "first_id": added.first_id,
        "already_present": len(archive.bodies) - added.notes,
        "erased": len(export.archive.bodies) - len(archive.bodies),
        "skipped": [],
        "projects": projects,
        "in_future": in_future,
    }


def _foresee(context: Context, export: Export) -> Imported:
    to = Placer(context.library).of_place(context.place) if context.place else context.project
    redactions = Redactions(context.library.root, context.library.disk)
    wanted = _still_wanted(context, to, export.archive, redactions)
    notes = _missing(context, to, wanted)
    result: Imported = {
        "project": to.name if to else None,
        "imported": len(notes),
        "first_id": 0 if context.unregistered else context.memory.log.count,
        "already_present": len(wanted.bodies) - len(notes),
        "erased": len(export.archive.bodies) - len(wanted.bodies),
        "skipped": [],
        "projects": [],
        "in_future": [],
    }
    for name, project, archive in _projects(context, export, dry_run=True):
        more = []
        if project:
            more = _missing(context, project, _still_wanted(context, project, archive, redactions))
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
    context: Context, export: Export, dry_run: bool
) -> list[tuple[str, Project | None, Archive]]:
    """Each with its name. The project is None if it was removed here."""
    parts, library = export.projects, context.library
    if not parts and not export.place_clocks:
        return []
    entries = [entry for entry, _ in parts]
    try:
        if dry_run:
            projects = foresee_entries(library, entries)
        else:
            projects = adopt_entries(library, entries, export.place_clocks)
    except ValueError as error:
        raise MemoError(f"Nothing was imported: {error}. Export it again.") from None
    return [
        (project.name if project else str(entry["record"]["name"]), project, archive)
        for project, (entry, archive) in zip(projects, parts, strict=True)
    ]
