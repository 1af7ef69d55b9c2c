"""export: a whole memory, or all of them, as a stream."""

from collections.abc import Iterator

from optmemd.commands.context import Context, progress
from optmemd.core.archive import VERSION_WITH_PROJECTS, Entry
from optmemd.core.errors import MemoError
from optmemd.memory.exporting import current_entries, entries
from optmemd.memory.memory import Memory


def export(context: Context, current: bool = False) -> Iterator[Entry]:
    """The entries of the JSON Lines format. The text form prints only the notes."""
    if not context.scope.is_all:
        return _entries(context.memory, context.wants_json, current)
    if not context.wants_json:
        raise MemoError("The text form cannot tell projects apart.", "export --json --all")
    return _all_entries(context, current)


def _all_entries(context: Context, current: bool) -> Iterator[Entry]:
    from optmemd.projects.backup import entry_for
    from optmemd.projects.catalog import read_catalog

    catalog = read_catalog(context.library.root)
    yield {"type": "optmem-export", "version": VERSION_WITH_PROJECTS, "config": {}}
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
