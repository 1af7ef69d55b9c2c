"""Reads folders of Markdown files, and files that are named for their topic."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from optmem_client import harness_folder, home
from optmemd.core.dates import is_date
from optmemd.core.errors import MemoError
from optmemd.importers.former_notes import LABEL_BYTES, former_subject
from optmemd.importers.items import Found, Item, Place, ProjectHint, Wording, skipped_file
from optmemd.importers.markdown.blocks import Block, blocks
from optmemd.importers.markdown.document import Document, load, read_document
from optmemd.importers.markdown.inline import link_targets, plain
from optmemd.importers.markdown.reader import Reader
from optmemd.importers.markdown.subjects import is_useless, subject_of, title_from

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd")
MAX_FOLDER_ENTRIES = 200_000
INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")


def markdown_files(folder: Path, leave_out: tuple[str, ...] = ()) -> Iterator[Path]:
    """The Markdown files at any depth, but not in hidden folders nor through links to folders."""
    seen = 0
    for parent, folders, names in os.walk(folder):
        if (seen := seen + len(folders) + len(names)) > MAX_FOLDER_ENTRIES:
            raise MemoError(
                f"{folder} holds over {MAX_FOLDER_ENTRIES} files. Name the folder with the notes."
            )
        unwanted = ("node_modules", *leave_out)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in unwanted)
        for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            if file.suffix.lower() in SUFFIXES and file.is_file():
                yield file


def read_files(path: Path, files: Iterable[Path], read: Callable[[Document], Found]) -> Found:
    """Reads a file, or a folder's `files`. One that cannot be loaded keeps out no other."""
    is_folder = path.is_dir()
    for file in list(files) if is_folder else [path]:
        try:
            document = load(file)
        except MemoError as error:
            if not is_folder:
                raise
            yield skipped_file(file, error)
        else:
            yield from read_document(document, read)


def tool_folder(harness: str) -> Path:
    return Path(harness_folder(harness)).absolute()


def project_at(folder: Path) -> ProjectHint | None:
    """What is noted in the home folder is about the user."""
    if folder.is_absolute() and os.path.realpath(folder) == os.path.realpath(home()):
        return None
    return ProjectHint(folder.name or "root", folder)


def read_topic(
    document: Document, project: ProjectHint | None = None, *, is_strict: bool = False
) -> Found:
    """Reads a file whose front matter, title or name says what it is about."""
    fields, file = document.fields, document.file
    title = fields.get("title") or fields.get("name") or ""
    heading = _title_heading(document)
    if not title and not heading and file.name not in INSTRUCTION_FILES:
        title = file.stem
    if kind := fields.get("type"):  # as in feedback_commit_style
        title = re.sub(rf"^{re.escape(kind)}[-_](?=.*[-_])", "", title)
    title = title_from(title)
    reader = Reader(document, project, is_strict=is_strict)
    place = Place(file, "front matter")
    for name in ("description", "summary"):
        if summary := plain(fields.get(name, "")):
            former = [Wording(former_subject([title]), summary)]
            former += [Wording("", title, is_label=True)] * (len(title.encode()) > LABEL_BYTES)
            yield Item(summary, place, subject_of([title]), reader.date, project, tuple(former))
    body = blocks(document.lines)
    if file.name == "MEMORY.md":
        body = _without_index(body, file.parent)
    yield from reader.read(title if is_useless(heading) else "", body)


def _title_heading(document: Document) -> str:
    """The heading at the top, unless it is a day, or front matter names a wider topic."""
    start = list(islice(filter(str.strip, document.lines), 2))
    first = next(blocks(start), None) if any(line[0] in "#=" for line in start) else None
    if not first or first.level != 1 or is_date(first.text):
        return ""
    has_siblings = sum(line.startswith("# ") for line in document.lines) > 1
    return "" if has_siblings and document.fields else first.text


def _without_index(body: Iterable[Block], folder: Path) -> Iterator[Block]:
    """Drops the bullets that start with a link to a file beside this one, which they repeat."""
    heading: Block | None = None  # held back, since one over such bullets alone goes too
    is_over_index = False
    for block in body:
        if _is_pointer(block, folder):
            is_over_index = True
            continue
        if heading and not (is_over_index and 0 < block.level <= heading.level):
            yield heading
        heading, is_over_index = block if block.level else None, False
        if not heading:
            yield block
    if heading and not is_over_index:
        yield heading


def _is_pointer(block: Block, folder: Path) -> bool:
    if block.kind != "bullet" or len(block.children) != 1:
        return False
    text = block.children[0].text
    targets = link_targets(text) if re.match(r"\W*\[", text) else []
    if not targets or not targets[0].endswith(SUFFIXES):
        return False
    topic = Path(os.path.normpath(folder / targets[0]))
    return topic.is_relative_to(os.path.normpath(folder)) and os.path.isfile(topic)
