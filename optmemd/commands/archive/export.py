"""export: a whole memory, or all of them, as a stream."""

from collections.abc import Iterator

from optmemd.commands.context import Context, progress
from optmemd.commands.reply import Wording
from optmemd.core.archive import VERSION_WITH_PROJECTS, Entry, Header
from optmemd.core.errors import MemoError
from optmemd.core.text import harmless
from optmemd.memory.archive.export import current_entries, entries
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.export import entry_for
from optmemd.projects.library import Project
from optmemd.projects.privacy import closed_places
from optmemd.store.erased import read_erased


def export(context: Context, current: bool = False) -> Iterator[Entry]:
    """The entries of the JSON Lines format. The text form prints only the notes."""
    if not context.scope.is_all:
        found = _entries(context.memory, context.wants_json, current)
        return _of_project(context, context.project, found) if context.project else found
    if not context.wants_json:
        raise MemoError("The text form cannot tell projects apart.", "export --json --all")
    return _all_entries(context, current)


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
    yield from _entries(context.memory, with_summaries=True, current=current)
    projects = catalog.projects()
    for project in projects:
        memory = context.library.open(project)
        memory.refresh()
        yield entry_for(catalog, project)
        yield from _entries(memory, with_summaries=True, current=current)
    yield {"type": "end-of-projects", "projects": len(projects)}


def _entries(memory: Memory, with_summaries: bool, current: bool) -> Iterator[Entry]:
    with progress("Exporting", memory.log.count, " notes") as advance:
        if current:
            yield from current_entries(memory, advance)
        else:
            yield from entries(memory, with_summaries, advance)


def render(entry: Entry, wording: Wording) -> str:
    return f"{entry['date']} {harmless(entry['text'])}\n" if entry["type"] == "note" else ""
