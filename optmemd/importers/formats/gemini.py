"""Gemini CLI's private memory of each project, and the facts that it added to a GEMINI.md."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from optmem_client import home
from optmemd.importers.items import Item, ProjectHint, Skip
from optmemd.importers.markdown.blocks import Block, blocks
from optmemd.importers.markdown.document import head
from optmemd.importers.markdown.folders import (
    documents,
    markdown_files,
    project_at,
    read_topic,
    read_topics,
)
from optmemd.importers.markdown.reader import Reader

KIND = "gemini"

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


def read(path: Path) -> Iterator[Item | Skip]:
    path = path.absolute()
    folder = path if path.is_dir() else path.parent
    if _is_private(folder):
        yield from read_topics(path, _project(folder.parent), markdown_files(folder, _NOT_MEMORIES))
        return
    owner = folder.parent if folder.name == ".gemini" else folder
    is_global = folder == _gemini_folder() or (path.is_file() and path.name != "GEMINI.md")
    project = None if is_global else project_at(owner)
    for document in documents(path, folder.glob("GEMINI.md")):
        if isinstance(document, Skip):
            yield document
        elif any(line.startswith("#") and _ADDED in line for line in document.lines):
            # Gemini added these to the global file, of which one outside a checkout is a copy.
            reader = Reader(document, project if _is_in_checkout(owner) else None)
            yield from reader.read("", _added(blocks(document.lines)))
        else:
            yield from read_topic(document, project)
    for private in _private_folders(path):
        yield from read(private)


def usual_places() -> Iterator[Path]:
    """The memories on this machine, except the global GEMINI.md, which Gemini loads anyway."""
    return _private_folders(_gemini_folder())


def _gemini_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or home(), ".gemini").absolute()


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
    try:
        registry = json.loads((folder.parent.parent / "projects.json").read_bytes())["projects"]
        (root,) = (root for root, name in registry.items() if name == folder.name)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return ProjectHint(folder.name)
    return project_at(Path(root))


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
