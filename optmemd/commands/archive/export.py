"""export: a whole memory, or all of them, as a stream."""

import sys
from collections.abc import Iterator

from optmemd.commands.context import Context, progress
from optmemd.commands.reply import Wording
from optmemd.core.archive import VERSION_WITH_PROJECTS, Entry, Header
from optmemd.core.errors import MemoError
from optmemd.core.text import counted, harmless
from optmemd.memory.archive.export import current_entries, entries
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.export import entry_for
from optmemd.projects.library import Project
from optmemd.projects.privacy import closed_places, is_private
from optmemd.store.erased import read_erased


def export(context: Context, current: bool = False) -> Iterator[Entry]:
    """The entries of the JSON Lines format. The text form prints only the notes among them."""
    if context.scope.is_all:
        if not context.wants_json:
            raise MemoError("The text form cannot tell projects apart.", "export --json --all")
        return _all_entries(context, current)
    if not context.wants_json:
        return _for_text(context.memory, is_asked_for=current)
    found = _entries(context.memory, current)
    is_own = context.project and not context.project.is_team
    return _of_project(context, context.project, found) if context.project and is_own else found


def _for_text(memory: Memory, is_asked_for: bool) -> Iterator[Entry]:
    """The notes that stand. Text has no marks, so an import would take any other for true."""
    given = ending = 0
    for entry in _entries(memory, current=True):
        if entry["type"] == "note":
            given, ending = given + 1, ending + ("until" in entry)
            yield entry
    left_out = [counted(ending, "last day")] if ending else []
    if withdrawn := memory.log.count - given:
        left_out.insert(0, counted(withdrawn, "withdrawn note"))
    if left_out and not is_asked_for:
        print(f"Left out: {' and '.join(left_out)}. --json keeps everything.", file=sys.stderr)


def _of_project(context: Context, project: Project, found: Iterator[Entry]) -> Iterator[Entry]:
    for entry in found:
        if entry["type"] == "optmem-export":
            entry["project"] = entry_for(read_catalog(context.library.root), project)
        yield entry


def _all_entries(context: Context, current: bool) -> Iterator[Entry]:
    catalog = read_catalog(context.library.root)
    header = Header(type="optmem-export", version=VERSION_WITH_PROJECTS, config={})
    if erased := read_erased(context.library.root).lines():
        header["erased"] = erased
    if clocks := closed_places(catalog):
        header["private_places"] = clocks
    yield header
    yield from _entries(context.memory, current)
    projects = catalog.projects()
    for project in projects:
        memory = context.library.open(project)
        memory.refresh()
        yield entry_for(catalog, project)
        yield from _entries(memory, current)
    yield {"type": "end-of-projects", "projects": len(projects)}
    if names := [each.name for each in projects if is_private(catalog, each.id)]:
        print(f"This export holds private projects: {', '.join(names)}.", file=sys.stderr)


def _entries(memory: Memory, current: bool) -> Iterator[Entry]:
    with progress("Exporting", memory.log.count, " notes") as advance:
        if current:
            yield from current_entries(memory, advance)
        else:
            yield from entries(memory, advance)


def render(entry: Entry, wording: Wording) -> str:
    return f"{entry['date']} {harmless(entry['text'])}\n" if entry["type"] == "note" else ""
