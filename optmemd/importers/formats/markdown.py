"""Any Markdown, with or without dates: a file, or a folder of them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from optmemd.core.dates import date_in
from optmemd.importers.items import Item, ProjectHint, Skip
from optmemd.importers.markdown.document import head
from optmemd.importers.markdown.folders import (
    INSTRUCTION_FILES,
    SUFFIXES,
    documents,
    markdown_files,
    project_at,
    read_topic,
)

KIND = "markdown"

_TOOL_HOMES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME")


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(markdown_files(path))
    if path.suffix.lower() in SUFFIXES:
        return True
    headings = re.findall(r"(?m)^#{1,6} (.*)", head(path))
    return path.suffix.lower() in ("", ".txt") and any(map(date_in, headings))


def read(path: Path) -> Iterator[Item | Skip]:
    for document in documents(path):
        if isinstance(document, Skip):
            yield document
        elif document.file.name not in INSTRUCTION_FILES:
            yield from read_topic(document, is_strict=True)
        else:
            yield from read_topic(document, _project_of_instructions(document.file))


def usual_places() -> Iterator[Path]:
    return iter(())


def _project_of_instructions(file: Path) -> ProjectHint | None:
    folder = file.absolute().parent
    if any(folder == Path(os.environ.get(name, "")) for name in _TOOL_HOMES):
        return None
    return project_at(folder.parent if folder.name in (".claude", ".codex") else folder)
