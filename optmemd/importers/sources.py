"""Decides which reader gets a file or a folder."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, cast

from optmemd.core.archive import FORMAT
from optmemd.core.errors import MemoError
from optmemd.core.progress import unwatched
from optmemd.core.text import harmless, quoted
from optmemd.importers.formats import dated_lines
from optmemd.importers.formats.csv import MAX_TITLE_ROWS, is_header_without_text
from optmemd.importers.formats.dated_lines import BadLines, DatedLines, parse_lines
from optmemd.importers.input.databases import is_database
from optmemd.importers.input.files import File, foreign_kind, wrapped_json
from optmemd.importers.items import Format, Item, Place, Skip

LINES = dated_lines.KIND
EXPORT = "export"  # has marks and summaries too, so it is no module in `formats/`
MAX_SOURCE_BYTES = 128 << 20  # of a file that a format reads; a database is read by rows
MAX_FILES = 20_000  # in a folder of mixed files

_GENERAL = ("csv", "markdown")  # the kinds that belong to no tool
_TABLE_SUFFIXES = (".csv", ".tsv")
_OTHER_READINGS = (
    "To read it as paragraphs and lists instead, add --from markdown. "
    "For one memory on each line, add --from chatgpt."
)
_EXPORT_START = re.compile(rb'[^\n]*"type":\s*"%s"' % FORMAT.encode())


class Source(NamedTuple):
    kind: str
    path: Path
    items: Iterable[Item | Skip]  # read as they are asked for
    is_stream: bool = False


class NotUnderstood(MemoError):
    def __init__(self, name: str, what: str, advice: str) -> None:
        super().__init__(f"Nothing was imported: {harmless(name)} seems to be {what}. {advice}")
        self.what = what


def require_kind(kind: str) -> None:
    if kind not in (kinds := [*MODULES, EXPORT]):
        raise MemoError(f"--from takes {', '.join(kinds)}, not {quoted(kind)}.")


def is_export(file: File) -> bool:
    return bool(_EXPORT_START.match(file.head))


def open_file(file: File, kind: str, check_text: Callable[[str], str]) -> Source | DatedLines:
    """Picks a file's reader. One that is dated lines throughout is that, wherever it lies."""
    if kind and kind != LINES:
        return _source(kind, file)
    if foreign := foreign_kind(file.head):
        if not kind and (tool := _tool_of(file.path)):
            return _source(tool, file)
        try:  # a title can start like anything
            return parse_lines(file.lines, check_text)
        except MemoError:
            if dated_lines.is_mostly_dated(file.first_lines):
                raise
            raise NotUnderstood(file.name, *foreign) from None
    if not kind and _is_table(file):
        return _source(_tool_of(file.path) or "csv", file)
    try:
        lines = parse_lines(file.lines, check_text)
    except MemoError as refusal:
        if kind:
            raise
        if other := _other_reader(file):
            return _source(other, file)
        is_undated = not dated_lines.is_mostly_dated(file.first_lines)
        if is_undated and (wrapped := wrapped_json(file.head)):
            raise NotUnderstood(file.name, *wrapped) from None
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
    if kind and kind not in _GENERAL:
        yield Source(kind, folder, _items(kind, folder))
        return
    entries: list[tuple[str | None, Path]] = []
    for entry in _walk(folder, finds_tools=not kind):
        entries.append(entry)
        if len(entries) > MAX_FILES:
            raise MemoError(
                f"Nothing was imported: the folder has over {MAX_FILES} files. Name one within it."
            )
    for tool, path in entries:
        yield Source(tool, path, _items(tool, path)) if tool else _in_folder(path, kind)


def usual_sources(kind: str = "") -> Iterator[Source]:
    """What other tools keep on this machine. It is cheap until the items are read."""
    for each in MODULES:
        if kind in ("", each):
            with suppress(MemoError, OSError):  # one tool's broken folder hides no other's
                for path in format_of(each).usual_places():
                    yield Source(each, path, _items(each, path))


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
        kind = _tool_of(file.path) or "markdown"
        items = (each for each in _items(kind, file.path) if isinstance(each, Item))
        return kind if (first := next(items, None)) and first.project else ""
    return ""


def _other_reader(file: File) -> str | None:
    """The kind for a file that is not dated lines throughout, if there is one."""
    if tool := _tool_of(file.path):
        return tool
    if dated_lines.is_mostly_dated(file.first_lines):
        return None
    return _first_to_recognise(_GENERAL, file.path)


def _tool_of(path: Path) -> str | None:
    return _first_to_recognise((kind for kind in MODULES if kind not in (*_GENERAL, LINES)), path)


def _first_to_recognise(kinds: Iterable[str], path: Path) -> str | None:
    return next((k for k in kinds if format_of(k).recognises(path)), None)


def _source(kind: str, file: File) -> Source:
    if (foreign := foreign_kind(file.head)) and kind in _GENERAL:
        raise NotUnderstood(file.name, *foreign)
    return Source(kind, file.path, _items(kind, file.path), file.is_stream)


def _items(kind: str, path: Path) -> Iterator[Item | Skip]:
    if path.is_file() and path.stat().st_size > MAX_SOURCE_BYTES and not is_database(path):
        raise MemoError(f"{path} is over {MAX_SOURCE_BYTES >> 20} MiB. Split it.")
    yield from format_of(kind).read(path)


def _walk(top: Path, finds_tools: bool) -> Iterator[tuple[str | None, Path]]:
    """Files, and the folders of tools. Hidden entries and links to folders are passed over."""
    folders = [top]
    while folders:
        folder = folders.pop()
        if finds_tools and (tool := _tool_of(folder)):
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
        with ExitStack() as cleanup:
            file = File(str(path), cleanup, unwatched)
            if is_export(file):
                return Skip(Place(path), "an export, which is imported by itself")
            if file.size > MAX_SOURCE_BYTES and not foreign_kind(file.head):
                return Skip(Place(path), f"a file of over {MAX_SOURCE_BYTES >> 20} MiB")
            opened = open_file(file, kind, str)
    except NotUnderstood as refusal:
        return Skip(Place(path), refusal.what)
    except BadLines as refusal:
        return Skip(Place(path), f"the whole file, for {refusal.problems[0]}")
    except MemoError:
        return Skip(Place(path), "a file with a line that is too long")
    except OSError as error:
        return Skip(Place(path), error.strerror or "it cannot be read")
    if isinstance(opened, Source):
        return opened
    kind = opened.project_kind or LINES
    return Source(kind, path, _items(kind, path))


# KIND and its module in `formats/`. The first that recognises a path reads it, so the most
# specific come first.
MODULES: dict[str, str] = {
    # Databases and JSON
    "mcp": "mcp",
    "claude-mem": "claude_mem",
    "engram": "engram",
    "mem0": "mem0",
    #
    # Tools that write Markdown
    "codex": "codex",
    "gemini": "gemini",
    "claude": "claude",
    "openclaw": "openclaw",
    "chatgpt": "chatgpt",
    # Any table
    "csv": "csv",
    #
    # Any Markdown
    "markdown": "markdown",
    # `sources.py` tries this before all others, by reading the whole file
    "lines": "dated_lines",
}


def format_of(kind: str) -> Format:
    return cast("Format", import_module(f"optmemd.importers.formats.{MODULES[kind]}"))
