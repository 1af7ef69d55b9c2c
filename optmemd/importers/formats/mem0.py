"""Mem0's memories: the JSON of `get_all`, OpenMemory's backup, or the plugin's Markdown export.

It has no usual place: memories are in a vector store or online, and `history.db` only logs changes.
"""

import os
import re
from functools import partial
from pathlib import Path

from optmemd.importers.input.rows import (
    BadRow,
    Loader,
    Row,
    converted,
    first_keys,
    numbered,
    zipped_names,
)
from optmemd.importers.items import Found, Item, Place, ProjectHint, Skip
from optmemd.importers.markdown.document import head
from optmemd.importers.markdown.reader import passages

_BACKUP = "memories.json"
_BACKUP_TWIN = "memories.jsonl.gz"  # the same memories again
_EXPORT_NAME = re.compile(r"mem0-export-(?P<project>.+)-\d{4}-\d\d-\d\d")
# A bare `---` may be part of a memory, so only one that is followed by an id starts the next.
_BLOCK_START = re.compile(r"^[ \t]*---\s*?\n(?=[ \t]*id:)", re.MULTILINE)
_BLOCK_MIDDLE = re.compile(r"^[ \t]*---[^\S\n]*$", re.MULTILINE)


def recognises(path: Path) -> bool:
    if path.is_dir():
        return os.path.isfile(path / _BACKUP) and os.path.isfile(path / _BACKUP_TWIN)
    keys = first_keys(path)
    is_backup = {"user", "user_id", "apps", "categories"} <= keys
    is_list = "memory" in keys and bool(keys & {"results", "memories", "id", "created_at"})
    return is_list or is_backup or bool(_zipped_backup(path)) or _is_markdown_export(path)


def read(path: Path) -> Found:
    file = path / _BACKUP if path.is_dir() else path
    if _is_markdown_export(file):
        yield from _from_markdown(file)
        return
    is_zip = file.suffix == ".zip"
    document = Loader().load(file, _zipped_backup(file) or (_BACKUP if is_zip else ""))
    if isinstance(document.fields, list):
        rows = numbered(file, "memory", document.fields)
    else:
        key = "results" if document.get("memories") is None else "memories"
        document.require(key, "Mem0")
        rows = document.listed(key, "memory")
    yield from converted(rows, partial(_memory, document.part("user").label("user_id")))
    if document.get("next"):
        yield Skip(Place(file, "later pages"), "they are not in this file")


def _zipped_backup(path: Path) -> str:
    return next((name for name in zipped_names(path) if Path(name).name == _BACKUP), "")


def _memory(backup_user: str, row: Row) -> Found:
    if row.get("state") == "deleted" or row.get("deleted_at"):
        return
    if row.get("state") in ("archived", "paused"):
        raise BadRow(f"it is {row.get('state')}")
    if not (text := row.text("memory") or row.text("content")):
        raise BadRow("it is empty")
    # A memory such as "Likes tea" does not say who does.
    subject = backup_user or row.label("user_id") or row.label("agent_id")
    metadata = row.part("metadata")
    app = "" if backup_user else row.label("app_id")  # OpenMemory's apps are clients, not projects
    project = app or metadata.label("project_id") or metadata.label("project")
    date = row.date("created_at", "createdAt", "updated_at")
    hint = ProjectHint(project) if project else None
    yield from passages(text, Item("", row.place, subject, date, hint))


def _is_markdown_export(path: Path) -> bool:
    start = head(path)[:4096]
    if not _BLOCK_START.search(start):
        return False
    # Other notes have front matter with an id, too.
    fields = set(re.findall(r"^\s*(\w+):", start, re.MULTILINE))
    return path.name.startswith("mem0-export") or {"created_at", "confidence", "branch"} <= fields


def _from_markdown(file: Path) -> Found:
    named = _EXPORT_NAME.match(file.name)
    project = named["project"] if named else file.stem  # an export is always of one project
    before, *blocks = _BLOCK_START.split(file.read_text("utf-8-sig", "surrogateescape"))
    if before.strip():
        yield Skip(Place(file, "the start"), "text before the first memory")
    for number, block in enumerate(blocks, 1):
        place = Place(file, f"memory {number}")
        front, *text = _BLOCK_MIDDLE.split(block, maxsplit=1)
        pairs = (line.partition(":") for line in front.splitlines())
        fields = {key.strip(): value.strip().strip("\"'") for key, _, value in pairs}
        row = Row(place, fields | {"memory": "".join(text), "app_id": project})
        yield from converted([row], partial(_memory, ""))
