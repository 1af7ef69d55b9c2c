"""An OpenClaw workspace: its MEMORY.md, and the daily files in memory/."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from optmem_client import home
from optmemd.core.dates import date_in, read_date
from optmemd.core.errors import MemoError
from optmemd.importers.items import Found, Item, Place, Skip
from optmemd.importers.markdown.document import Document
from optmemd.importers.markdown.folders import markdown_files, read_files, read_topic

_DAILY = "[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*.md"
_NOT_MEMORIES = ("dreaming",)  # reports on the daily files
# What ends a line that was promoted from a daily file to MEMORY.md.
_SCORE = re.compile(r"\s*\[score=[\d.]+ [^\]]*?source=(?P<file>[^\]\s:]+)[^\]]*\]$")
_PROMOTED = re.compile(r"(?:^| > )Promoted From Short-Term Memory.*?(?= > |$)")
_DREAM = re.compile(r"(?:Candidate|Reflections?|Possible Lasting Truths):|.*; confidence: \d")
_MAX_SETTINGS_BYTES = 1 << 18


def recognises(path: Path) -> bool:
    path = path.absolute()
    if not path.is_dir():
        is_curated = path.name == "MEMORY.md" and _is_workspace(path.parent)
        return is_curated or path.match(f"memory/{_DAILY}")
    is_daily_folder = path.name == "memory" and any(path.glob(_DAILY))
    return is_daily_folder or _is_workspace(path) or _is_state_folder(path)


def read(path: Path) -> Found:
    if _is_state_folder(path):
        for workspace in filter(_is_workspace, sorted(path.glob("workspace*"))):
            yield from read(workspace)
        return
    files = markdown_files(path, _NOT_MEMORIES)
    if _is_workspace(path) or (path / "memory").is_dir():
        curated = [file for file in path.glob("*.md") if file.name.lower() == "memory.md"]
        files = iter([*curated, *markdown_files(path / "memory", _NOT_MEMORIES)])
    for found in read_files(path, files, _read_document):
        yield _unpromoted(found, path) if isinstance(found, Item) else found


def usual_places() -> Iterator[Path]:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    default = "~/.openclaw" if profile == "default" else f"~/.openclaw-{profile}"
    state = _expanded(os.environ.get("OPENCLAW_STATE_DIR") or default)
    settings = _expanded(os.environ.get("OPENCLAW_CONFIG_PATH") or str(state / "openclaw.json"))
    named = [os.environ.get("OPENCLAW_WORKSPACE_DIR"), *_workspaces_in(_agents(settings))]
    roots = [_expanded(name) for name in named if name]
    # A configured workspace may be the root of one for each agent.
    folders = [*roots, *(folder for root in roots for folder in sorted(root.glob("*/")))]
    folders += sorted(state.glob("workspace*"))
    return filter(_is_workspace, dict.fromkeys(folder.resolve() for folder in folders))


def _is_state_folder(folder: Path) -> bool:
    is_named = folder.name.startswith(".openclaw") or os.path.isfile(folder / "openclaw.json")
    return is_named and any(map(_is_workspace, folder.glob("workspace*")))


def _is_workspace(folder: Path) -> bool:
    has_curated = os.path.isfile(folder / "SOUL.md") and os.path.isfile(folder / "MEMORY.md")
    return has_curated or any(folder.glob(f"memory/{_DAILY}"))


def _read_document(document: Document) -> Found:
    """Reads a file, unless it is a chat, as the session-memory hook writes one at a reset."""
    start = "\n".join(document.lines[:8]).lstrip()
    if start.startswith("# Session:") and re.search(r"Session (Key|ID)", start):
        yield Skip(Place(document.file), "a transcript")
    else:
        yield from read_topic(document)


def _unpromoted(item: Item, source: Path) -> Item | Skip:
    """A promoted line as its daily file had it, unless that file is read too."""
    if not (score := _SCORE.search(item.text)):
        return item
    if _DREAM.match(item.text):
        return Skip(item.place, "a dream report")
    if os.path.isfile(source / score["file"]):
        return Skip(item.place, "a copy of a daily note")
    date = item.date
    if day := date_in(Path(score["file"]).stem):
        with suppress(MemoError):
            date = read_date(day[0])
    return item._replace(
        text=item.text[: score.start()],
        subject=_PROMOTED.sub("", item.subject).removeprefix(" > "),
        date=date,
        former=item.as_formerly,
    )


def _expanded(path: str) -> Path:
    tilde = os.path.expanduser(os.environ.get("OPENCLAW_HOME") or home())
    return Path(tilde + path[1:] if path.startswith("~/") else path)


def _agents(settings: Path) -> object:
    try:
        if settings.stat().st_size > _MAX_SETTINGS_BYTES:
            return None
        import json5

        values = json5.loads(settings.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return None
    return [values.get("agents"), values.get("agent")] if isinstance(values, dict) else None


def _workspaces_in(settings: object) -> Iterator[str]:
    """The workspaces that the settings name, at any depth, since versions differ."""
    if isinstance(settings, dict):
        if isinstance(workspace := settings.get("workspace"), str):
            yield workspace
        settings = list(settings.values())
    for value in settings if isinstance(settings, list) else []:
        yield from _workspaces_in(value)
