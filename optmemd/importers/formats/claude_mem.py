"""claude-mem's observations and session summaries, from its database or its export."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from optmemd.importers.input.databases import Database, has_columns, is_database, opened
from optmemd.importers.input.rows import (
    UNKNOWN_PROJECT,
    BadRow,
    Loader,
    Row,
    converted,
    first_keys,
    settings_in,
)
from optmemd.importers.items import Found, Item, ProjectHint, Skip
from optmemd.importers.markdown.reader import passages

_DATABASE = "claude-mem.db"
_VARIABLE = "CLAUDE_MEM_DATA_DIR"
_COLUMNS = {"project", "type", "created_at_epoch"}
_SUMMARY_FIELDS = ("learned", "notes")  # the others tell of that session alone
_LEFT_BLANK = ("none", "n/a", "null")


def recognises(path: Path) -> bool:
    if path.is_dir():
        return is_database(path / _DATABASE)
    if is_database(path):
        return has_columns(path, "observations", _COLUMNS)
    keys = first_keys(path)
    return "totalObservations" in keys or {"observations", "created_at_epoch"} <= keys


def read(path: Path) -> Found:
    file = path / _DATABASE if path.is_dir() else path
    if is_database(file):
        with opened(file) as database:
            database.require("observations", _COLUMNS, "claude-mem")
            observations = database.listed("observations", "observation")
            summaries = database.listed("session_summaries", "summary")
            yield from _items(observations, summaries, _folders(database))
    else:
        export = Loader().load(file)
        export.require("observations", "claude-mem")
        observations = export.listed("observations", "observation")
        yield from _items(observations, export.listed("summaries", "summary"), {})


def usual_places() -> Iterator[Path]:
    default = Path.home() / ".claude-mem"
    settings = settings_in(default / "settings.json")
    configured = (settings.part("env") if settings.get("env") else settings).label(_VARIABLE)
    folder = os.environ.get(_VARIABLE) or configured or default
    if is_database(file := Path(os.path.expanduser(folder), _DATABASE)):
        yield file


def _folders(database: Database) -> dict[str, Path]:
    """Each project's checkout, from the log that newer versions keep of where tools ran."""
    folders: dict[str, Path] = {}
    if database.columns("tool_uses") >= {"project", "cwd"}:
        query = "SELECT project, cwd FROM tool_uses GROUP BY project, cwd ORDER BY count(*) DESC"
        for use in database.connection.execute(query):
            name, cwd = str(use["project"]), Path(str(use["cwd"]))
            for folder in (cwd, *cwd.parents) if cwd.is_absolute() else ():
                if folder.name == name and os.path.isdir(folder):
                    folders.setdefault(name, folder)
    return folders


def _items(
    observations: Iterable[Row], summaries: Iterable[Row], folders: dict[str, Path]
) -> Found:
    yield from converted(observations, partial(_observation, folders))
    yield from converted(summaries, partial(_summary, folders))


def _observation(folders: dict[str, Path], row: Row) -> Found:
    if row.get("type") == "sensitive":
        raise BadRow("claude-mem marked it as sensitive")
    title, subtitle = row.text("title"), row.text("subtitle")
    story = row.text("narrative") or row.text("text")
    if subtitle == "Manual memory":  # its title, unless one was given, is the start of its text
        title, subtitle = "" if story.startswith(title.removesuffix("...")) else title, ""
    facts = row.decoded("facts") or []
    if not (isinstance(facts, list) and all(isinstance(fact, str) for fact in facts)):
        raise BadRow("its 'facts' is not a list of texts")
    blank = _blank_item(row, title, folders)
    statements = [text.strip() for text in (subtitle, *facts) if text.strip()]
    yield from (blank._replace(text=text) for text in statements)
    yield from passages(story, blank)
    if not statements and not story:
        yield blank._replace(text=title, subject="") if title else Skip(row.place, "it is empty")


def _summary(folders: dict[str, Path], row: Row) -> Found:
    """The items of a summary. `request` is a model's title for the session, not the prompt."""
    title = row.text("request") or "Session"
    blank = _blank_item(row, title, folders)
    for field in _SUMMARY_FIELDS:
        subject = f"{title} ({field})"
        if row.text(field).lower().rstrip(".") not in _LEFT_BLANK:
            yield from passages(row.text(field), blank._replace(subject=subject))


def _blank_item(row: Row, subject: str, folders: dict[str, Path]) -> Item:
    project = row.text("merged_into_project") or row.text("project")
    name = project.partition("/")[0] or project or UNKNOWN_PROJECT  # "parent/worktree"
    date = row.date("created_at", "created_at_epoch")
    return Item("", row.place, subject, date, ProjectHint(name, folders.get(name)))
