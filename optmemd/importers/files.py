"""Reads a file of notes in whichever form it has."""

import io
import os
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from optmemd.core.archive import Archive, ProjectEntry
from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.core.text import checked_line, refuse_secret
from optmemd.importers.archive import parse_export
from optmemd.importers.history import parse_history

MAX_FILE_BYTES = 1 << 30
MAX_LINE_CHARS = 1 << 16


class Read(NamedTuple):
    archive: Archive
    is_export: bool
    skipped: list[tuple[int, str]]  # titles, by line number
    projects: list[tuple[ProjectEntry, Archive]]


def size_of(file: str) -> int:
    """0 for `-`, which is stdin."""
    return 0 if file == "-" else os.stat(file).st_size


def read_file(file: str, max_bytes: int, allow_secret: bool, advance: Advance) -> Read:
    lines = _lines(file, advance)
    first = next(lines, "")
    if first.lstrip().startswith('{"'):
        export = parse_export(chain([first], lines), len if allow_secret else refuse_secret)
        return Read(export.archive, is_export=True, skipped=[], projects=export.projects)
    entries, skipped = parse_history(
        chain([first], lines), lambda text: checked_line(text, max_bytes, "note", allow_secret)
    )
    bodies = [f"{entry.date} {entry.text}".encode() for entry in entries]
    return Read(Archive(bodies, [], {}, {}, {}), is_export=False, skipped=skipped, projects=[])


def _lines(file: str, advance: Advance) -> Iterator[str]:
    size, read = size_of(file), 0
    with (
        open(0 if file == "-" else file, "rb") as raw,
        io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape") as text,
    ):
        while line := text.readline(MAX_LINE_CHARS):
            read += len(line)
            if max(size, read) > MAX_FILE_BYTES:
                raise MemoError("Nothing was imported: the file is over 1 GiB. Split it.")
            if len(line) == MAX_LINE_CHARS:
                raise MemoError(
                    f"Nothing was imported. Too long: a line has over {MAX_LINE_CHARS} "
                    "characters. Give one note per line."
                )
            advance(len(line))
            yield line
