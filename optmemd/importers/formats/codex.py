"""Codex's memories: the task groups of MEMORY.md, and the user's profile in the summary."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from optmem_client import home
from optmemd.core.dates import read_date
from optmemd.core.errors import MemoError
from optmemd.importers.items import Found, Item, ProjectHint, Wording
from optmemd.importers.markdown.blocks import Block, blocks
from optmemd.importers.markdown.document import Document, head
from optmemd.importers.markdown.folders import project_at, read_files, tool_folder
from optmemd.importers.markdown.inline import plain
from optmemd.importers.markdown.reader import Reader

_HANDBOOK, _SUMMARY = "MEMORY.md", "memory_summary.md"  # the other files are their raw material
_FOLDERS = ("memories", "memories_v2")
_GROUP = "Task Group:"
_PLAIN_SECTIONS = ("reusable knowledge", "failures and how to do differently", "learnings")
_CITATIONS = re.compile(r"\s?\[Tasks? (\d[\d, ]*(?:Task [\d, ]+)*)\]")
_PATH = re.compile(r"~?/|[A-Za-z]:[\\/]|\\\\")


class _Rollout(NamedTuple):
    task: str
    cwd: str
    date: str


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(map(recognises, _files(path)))
    is_in_place = path.with_name(_SUMMARY).is_file() or path.match(".codex/memories/*")
    if path.name in (_SUMMARY, _HANDBOOK) and is_in_place:
        return True
    return path.suffix == ".md" and bool(re.search(rf"(?m)^# {_GROUP}", head(path)))


def read(path: Path) -> Found:
    return read_files(path, _files(path), _read_document)


def usual_places() -> Iterator[Path]:
    return filter(_files, (tool_folder("codex") / name for name in _FOLDERS))


def _read_document(document: Document) -> Found:
    reader = Reader(document)
    if document.file.name == _SUMMARY:
        yield from reader.read("", _about_user(document))
    else:
        for group in _groups(blocks(document.lines)):
            yield from _read_group(reader, group)


def _files(folder: Path) -> list[Path]:
    is_home = folder.name == ".codex" or folder.absolute() == tool_folder("codex")
    folders = [folder / name for name in _FOLDERS] if is_home else [folder]
    files = (folder / name for folder in folders for name in (_SUMMARY, _HANDBOOK))
    return list(filter(os.path.isfile, files))


def _about_user(summary: Document) -> Iterator[Block]:
    """The blocks about the user. The tips and the index repeat the handbook without a project."""
    unwanted = ["what's in memory"]
    if summary.file.with_name(_HANDBOOK).is_file():
        unwanted.append("general tips")
    is_wanted = True
    for block in blocks(summary.lines):
        if 0 < block.level <= 2:
            is_wanted = block.text.lower().replace("’", "'") not in unwanted
        if is_wanted and not re.fullmatch(r"v\d+", block.text):
            yield block


def _groups(found: Iterable[Block]) -> Iterator[list[Block]]:
    group: list[Block] = []
    for block in found:
        if block.level == 1 and group:
            yield group
            group = []
        group.append(block)
    if group:
        yield group


def _read_group(reader: Reader, group: list[Block]) -> Found:
    if not group[0].text.startswith(_GROUP):
        yield from reader.read("", group)
        return
    title = plain(group[0].text.removeprefix(_GROUP))
    applies_to, task, section = "", "", ""
    rollouts: list[_Rollout] = []
    facts: list[Block] = []
    for block in group[1:]:
        if block.level:
            section = block.text.lower()
            if number := re.match(r"task (\d+)", section):
                task = number[1]
            elif section not in ("rollout_summary_files", "keywords", *_PLAIN_SECTIONS):
                facts.append(block)
            elif block.level == 2 or section in _PLAIN_SECTIONS:  # only ends the one before
                facts.append(Block("heading", block.line, block.line, "", block.level))
        elif not section and re.match(r"scope:|applies_to:", block.text):
            applies_to = _field("cwd", block.text, ";") or applies_to
        elif section == "rollout_summary_files":
            rollouts += (_rollout(task, child.text) for child in block.children)
        elif section != "keywords":
            facts.append(block)
    for item in reader.read(title, facts):
        if isinstance(item, Item):
            tasks = re.findall(r"\d+", " ".join(_CITATIONS.findall(item.text)))
            cited = [rollout for rollout in rollouts if rollout.task in tasks] or rollouts
            item = item._replace(
                text=_CITATIONS.sub("", item.text),
                subject=_CITATIONS.sub("", item.subject),
                former=tuple(
                    Wording(_CITATIONS.sub("", subject), _CITATIONS.sub("", text), is_label)
                    for subject, text, is_label in item.former
                ),
                date=item.date or max((rollout.date for rollout in cited), default=""),
                project=_project(applies_to, {rollout.cwd for rollout in cited} - {""}, title),
            )
        yield item


def _field(name: str, text: str, end: str) -> str:
    match = re.search(rf"\b{name}=(.*?)(?:{end}|\)?$)", text, re.MULTILINE)
    return match[1].replace("`", "").strip().removeprefix("\\\\?\\") if match else ""


def _rollout(task: str, text: str) -> _Rollout:
    date = ""
    with suppress(MemoError):
        date = read_date(_field("updated_at", text, "[,)]"))
    return _Rollout(task, _field("cwd", text, r", \w+="), date)


def _project(applies_to: str, cwds: set[str], title: str) -> ProjectHint | None:
    """The project that `applies_to` (paths or prose) or the sessions' folders, `cwds`, name."""
    named = [cwd for cwd in cwds if re.search(rf"{re.escape(cwd)}(?:[ ,]|$)", applies_to)]
    if _PATH.match(applies_to) and os.path.isdir(applies_to):
        return _project_of_path(applies_to)
    listed = re.split(r", (?:and |or )?| (?:and|or|plus|with|\+) | \(", applies_to)
    paths = named if len(named) == 1 else []
    if paths or _PATH.match(applies_to):
        paths += [path.rstrip("/*") for path in listed if _PATH.match(path)]
        # The home folder is no project, so it counts only if nothing else is named.
        return next(filter(None, map(_project_of_path, paths)), None)
    ran_in = _project_of_path(min(cwds)) if len(cwds) == 1 and _PATH.match(min(cwds)) else None
    return ran_in or ProjectHint(" ".join(title.partition(" / ")[0].split()[:3]) or "codex")


def _project_of_path(path: str) -> ProjectHint | None:
    if not path.startswith(("/", "~")):
        return ProjectHint(PureWindowsPath(path).name or "codex")
    return project_at(Path(home() + path[1:] if path.startswith("~") else path))
