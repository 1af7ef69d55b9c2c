"""Finds the project of a Claude Code memory folder.

The folder is filed under a slug: the project's path with a dash for all but ASCII letters and
digits. That cannot be reversed, so paths are gathered and their slugs compared.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from optmem_client import home
from optmemd.importers.items import ProjectHint
from optmemd.importers.markdown.folders import project_at

_SLUG_CHARS = 200  # a longer one is cut, and ends in a hash
_MAX_SESSIONS = 50
_SESSION_START_BYTES = 1 << 16
_MAX_FOLDERS_WALKED = 200


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or f"{home()}/.claude").absolute()


def moved_memories() -> dict[Path, Path | None]:
    """Each `autoMemoryDirectory`, with the one project that sets it, if it is only one's."""
    settings: list[tuple[Path, Path | None]] = [(config_folder() / "settings.json", None)]
    settings += [(root / ".claude/settings.local.json", root) for root in _opened_folders()]
    moved: dict[Path, Path | None] = {}
    for file, root in settings:
        name = _json(file).get("autoMemoryDirectory")
        if isinstance(name, str) and name.startswith(("/", "~/")):
            folder = Path(home() + name[1:] if name[0] == "~" else name)
            moved[folder] = None if folder in moved else root
    return moved


def project_of(memory: Path) -> ProjectHint | None:
    filed_under = memory.parent
    if memory.name == "memory" and re.match(r"-|[A-Za-z]--", filed_under.name):
        return _project_of_slug(filed_under)
    if root := moved_memories().get(memory):
        return project_at(root)
    if filed_under.name == ".claude" and (project := project_at(filed_under.parent)):
        return project
    # Copied, or shared by all projects: whose it is, only the user knows.
    return ProjectHint(filed_under.name if memory.name == "memory" else memory.name)


def _project_of_slug(filed_under: Path) -> ProjectHint | None:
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
    state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home(), ".claude.json")
    projects = _json(state).get("projects")
    return list(map(Path, projects)) if isinstance(projects, dict) else []


def _session_folders(filed_under: Path) -> Iterator[Path]:
    for session in sorted(filed_under.glob("*.jsonl"))[:_MAX_SESSIONS]:
        with suppress(OSError), session.open("rb") as file:
            for line in file.read(_SESSION_START_BYTES).splitlines():
                with suppress(ValueError, LookupError, TypeError):
                    yield Path(json.loads(line)["cwd"])
                    break


def _json(file: Path) -> dict[str, object]:
    try:
        values = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return values if isinstance(values, dict) else {}
