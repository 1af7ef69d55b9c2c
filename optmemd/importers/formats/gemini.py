"""Gemini CLI's private memory of each project, and the facts that it added to a GEMINI.md."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from optmemd.importers.input.rows import settings_in
from optmemd.importers.items import Found, ProjectHint
from optmemd.importers.markdown.blocks import Block, blocks
from optmemd.importers.markdown.document import Document, head
from optmemd.importers.markdown.folders import (
    markdown_files,
    project_at,
    read_files,
    read_topic,
    tool_folder,
)
from optmemd.importers.markdown.reader import Reader

_ADDED = "Gemini Added Memories"
_NOT_MEMORIES = ("skills",)


def recognises(path: Path) -> bool:
    path = path.absolute()
    if path.is_dir():
        return path.name == ".gemini" or _is_private(path) or any(_private_folders(path))
    is_markdown = path.suffix == ".md"
    return path.name == "GEMINI.md" or (
        is_markdown and (_is_private(path.parent) or f"## {_ADDED}" in head(path))
    )


def read(path: Path) -> Found:
    path = path.absolute()
    folder = path if path.is_dir() else path.parent
    if _is_private(folder):
        files = markdown_files(folder, _NOT_MEMORIES)
        yield from read_files(path, files, partial(read_topic, project=_project(folder.parent)))
        return
    yield from read_files(path, folder.glob("GEMINI.md"), _read_instructions)
    for private in _private_folders(path):
        yield from read(private)


def usual_places() -> Iterator[Path]:
    """The memories on this machine, except the global GEMINI.md, which Gemini loads anyway."""
    return _private_folders(tool_folder("gemini"))


def _read_instructions(document: Document) -> Found:
    folder = document.file.parent
    owner = folder.parent if folder.name == ".gemini" else folder
    is_global = folder == tool_folder("gemini") or document.file.name != "GEMINI.md"
    project = None if is_global else project_at(owner)
    if not any(line.startswith("#") and _ADDED in line for line in document.lines):
        return read_topic(document, project)
    # Gemini added these to the global file, of which one outside a checkout is a copy.
    reader = Reader(document, project if _is_in_checkout(owner) else None)
    return reader.read("", _added(blocks(document.lines)))


def _private_folders(gemini_folder: Path) -> Iterator[Path]:
    folders = filter(_is_private, sorted(gemini_folder.glob("tmp/*/memory")))
    return (folder for folder in folders if any(markdown_files(folder, _NOT_MEMORIES)))


def _is_private(folder: Path) -> bool:
    is_in_place = folder.match(".gemini/tmp/*/memory")
    return is_in_place or (folder.name == "memory" and (folder.parent / ".project_root").is_file())


def _is_in_checkout(folder: Path) -> bool:
    return any(os.path.exists(above / ".git") for above in (folder, *folder.parents))


def _project(folder: Path) -> ProjectHint | None:
    """The project of a folder tmp/<id>, from the marker in it or from the registry."""
    if root := head(folder / ".project_root").strip():
        return project_at(Path(root))
    registry = settings_in(folder.parent.parent / "projects.json").part("projects")
    roots = [root for root in registry.names() if registry.get(root) == folder.name]
    return project_at(Path(roots[0])) if len(roots) == 1 else ProjectHint(folder.name)


def _added(found: Iterable[Block]) -> Iterator[Block]:
    """The blocks that Gemini added. The rest of the file is the user's instructions."""
    level = 0
    for block in found:
        if block.level and _ADDED in block.text:
            level = block.level
        elif 0 < block.level <= level:
            level = 0
        elif level:
            yield block
