"""Any Markdown file, with or without dates."""

import re
from functools import partial
from pathlib import Path

from optmemd.core.dates import date_in
from optmemd.importers.items import Found, ProjectHint
from optmemd.importers.markdown.document import head, load, read_document
from optmemd.importers.markdown.folders import (
    INSTRUCTION_FILES,
    SUFFIXES,
    project_at,
    read_topic,
    tool_folder,
)


def recognises(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES:
        return True
    headings = re.findall(r"(?m)^#{1,6} (.*)", head(path))
    return path.suffix.lower() in ("", ".txt") and any(map(date_in, headings))


def read(path: Path) -> Found:
    if path.name in INSTRUCTION_FILES:
        reader = partial(read_topic, project=_project_of_instructions(path))
    else:
        reader = partial(read_topic, is_strict=True)
    yield from read_document(load(path), reader)


def _project_of_instructions(file: Path) -> ProjectHint | None:
    folder = file.absolute().parent
    if folder in (tool_folder("claude"), tool_folder("codex")):
        return None
    return project_at(folder.parent if folder.name in (".claude", ".codex") else folder)
