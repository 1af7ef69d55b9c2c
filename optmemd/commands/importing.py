"""import: add a history of dated lines, or an export, all or nothing."""

from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.core.text import quoted
from optmemd.importers.files import read_file, size_of
from optmemd.memory.importing import add_archive, join_what_fits
from optmemd.memory.offers import is_eager


class Skipped(TypedDict):
    line: int
    text: str


class Imported(TypedDict):
    imported: int
    first_id: int
    already_present: int
    skipped: list[Skipped]


def import_file(context: Context, file: str, allow_secret: bool = False) -> Imported:
    memory = context.memory
    with progress("Reading", size_of(file) or None, "B") as advance:
        read = read_file(file, memory.config.entry_chars, allow_secret, advance)
    with progress("Comparing", memory.log.count, " notes") as advance:
        added = add_archive(memory, read.archive, advance)
    if added.notes and not read.is_export and not is_eager():
        join_what_fits(memory)
    return {
        "imported": added.notes,
        "first_id": added.first_id,
        "already_present": len(read.archive.bodies) - added.notes,
        "skipped": [{"line": line, "text": quoted(text)[1:-1]} for line, text in read.skipped],
    }
