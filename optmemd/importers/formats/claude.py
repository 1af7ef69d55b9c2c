"""Claude Code's auto-memory: for each project, a MEMORY.md and files on single topics."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from optmemd.importers.formats.claude_projects import config_folder, moved_memories, project_of
from optmemd.importers.items import Item, Skip
from optmemd.importers.markdown.document import front_matter, head
from optmemd.importers.markdown.folders import markdown_files, read_topics

KIND = "claude"

_TYPES = ("user", "feedback", "project", "reference")
_NOT_MEMORIES = ("logs",)  # of sessions


def recognises(path: Path) -> bool:
    path = path.absolute()
    if path.is_dir():
        return _is_memory(path) or any(_memories_in(path))
    is_index = path.name == "MEMORY.md" and _is_memory(path.parent)
    return is_index or (path.suffix == ".md" and (_is_in_place(path.parent) or _is_topic(path)))


def read(path: Path) -> Iterator[Item | Skip]:
    path = path.absolute()
    if not path.is_dir():
        yield from read_topics(path, project_of(path.parent))
        return
    for folder in list(_memories_in(path)) or [path]:
        yield from read_topics(folder, project_of(folder), markdown_files(folder, _NOT_MEMORIES))


def usual_places() -> Iterator[Path]:
    moved = filter(_has_files, moved_memories())
    return iter(dict.fromkeys([*_memories_in(config_folder()), *moved]))


def _memories_in(folder: Path) -> Iterator[Path]:
    """The memory folders in ~/.claude, in its projects/, or in one project's folder there."""
    for pattern in ("projects/*/memory", "[!.]*/memory", "memory"):
        yield from filter(_has_files, filter(_is_in_place, sorted(folder.glob(pattern))))


def _has_files(folder: Path) -> bool:
    return any(markdown_files(folder, _NOT_MEMORIES))


def _is_in_place(folder: Path) -> bool:
    patterns = ("-*/memory", "[A-Za-z]--*/memory", ".claude/memory", ".claude/projects/*/memory")
    is_configured = folder.name == "memory" and folder.parent.parent == config_folder() / "projects"
    return is_configured or any(map(folder.match, patterns))


def _is_memory(folder: Path) -> bool:
    if _is_in_place(folder) or any(map(_is_topic, islice(folder.glob("*.md"), 5))):
        return True
    return (folder / "MEMORY.md").is_file() and folder in moved_memories()


def _is_topic(file: Path) -> bool:
    fields = front_matter(head(file))
    return "name" in fields and "description" in fields and fields.get("type") in _TYPES
