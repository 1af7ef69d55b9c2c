"""Reads the JSON Lines that `export --json` writes."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple

from optmemd.core.archive import (
    FORMAT,
    VERSION,
    VERSION_WITH_PROJECTS,
    Archive,
    ArchivedMark,
    ProjectEntry,
)
from optmemd.core.blocks import Block
from optmemd.core.details import NO_DETAILS, Details, origin_from_columns, parsed_details
from optmemd.core.errors import MemoError
from optmemd.core.keys import why_without_text
from optmemd.core.records import Body, is_valid_body, is_valid_summary
from optmemd.importers.items import Refusal
from optmemd.projects.records import checked_clocks
from optmemd.store.erased import Erased, erased_from


class Export(NamedTuple):
    archive: Archive  # the global memory's, if there are projects
    projects: list[tuple[ProjectEntry, Archive]]
    of_project: ProjectEntry | None = None  # whose `archive` is, in the export of one project
    erased: Erased = Erased()
    place_clocks: Mapping[str, int] = {}
    is_set_aside: bool = False  # from a project, and nothing says which memory is to have it now


def parse_export(lines: Iterable[str], check_text: Callable[[str], object]) -> Export:
    """Whatever a store can hold is taken, except what `check_text` refuses."""
    parser = _Parser(lines, check_text)
    try:
        return parser.export()
    except EOFError:
        raise MemoError("Nothing was imported: the export is cut short. Export it again.") from None
    except Refusal:  # of the file, and not of a line
        raise
    except MemoError as error:
        cause = str(error)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        cause = "this is not what memo export --json writes there."
    raise MemoError(f"Nothing was imported.\nline {parser.line}: {cause}")


class _Parser:
    """Any error that it raises is about the line that it read last."""

    def __init__(self, lines: Iterable[str], check_text: Callable[[str], object]) -> None:
        self.line = 0
        self._lines, self._check_text = iter(lines), check_text

    def export(self) -> Export:
        first = self._next_entry()
        if (first["type"], first["version"]) == (FORMAT, VERSION_WITH_PROJECTS):
            export = self._with_projects(first)
        else:
            project = _project(first["project"]) if "project" in first else None
            export = Export(self._archive(first), [], project, is_set_aside="set_aside" in first)
        _require(self._next_line() is None)
        return export

    def _next_line(self) -> str | None:
        for line in self._lines:
            self.line += 1
            if line.strip():
                return line
        return None

    def _next_entry(self) -> Any:
        if (line := self._next_line()) is None:
            raise EOFError
        return json.loads(line)

    def _with_projects(self, header: Any) -> Export:
        erased = erased_from(header.get("erased", ()))
        clocks = checked_clocks(header.get("private_places", {}))
        archive, projects = self._archive(self._next_entry()), []
        while (entry := self._next_entry())["type"] == "project":
            projects.append((_project(entry), self._archive(self._next_entry())))
        _require(entry["type"] == "end-of-projects" and entry["projects"] == len(projects))
        return Export(archive, projects, erased=erased, place_clocks=clocks)

    def _archive(self, header: Any) -> Archive:
        _require(header["type"] == FORMAT)
        if header["version"] != VERSION:
            raise MemoError("this export has a newer format. Upgrade optmemd.")
        archive = Archive([], [], {}, dict(header["config"].items()), {})
        while (entry := self._next_entry())["type"] != "end":
            if entry["type"] == "note":
                self._add_note(archive, entry)
            elif entry["type"] == "summary":
                archive.summaries[self._block_of(entry, archive)] = entry["text"]
            else:
                archive.marks.append(_mark(entry, archive))
        _require(entry["notes"] == len(archive.bodies))
        for summary in (outdated := entry.get("outdated", ())):
            self._block_of(summary, archive)
            _require_ids(summary["notes"], len(archive.bodies))
        return archive._replace(outdated=outdated)

    def _add_note(self, archive: Archive, entry: Any) -> None:
        position = len(archive.bodies)
        body = Body.of(entry["date"].encode(), entry["text"].encode())
        _require(entry["id"] == position and len(entry["date"]) == 10 and is_valid_body(body))
        self._check_text(entry["text"])
        archive.bodies.append(body)
        if "until" in entry:
            last_day = date.fromisoformat(entry["until"]).isoformat()
            archive.marks.append(ArchivedMark("expire", position, last_day=last_day))
        _require_ids(others := entry.get("fine_beside", ()), position)
        archive.marks.extend(ArchivedMark("dismiss", position, other) for other in others)
        if details := _details(entry):
            for _, _, text in details:
                self._check_text(text)
            archive.details[position] = details

    def _block_of(self, summary: Any, archive: Archive) -> Block:
        """Checks a summary, and gives its block."""
        block = Block.parse(summary["block"])
        _require(block.end <= len(archive.bodies) and is_valid_summary(summary["text"]))
        self._check_text(summary["text"])
        return block


def _project(entry: Any) -> ProjectEntry:
    record, merged = dict(entry["record"]), list(map(dict, entry["merged"]))
    return ProjectEntry(type="project", record=record, folder=entry["folder"], merged=merged)


def _mark(entry: Any, archive: Archive) -> ArchivedMark:
    kind = entry["type"]
    ids = [entry["id"], entry["by"]] if kind == "amend" else [entry["id"]]
    _require(kind in ("amend", "retract", "redact", "pin") and len(set(ids)) == len(ids))
    _require_ids(ids, len(archive.bodies))
    is_moved = kind == "retract" and entry.get("moved") is True
    if is_moved or kind == "redact":
        _require(why_without_text(archive.bodies[ids[0]]) == "redacted")
    kind = "moved" if is_moved else "expired" if entry.get("expired") is True else kind
    return ArchivedMark(kind, *ids)


def _details(entry: Any) -> Details:
    origin, details = entry.get("origin", {}), NO_DETAILS
    if origin.get("harness") == "import" and "source" not in origin:
        details = origin_from_columns(**origin)
    elif origin:
        details = parsed_details((name, 0, text) for name, text in origin.items() if text)
    return details.merged(parsed_details(entry["details"])) if "details" in entry else details


def _require_ids(ids: Iterable[object], count: int) -> None:
    _require(all(type(note_id) is int and 0 <= note_id < count for note_id in ids))


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError
