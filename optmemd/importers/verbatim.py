"""Works out the import of dated lines or an export: all or nothing, and each note as it stands."""

import os

from optmemd.core.archive import Archive, ProjectEntry
from optmemd.core.errors import MemoError
from optmemd.core.keys import SHORT_BYTES, digest_of
from optmemd.core.progress import Advance
from optmemd.core.records import Body
from optmemd.core.text import quoted
from optmemd.importers.already_imported import missing_from, refreshed
from optmemd.importers.archive import Export
from optmemd.importers.destinations import Destination, Removed, name_of
from optmemd.importers.formats.dated_lines import DatedLines
from optmemd.importers.long_texts import notes_from
from optmemd.importers.pipeline import Import, Part, Target, require_flag_if_private
from optmemd.importers.report import Counts, Remarks
from optmemd.projects.catalog import read_catalog
from optmemd.projects.digests import read_digests
from optmemd.projects.erasure import Redactions
from optmemd.projects.export import adopt_entries, foresee_entries
from optmemd.projects.library import Library, Project
from optmemd.projects.privacy import is_private
from optmemd.projects.records import checked_record


def import_verbatim(
    target: Target, path: str, found: DatedLines | Export, compare: Advance | None
) -> Import:
    """Works out the import. With `compare` it is a dry run, which leaves out what is here.

    Otherwise it adds an export's projects to the catalog, and saving does the comparing.
    """
    if isinstance(found, DatedLines):
        bodies = (f"{entry.date} {entry.text}".encode() for entry in found.entries)
        require_flag_if_private(target, path, bodies)
        return _of_lines(target, found, compare)
    if found.is_set_aside and not target.has_flag:
        raise MemoError(
            "Nothing was imported: these notes were set aside, and may be private. Name their "
            "memory with --here, --project NAME or --global."
        )
    if not found.of_project and not found.projects:
        require_flag_if_private(target, path, found.archive.bodies)
    return _of_export(target, found, compare)


def _of_lines(target: Target, lines: DatedLines, compare: Advance | None) -> Import:
    """Empties `lines.entries`, so that a long history is not held twice."""
    is_new = target.memory and not os.path.isdir(target.memory.store)
    limit = target.library.open(None if is_new else target.memory).config.entry_chars
    bodies = [
        Body.of(entry.date.encode(), note.encode())
        for entry in lines.entries
        for note in notes_from(entry.text, "", limit)
    ]
    lines.entries.clear()
    planned = _of_export(target, Export(_only(bodies), []), compare)
    remarks = planned.remarks
    remarks["skipped"] = [{"line": n, "text": quoted(text)[1:-1]} for n, text in lines.skipped]
    if lines.with_columns:
        remarks["lines_with_columns"] = lines.with_columns
    if lines.project_kind and not target.has_flag:
        remarks["project_kind"] = lines.project_kind
    return planned._replace(joins=True)


def _of_export(target: Target, export: Export, compare: Advance | None) -> Import:
    library = target.library
    if export.projects and target.memory:
        raise MemoError("This export names its own projects. Import it without a project's flag.")
    if entry := export.of_project:
        if not target.has_flag:
            export = Export(_only([]), [(entry, export.archive)])
        elif _is_private(library.root, entry) and not target.placer.is_private(target.memory):
            raise MemoError(
                "Nothing was imported: this is the export of a private project, and the flag "
                "names a memory that is not private. Leave out the flag."
            )
    projects = _projects(library, export, dry_run=compare is not None)
    redactions = Redactions(library.root, library.disk)

    def part(to: Destination, archive: Archive) -> Part:
        archive = _still_wanted(library, to, archive, redactions)
        wanted, has_store = len(archive.bodies), not to or os.path.isdir(to.store)
        if compare and has_store:
            archive = _only(missing_from(refreshed(library, to), archive.bodies, compare))
        new = len(archive.bodies)
        counts = Counts(project=name_of(to), imported=new, already_present=wanted - new)
        return Part(to, archive, counts, is_new=not has_store and to == target.memory)

    own = part(target.memory, export.archive)
    left_out = len(export.archive.bodies) - own.counts["imported"] - own.counts["already_present"]
    others = [part(to, archive) for to, archive in projects if not isinstance(to, Removed)]
    removed = [to for to, _ in projects if isinstance(to, Removed)]
    parts = [own, *others] if compare else [*others, own]  # listed first, and saved last
    remarks = Remarks(skipped=[], erased=left_out)
    return Import(target, parts, removed, remarks, joins=False, erased=export.erased)


def _only(bodies: list[Body]) -> Archive:
    return Archive(bodies, [], {}, {}, {})


def _projects(
    library: Library, export: Export, dry_run: bool
) -> list[tuple[Project | Removed, Archive]]:
    if not export.projects and not export.place_clocks:
        return []
    entries = [entry for entry, _ in export.projects]
    try:
        if dry_run:
            projects = foresee_entries(library, entries)
        else:
            projects = adopt_entries(library, entries, export.place_clocks)
    except ValueError as error:
        raise MemoError(f"Nothing was imported: {error}. Export it again.") from None
    return [
        (project or Removed(str(entry["record"]["name"])), archive)
        for project, (entry, archive) in zip(projects, export.projects, strict=True)
    ]


def _is_private(root: str, entry: ProjectEntry) -> bool:
    """Whether the exported project is private: here by now, or else when it was exported."""
    try:
        record = checked_record(entry["record"])
    except ValueError as error:
        raise MemoError(f"Nothing was imported: {error}. Export it again.") from None
    catalog = read_catalog(root)
    survivor = catalog.survivor(record.id)
    return is_private(catalog, survivor) if survivor else record.is_private


def _still_wanted(
    library: Library, project: Project | None, archive: Archive, redactions: Redactions
) -> Archive:
    """The archive without what was erased since, or moved out of a part of this project.

    What the memory itself has erased stays in, and arrives without its text.
    """
    root, own, left = library.root, frozenset[bytes](), set[bytes]()
    if project:
        for part in read_catalog(root).parts_of(project.id):
            left |= read_digests(root, part.id, "left")
    if not project or os.path.isdir(project.store):
        own = refreshed(library, project).marks.known.erased_digests
    if not left and not redactions:
        return archive
    gone = set()
    for position, body in enumerate(archive.bodies):
        digest = digest_of(body)
        if digest not in own and (digest[:SHORT_BYTES] in left or redactions.hold(body)):
            gone.add(position)
    return archive.without(gone)
