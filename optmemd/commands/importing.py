"""import: add a history of dated lines, or an export, all or nothing."""

from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.scope import registered
from optmemd.core.archive import Archive, ProjectEntry
from optmemd.core.errors import MemoError
from optmemd.core.lines import Line
from optmemd.core.text import quoted
from optmemd.importers.files import read_file, size_of
from optmemd.memory.importing import Added, add_archive, join_what_fits
from optmemd.memory.lines import marked_line
from optmemd.memory.listing import dated_in_future
from optmemd.memory.memory import Memory
from optmemd.memory.offers import is_eager


class Skipped(TypedDict):
    line: int
    text: str


class ImportedProject(TypedDict):
    name: str
    imported: int | None  # None if the project was removed here, and so stays out


class Imported(TypedDict):
    project: str | None
    imported: int
    first_id: int
    already_present: int
    skipped: list[Skipped]
    projects: list[ImportedProject]
    in_future: list[Line]  # new notes whose dates cannot be true


def import_file(context: Context, file: str, allow_secret: bool = False) -> Imported:
    with progress("Reading", size_of(file) or None, "B") as advance:
        read = read_file(file, context.memory.config.entry_chars, allow_secret, advance)
    if read.projects and (context.project or context.place):
        raise MemoError("This export names its own projects. Import it without a project's flag.")
    if read.archive.bodies:
        context = registered(context)
    in_future: list[Line] = []
    projects = _add_projects(context, read.projects, in_future) if read.projects else []
    memory = context.memory
    added = _add(memory, read.archive, in_future)
    if added.notes and not read.is_export and not is_eager():
        join_what_fits(memory)
    return {
        "project": memory.project,
        "imported": added.notes,
        "first_id": added.first_id,
        "already_present": len(read.archive.bodies) - added.notes,
        "skipped": [{"line": line, "text": quoted(text)[1:-1]} for line, text in read.skipped],
        "projects": projects,
        "in_future": in_future,
    }


def _add_projects(
    context: Context, parts: list[tuple[ProjectEntry, Archive]], in_future: list[Line]
) -> list[ImportedProject]:
    from optmemd.projects.backup import adopt_entries

    try:
        projects = adopt_entries(context.library, [entry for entry, _ in parts])
    except ValueError as error:
        raise MemoError(f"Nothing was imported: {error}. Export it again.") from None
    results: list[ImportedProject] = []
    for project, (entry, archive) in zip(projects, parts, strict=True):
        if project:
            added = _add(context.library.open(project), archive, in_future)
            results.append({"name": project.name, "imported": added.notes})
        else:
            results.append({"name": str(entry["record"]["name"]), "imported": None})
    return results


def _add(memory: Memory, archive: Archive, in_future: list[Line]) -> Added:
    memory.refresh()
    with progress("Comparing", memory.log.count, " notes") as advance:
        added = add_archive(memory, archive, advance)
    in_future += [marked_line(memory, n) for n in dated_in_future(memory) if n >= added.first_id]
    return added
