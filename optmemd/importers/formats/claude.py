"""Claude Code's auto-memory: for each project, a MEMORY.md and files on single topics."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from optmem_client import home
from optmemd.importers.input.rows import claude_state, settings_in
from optmemd.importers.items import Found, ProjectHint
from optmemd.importers.markdown.document import front_matter, head
from optmemd.importers.markdown.folders import (
    markdown_files,
    project_at,
    read_files,
    read_topic,
    tool_folder,
)

_TYPES = ("user", "feedback", "project", "reference")
_NOT_MEMORIES = ("logs",)  # of sessions

_OF_SUBAGENTS = ("agent-memory", "agent-memory-local")  # each has a folder for each subagent
_SLUG_CHARS = 200  # a longer one is cut, and ends in a hash
_MAX_SESSIONS = 50
_SESSION_START_BYTES = 1 << 16
_MAX_FOLDERS_WALKED = 200


def recognises(path: Path) -> bool:
    path = path.absolute()
    if path.is_dir():
        return _is_memory(path) or any(_memories_in(path))
    is_index = path.name == "MEMORY.md" and _is_memory(path.parent)
    return is_index or (path.suffix == ".md" and (_is_in_place(path.parent) or _is_topic(path)))


def read(path: Path) -> Found:
    path = path.absolute()
    for each in list(_memories_in(path)) or [path]:
        project = _project_of(each if each.is_dir() else each.parent)
        files = markdown_files(each, _NOT_MEMORIES)
        yield from read_files(each, files, partial(read_topic, project=project))


def usual_places() -> Iterator[Path]:
    bases = [tool_folder("claude"), *(root / ".claude" for root in _opened_folders())]
    if remote := os.environ.get("CLAUDE_CODE_REMOTE_MEMORY_DIR"):
        bases.append(Path(remote).absolute())
    usual = (memory for base in bases for memory in _memories_in(base))
    return iter(dict.fromkeys([*usual, *filter(_has_files, _moved_memories())]))


def _memories_in(folder: Path) -> Iterator[Path]:
    """The memory folders in a .claude, in its projects/, or in one project's folder there."""
    of_subagents = (f"{name}/*/" for name in _OF_SUBAGENTS)
    for pattern in ("projects/*/memory", "[!.]*/memory", "memory", *of_subagents):
        yield from filter(_has_files, filter(_is_in_place, sorted(folder.glob(pattern))))


def _has_files(folder: Path) -> bool:
    return any(markdown_files(folder, _NOT_MEMORIES))


def _is_in_place(folder: Path) -> bool:
    patterns = ("-*/memory", "[A-Za-z]--*/memory", ".claude/memory", ".claude/projects/*/memory")
    is_configured = (
        folder.name == "memory" and folder.parent.parent == tool_folder("claude") / "projects"
    )
    return is_configured or _is_a_subagents(folder) or any(map(folder.match, patterns))


def _is_a_subagents(folder: Path) -> bool:
    base = folder.parent.parent
    is_claudes = base.name == ".claude" or base == tool_folder("claude")
    return is_claudes and folder.parent.name in _OF_SUBAGENTS


def _is_memory(folder: Path) -> bool:
    if _is_in_place(folder) or any(map(_is_topic, islice(folder.glob("*.md"), 5))):
        return True
    return (folder / "MEMORY.md").is_file() and folder in _moved_memories()


def _is_topic(file: Path) -> bool:
    fields = front_matter(head(file))
    return "name" in fields and "description" in fields and fields.get("type") in _TYPES


def _moved_memories() -> dict[Path, Path | None]:
    """Each `autoMemoryDirectory`, with the one project that sets it, if it is only one's."""
    files: list[tuple[Path, Path | None]] = [(tool_folder("claude") / "settings.json", None)]
    for name in ("settings.json", "settings.local.json"):
        files += [(root / ".claude" / name, root) for root in _opened_folders()]
    moved: dict[Path, Path | None] = {}
    for file, root in files:
        name = settings_in(file).label("autoMemoryDirectory")
        if name.startswith(("/", "~/")):
            folder = Path(home() + name[1:] if name[0] == "~" else name)
            moved[folder] = root if moved.get(folder, root) == root else None
    return moved


def _project_of(memory: Path) -> ProjectHint | None:
    filed_under = memory.parent
    if memory.name == "memory" and re.match(r"-|[A-Za-z]--", filed_under.name):
        return _project_of_slug(filed_under)
    if _is_a_subagents(memory):
        base = filed_under.parent
        return None if base == tool_folder("claude") else project_at(base.parent)
    if root := _moved_memories().get(memory):
        return project_at(root)
    if filed_under.name == ".claude" and (project := project_at(filed_under.parent)):
        return project
    # Copied, or shared by all projects: whose it is, only the user knows.
    return ProjectHint(filed_under.name if memory.name == "memory" else memory.name)


def _project_of_slug(filed_under: Path) -> ProjectHint | None:
    """Finds the project from its slug: its path, with a dash for all but ASCII letters and digits.

    That cannot be reversed, so paths are gathered and their slugs compared.
    """
    slug = filed_under.name[:_SLUG_CHARS]
    recorded = {*_opened_folders(), *_session_folders(filed_under)}
    # A session may have started below the repository's top, which the memory is filed under.
    candidates = {above for folder in recorded for above in (folder, *folder.parents)}
    matches = {folder for folder in candidates if _slug(folder)[:_SLUG_CHARS] == slug}
    if len(filed_under.name) > _SLUG_CHARS:
        matches &= recorded
    on_the_way = list(islice(_folders_towards(slug, Path("/")), _MAX_FOLDERS_WALKED))
    matches = matches or {folder for folder in on_the_way if _slug(folder) == slug}
    if len(matches) == 1:
        return project_at(matches.pop())
    # The name is what follows the last folder that surely held it. A checkout is a sibling.
    known = [
        _slug(folder)
        for folder in on_the_way
        if _slug(folder) != slug
        and not os.path.exists(folder / ".git")
        and all(folder in match.parents for match in matches)
    ]
    foreign_home = re.match(r"(?:[A-Za-z]-)?-(?:home|Users)-[^-]+(?=-)", slug)
    start = max([*known, foreign_home[0] if foreign_home else ""], key=len)
    return ProjectHint(slug.removeprefix(start).strip("-") or slug)


def _slug(path: Path) -> str:
    # JavaScript counts a character beyond U+FFFF as two.
    return re.sub(r"[^A-Za-z0-9]", lambda char: "--" if char[0] > "\uffff" else "-", str(path))


def _folders_towards(slug: str, folder: Path) -> Iterator[Path]:
    """The folders that exist and whose slug is `slug`, or the start of it."""
    yield folder
    with suppress(OSError):
        for child in sorted(folder.iterdir()):
            if f"{slug}-".startswith(f"{_slug(child)}-") and os.path.isdir(child):
                yield from _folders_towards(slug, child)


def _opened_folders() -> list[Path]:
    return list(map(Path, settings_in(claude_state()).part("projects").names()))


def _session_folders(filed_under: Path) -> Iterator[Path]:
    for session in sorted(filed_under.glob("*.jsonl"))[:_MAX_SESSIONS]:
        with suppress(OSError), session.open("rb") as file:
            for line in file.read(_SESSION_START_BYTES).splitlines():
                with suppress(ValueError, LookupError, TypeError):
                    yield Path(json.loads(line)["cwd"])
                    break
