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
    reader = _Reader(lines)
    try:
        first = reader.next_entry()
        if (first["type"], first["version"]) == (FORMAT, VERSION_WITH_PROJECTS):
            erased = erased_from(first.get("erased", ()))
            clocks = checked_clocks(first.get("private_places", {}))
            export = _with_projects(reader, check_text)._replace(erased=erased, place_clocks=clocks)
        else:
            project = _project(first["project"]) if "project" in first else None
            archive = _archive(first, reader, check_text)
            export = Export(archive, [], project, is_set_aside="set_aside" in first)
        _require(reader.next_line() is None)
        return export
    except EOFError:
        raise MemoError("Nothing was imported: the export is cut short. Export it again.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        cause = "this is not what memo export --json writes there."
        raise _refusal(reader.number, cause) from None
    except _Refused as refused:
        raise _refusal(reader.number, str(refused)) from None


class _Refused(Exception):
    """Says what is wrong with the line that was read last."""


class _Reader:
    def __init__(self, lines: Iterable[str]) -> None:
        self.number = 0
        self._lines = iter(lines)

    def next_line(self) -> str | None:
        for line in self._lines:
            self.number += 1
            if line.strip():
                return line
        return None

    def next_entry(self) -> Any:
        if (line := self.next_line()) is None:
            raise EOFError
        return json.loads(line)


def _with_projects(reader: _Reader, check_text: Callable[[str], object]) -> Export:
    export = Export(_archive(reader.next_entry(), reader, check_text), [])
    while (entry := reader.next_entry())["type"] == "project":
        export.projects.append((_project(entry), _archive(reader.next_entry(), reader, check_text)))
    _require(entry["type"] == "end-of-projects" and entry["projects"] == len(export.projects))
    return export


def _project(entry: Any) -> ProjectEntry:
    record, merged = dict(entry["record"]), list(map(dict, entry["merged"]))
    return ProjectEntry(type="project", record=record, folder=entry["folder"], merged=merged)


def _archive(header: Any, reader: _Reader, check_text: Callable[[str], object]) -> Archive:
    _require(header["type"] == FORMAT)
    if header["version"] != VERSION:
        raise _Refused("this export has a newer format. Upgrade optmemd.")
    archive, kind = Archive([], [], {}, dict(header["config"].items()), {}), FORMAT
    while kind != "end":
        entry = reader.next_entry()
        kind = entry["type"]
        try:
            _add(archive, entry, check_text)
            if kind == "end":
                archive = _with_outdated(archive, entry.get("outdated", ()), check_text)
        except MemoError as error:
            raise _Refused(str(error)) from None
    return archive


def _add(archive: Archive, entry: dict[str, Any], check_text: Callable[[str], object]) -> None:
    kind, count = entry["type"], len(archive.bodies)
    if kind == "note":
        body = Body.of(entry["date"].encode(), entry["text"].encode())
        _require(entry["id"] == count and len(entry["date"]) == 10 and is_valid_body(body))
        check_text(entry["text"])
        archive.bodies.append(body)
        _add_note_marks(archive, entry, count)
        if details := _details(entry, check_text):
            archive.details[count] = details
    elif kind == "summary":
        block = Block.parse(entry["block"])
        _require(block.end <= count and is_valid_summary(entry["text"]))
        check_text(entry["text"])
        archive.summaries[block] = entry["text"]
    elif kind == "end":
        _require(entry["notes"] == count)
    else:
        ids = [entry["id"], entry["by"]] if kind == "amend" else [entry["id"]]
        _require(kind in ("amend", "retract", "redact", "pin") and len(set(ids)) == len(ids))
        _require(all(type(note_id) is int and 0 <= note_id < count for note_id in ids))
        _require(kind != "redact" or why_without_text(archive.bodies[ids[0]]) == "redacted")
        is_moved = kind == "retract" and entry.get("moved") is True
        _require(not is_moved or why_without_text(archive.bodies[ids[0]]) == "redacted")
        kind = "moved" if is_moved else "expired" if entry.get("expired") is True else kind
        archive.marks.append(ArchivedMark(kind, *ids))


def _with_outdated(archive: Archive, entries: Any, check_text: Callable[[str], object]) -> Archive:
    count = len(archive.bodies)
    for entry in entries:
        _require(Block.parse(entry["block"]).end <= count and is_valid_summary(entry["text"]))
        _require(all(type(note_id) is int and 0 <= note_id < count for note_id in entry["notes"]))
        check_text(entry["text"])
    return archive._replace(outdated=entries)


def _details(entry: dict[str, Any], check_text: Callable[[str], object]) -> Details:
    origin, details = entry.get("origin", {}), NO_DETAILS
    if origin.get("harness") == "import" and "source" not in origin:
        details = origin_from_columns(**origin)
    elif origin:
        details = parsed_details((name, 0, text) for name, text in origin.items() if text)
    if "details" in entry:
        details = details.merged(parsed_details(entry["details"]))
    for _, _, text in details:
        check_text(text)
    return details


def _add_note_marks(archive: Archive, entry: dict[str, Any], position: int) -> None:
    if "until" in entry:
        last_day = date.fromisoformat(entry["until"]).isoformat()
        archive.marks.append(ArchivedMark("expire", position, last_day=last_day))
    for other in entry.get("fine_beside", ()):
        _require(type(other) is int and 0 <= other < position)
        archive.marks.append(ArchivedMark("dismiss", position, other))


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _refusal(line: int, cause: str) -> MemoError:
    return MemoError(f"Nothing was imported.\nline {line}: {cause}")
