"""export: the whole memory, as a stream."""

from collections.abc import Iterator

from optmemd.commands.context import Context, progress
from optmemd.core.archive import Entry
from optmemd.memory.exporting import entries


def export(context: Context) -> Iterator[Entry]:
    """The entries of the JSON Lines format. The text form prints only the notes."""
    with progress("Exporting", context.memory.log.count, " notes") as advance:
        yield from entries(context.memory, context.wants_json, advance)
