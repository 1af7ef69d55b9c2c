"""Decides which reader gets a file or a folder."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

from optmemd.core.archive import FORMAT
from optmemd.core.errors import MemoError
from optmemd.core.text import harmless, quoted
from optmemd.importers.formats import dated_lines
from optmemd.importers.formats.csv import MAX_TITLE_ROWS, is_header_without_text
from optmemd.importers.formats.dated_lines import BadLines, DatedLines, parse_lines
from optmemd.importers.input.databases import is_database
from optmemd.importers.input.files import WRAPPED_JSON, File
from optmemd.importers.items import Format, Found, Item, Place, Skip, skipped_file

# The kinds, as --from names them. The first that recognises a path reads it, so the most specific
# come first: databases and JSON, then the tools that write Markdown.
TOOLS = ("mcp", "claude-mem", "engram", "mem0", "codex", "gemini", "claude", "openclaw", "chatgpt")
GENERAL = ("csv", "markdown")  # these belong to no tool
LINES = "lines"  # tried before all others, by reading the whole file
EXPORT = "export"  # has marks and summaries too, so it is no module in `formats/`
MAX_SOURCE_BYTES = 128 << 20  # of a file that a format reads; a database is read by rows
MAX_FILES = 20_000  # in a folder of mixed files

_WITHOUT_USUAL_PLACES = ("mem0", "chatgpt")
_TABLE_SUFFIXES = (".csv", ".tsv")
_OTHER_READINGS = (
    "To read it as paragraphs and lists instead, add --from markdown. "
    "For one memory on each line, add --from chatgpt."
)
_EXPORT_START = re.compile(rb'[^\n]*"type":\s*"%s"' % FORMAT.encode())


class Source(NamedTuple):
    kind: str
    path: Path
    is_stream: bool = False

    def items(self) -> Found:
        path = self.path
        if path.is_file() and path.stat().st_size > MAX_SOURCE_BYTES and not is_database(path):
            raise MemoError(f"{path} is over {MAX_SOURCE_BYTES >> 20} MiB. Split it.")
        return format_of(self.kind).read(path)


def format_of(kind: str) -> Format:
    """A kind's module, which is loaded only now: the Markdown parser takes long to import."""
    name = "dated_lines" if kind == LINES else kind.replace("-", "_")
    return cast("Format", import_module(f"optmemd.importers.formats.{name}"))


def recognised_kind(path: Path, kinds: Iterable[str] = TOOLS) -> str | None:
    return next((kind for kind in kinds if format_of(kind).recognises(path)), None)


def require_kind(kind: str) -> None:
    if kind not in (kinds := [*TOOLS, *GENERAL, LINES, EXPORT]):
        raise MemoError(f"--from takes {', '.join(kinds)}, not {quoted(kind)}.")


def is_export(file: File) -> bool:
    return bool(_EXPORT_START.match(file.head))


def open_file(file: File, kind: str, check_text: Callable[[str], str]) -> Source | DatedLines:
    """Picks a file's reader. One that is dated lines throughout is that, wherever it lies."""
    if kind and kind != LINES:
        return _source(kind, file)
    if foreign := file.foreign_refusal():
        if not kind and (tool := recognised_kind(file.path)):
            return _source(tool, file)
        try:  # a title can start like anything
            return parse_lines(file.lines, check_text)
        except MemoError:
            if dated_lines.is_mostly_dated(file.first_lines):
                raise
            raise foreign from None
    if not kind and _is_table(file):
        return _source(recognised_kind(file.path) or "csv", file)
    try:
        lines = parse_lines(file.lines, check_text)
    except MemoError as refusal:
        if kind:
            raise
        if other := _other_reader(file):
            return _source(other, file)
        is_undated = not dated_lines.is_mostly_dated(file.first_lines)
        if is_undated and (wrapped := file.foreign_refusal(WRAPPED_JSON)):
            raise wrapped from None
        if isinstance(refusal, BadLines) and refusal.lacks_dates:
            if not file.name.lower().endswith(_TABLE_SUFFIXES):
                refusal.args = (f"{refusal}\n{_OTHER_READINGS}",)
            elif not dated_lines.has_dated_line(file.first_lines):
                return _source("csv", file)  # which says what a table needs
        raise
    return lines if kind else lines._replace(project_kind=_project_kind(file))


def open_folder(folder: Path, kind: str) -> Iterator[Source | Skip]:
    """The sources in a folder. A tool's own is one source; in any other, each file is one."""
    if kind in (LINES, EXPORT):
        raise MemoError(f"--from {kind} takes a file, and {harmless(str(folder))} is a folder.")
    if kind and kind not in GENERAL:
        yield Source(kind, folder)
        return
    entries = list(islice(_walk(folder, finds_tools=not kind), MAX_FILES + 1))
    if len(entries) > MAX_FILES:
        raise MemoError(
            f"Nothing was imported: the folder has over {MAX_FILES} files. Name one within it."
        )
    for tool, path in entries:
        yield Source(tool, path) if tool else _in_folder(path, kind)


def usual_sources(kind: str = "") -> Iterator[Source]:
    """What other tools keep on this machine. It is cheap until the items are read."""
    for tool in TOOLS:
        if kind in ("", tool) and tool not in _WITHOUT_USUAL_PLACES:
            with suppress(MemoError, OSError):  # one tool's broken folder hides no other's
                yield from (Source(tool, path) for path in format_of(tool).usual_places())


def _is_table(file: File) -> bool:
    """Whether to read it as a table: by its name, or where dated lines would be misread."""
    may_be = file.name.lower().endswith(_TABLE_SUFFIXES) or dated_lines.is_table(file.first_lines)
    may_be = may_be or any(map(is_header_without_text, file.first_lines[: MAX_TITLE_ROWS + 1]))
    return may_be and format_of("csv").recognises(file.path)


def _project_kind(file: File) -> str:
    """The kind whose reader knows a project for this file, from where it lies."""
    if file.is_stream or not file.name.endswith(".md"):
        return ""
    with suppress(MemoError, OSError):
        kind = recognised_kind(file.path) or "markdown"
        items = (each for each in Source(kind, file.path).items() if isinstance(each, Item))
        return kind if (first := next(items, None)) and first.project else ""
    return ""


def _other_reader(file: File) -> str | None:
    """The kind for a file that is not dated lines throughout, if there is one."""
    if tool := recognised_kind(file.path):
        return tool
    if dated_lines.is_mostly_dated(file.first_lines):
        return None
    return recognised_kind(file.path, GENERAL)


def _source(kind: str, file: File) -> Source:
    if kind in GENERAL and (foreign := file.foreign_refusal()):
        raise foreign
    return Source(kind, file.path, file.is_stream)


def _walk(top: Path, finds_tools: bool) -> Iterator[tuple[str | None, Path]]:
    """Files, and the folders of tools. Hidden entries and links to folders are passed over."""
    folders = [top]
    while folders:
        folder = folders.pop()
        if finds_tools and (tool := recognised_kind(folder)):
            yield tool, folder
            continue
        if folder != top and not os.access(folder, os.R_OK | os.X_OK):
            yield None, folder  # to be named as unreadable
            continue
        inner = []
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name == "node_modules":
                continue
            if entry.is_dir(follow_symlinks=False):
                inner.append(Path(entry))
            elif entry.is_file():
                yield None, Path(entry)
        folders += reversed(inner)


def _in_folder(path: Path, kind: str) -> Source | Skip:
    try:
        file = File(str(path))
        if is_export(file):
            return Skip(Place(path), "an export, which is imported by itself")
        if file.size > MAX_SOURCE_BYTES and not file.foreign_refusal():
            return Skip(Place(path), f"a file of over {MAX_SOURCE_BYTES >> 20} MiB")
        opened = open_file(file, kind, str)
    except (MemoError, OSError) as error:
        return skipped_file(path, error)
    return opened if isinstance(opened, Source) else Source(opened.project_kind or LINES, path)
