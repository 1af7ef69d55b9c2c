"""import: add dated lines, an export, or what another tool remembers."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from optmemd.commands.archive.import_archive import import_export, import_history
from optmemd.commands.archive.import_facts import Importer
from optmemd.commands.archive.import_report import preview
from optmemd.commands.archive.import_report import render as render
from optmemd.commands.context import Context, Scope, progress
from optmemd.commands.reply import Wording
from optmemd.commands.scope import has_projects
from optmemd.core.errors import MemoError
from optmemd.core.keys import SHORT_BYTES, digest_of
from optmemd.core.text import checked_line, refuse_secret
from optmemd.importers import sources
from optmemd.importers.archive import Export, parse_export
from optmemd.importers.facts import Reader
from optmemd.importers.history import History
from optmemd.importers.input.files import MAX_LINE_CHARS, File, size_of
from optmemd.importers.report import Imported
from optmemd.projects import set_aside
from optmemd.projects.catalog import read_catalog
from optmemd.projects.moves import find_notes
from optmemd.projects.places import place_of
from optmemd.projects.privacy import has_private_places, may_leave, private_folder_around

_MOST_FILES_NAMED = 10


def import_notes(
    context: Context,
    path: str = "",
    from_: str = "",
    find: bool = False,
    yes: bool = False,
    dry_run: bool = False,
    split: bool = False,
    allow_secret: bool = False,
) -> Imported:
    if bool(path) == find:
        raise MemoError("import takes a PATH, or --find to look for one.", "import --help")
    if from_:
        sources.require_kind(from_)
    with ExitStack() as cleanup:
        if find:
            found = sources.usual_sources(from_)
            reader = _read(context, allow_secret, lambda reader: reader.read_each(found))
        elif path != "-" and os.path.isdir(path):
            entries = sources.open_folder(Path(os.path.abspath(path)), from_)
            reader = _read(context, allow_secret, lambda reader: reader.read_each(entries))
            _require_any(reader)
        else:
            limit = context.memory.config.entry_chars
            check = partial(_checked, limit=limit, split=split, allow_secret=allow_secret)
            opened = _open(path, from_, check, allow_secret, cleanup)
            if isinstance(opened, History):
                bodies = (f"{entry.date} {entry.text}".encode() for entry in opened.entries)
                _require_flag_if_private(context, path, bodies)
            elif isinstance(opened, Export) and not opened.of_project and not opened.projects:
                _require_flag_if_private(context, path, opened.archive.bodies)
            if isinstance(opened, Export):
                return import_export(context, opened, dry_run)
            if isinstance(opened, History):
                return import_history(context, opened, dry_run)
            reader = _read(context, allow_secret, lambda reader: reader.read_one(opened))
    importer = Importer(context, reader, allow_secret, only_selects=find)
    if path and any(part["imported"] and not part["private"] for part in importer.outcomes()):
        _require_flag_if_private(context, path)
    if dry_run:
        return {**importer.foreseen(), "would_save": importer.notes()}
    if find and not yes and importer.has_new_notes and not _agrees(context, importer.foreseen()):
        return {**importer.foreseen(), "unconfirmed": True}
    return importer.save()


def _require_flag_if_private(context: Context, path: str, bodies: Iterable[bytes] = ()) -> None:
    """Before notes go to a memory that is not private, and that the user has not named."""
    if context.scope != Scope() or not has_projects(context):
        return
    root, catalog = context.library.root, read_catalog(context.library.root)
    is_private = False
    if has_private_places(catalog):
        if path != "-":
            real = os.path.realpath(path)
            place = place_of(real if os.path.isdir(real) else os.path.dirname(real))
            is_private = bool(private_folder_around(catalog, place))
        digests = {digest_of(body)[:SHORT_BYTES] for body in bodies}
        for copies in find_notes(root, digests, {}, context.library.disk).values():
            is_private |= all(
                each.project and not may_leave(each.project.store, root) for each in copies
            )
    if is_private or set_aside.may_be_private(root, path):
        raise MemoError(
            "Nothing was imported: this comes from a private place or project, and would go to a "
            "memory that is not private. Name one with --here, --project NAME or --global."
        )


def _open(
    path: str, kind: str, check: Callable[[str], str], allow_secret: bool, cleanup: ExitStack
) -> Export | History | sources.Source:
    with progress("Reading", size_of(path) or None, "B") as advance:
        file = File(path, cleanup, advance)
        if kind == sources.EXPORT or (not kind and sources.is_export(file)):
            return parse_export(file.lines(), len if allow_secret else refuse_secret)
        return sources.open_file(file, kind, check)


def _checked(text: str, limit: int, split: bool, allow_secret: bool) -> str:
    text = checked_line(text, 4 * MAX_LINE_CHARS, "note", allow_secret)
    if not split and (size := len(text.encode())) > limit:
        raise MemoError(
            f"Too long: {size} bytes, and a note holds {limit}. Shorten it. Or add --split, to "
            "make several notes of it."
        )
    return text


def _read(context: Context, allow_secret: bool, read: Callable[[Reader], None]) -> Reader:
    with progress("Reading", None, " items") as advance:
        reader = Reader(context.request.today, allow_secret, advance)
        read(reader)
    return reader


def _require_any(reader: Reader) -> None:
    if not reader.readings:
        causes = [f"{each.file}: {each.reason}" for each in reader.skipped[:_MOST_FILES_NAMED]]
        raise MemoError("\n".join(["Nothing was imported: no notes were found there.", *causes]))


def _agrees(context: Context, foreseen: Imported) -> bool:
    """False if there is nobody to ask."""
    if context.wants_json or not (sys.stdin and sys.stdin.isatty()):
        return False
    print(f"{preview(foreseen, Wording(context.request))}\nImport them? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoError("Nothing was imported.")
    return True
