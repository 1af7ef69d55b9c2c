"""engram's observations, from its database, its export, or the chunks in a repository."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath

from optmemd.core.secrets import secret_in
from optmemd.importers.former_notes import former_subject
from optmemd.importers.input.databases import has_columns, is_database, opened
from optmemd.importers.input.rows import (
    UNKNOWN_PROJECT,
    BadRow,
    Loader,
    Row,
    converted,
    first_keys,
)
from optmemd.importers.items import Found, Item, ProjectHint, Skip
from optmemd.importers.markdown.reader import passages

_DATABASE = "engram.db"
_SUMMARY = "Session summary"
# The parts of a summary that tell of its session alone.
_BOOKKEEPING = re.compile(
    r"(?i)(?:goal|instructions|accomplished|next steps|(?:relevant )?files(?: changed)?)(?:$|:| > )"
)
_COLUMNS = {"session_id", "title", "content", "project"}


def recognises(path: Path) -> bool:
    if path.is_dir():
        return is_database(path / _DATABASE) or any(map(recognises, _chunks(path)[:1]))
    if is_database(path):
        return has_columns(path, "observations", _COLUMNS)
    keys = first_keys(path)
    return "sessions" in keys and ("observations" in keys or {"project", "directory"} <= keys)


def read(path: Path) -> Found:
    file = path / _DATABASE if (path / _DATABASE).is_file() else path
    if is_database(file):
        with opened(file) as database:
            database.require("observations", _COLUMNS, "engram")
            projects = _Projects(database.listed("sessions", "session"))
            observations = database.listed("observations", "observation")
            yield from converted(observations, partial(_observation, projects))
            sessions = database.listed("sessions", "session")
            yield from converted(sessions, partial(_session_summary, projects))
    else:
        yield from _from_json(_chunks(file) or [file])


def usual_places() -> Iterator[Path]:
    folder = os.environ.get("ENGRAM_DATA_DIR") or Path.home() / ".engram"
    if is_database(file := Path(folder, _DATABASE)):
        yield file


class _Projects:
    """The projects' folders. Only some sessions say where they ran, so those stand for all."""

    def __init__(self, sessions: Iterable[Row]) -> None:
        self._of_session: dict[str, tuple[str, str]] = {}
        directories = defaultdict[str, Counter[str]](Counter)
        for session in sessions:
            directory = session.label("directory")
            name = session.label("project") or PureWindowsPath(directory).name  # either slash
            self._of_session[session.label("id")] = name, directory
            if os.path.isabs(directory) and directory.isprintable():
                directories[name][directory] += 1
        self.folders = {name: _likeliest(name, counts) for name, counts in directories.items()}

    def of(self, name: str, session_id: str) -> ProjectHint:
        session_name, directory = self._of_session.get(session_id, ("", ""))
        name = name or session_name or UNKNOWN_PROJECT
        if _is_checkout(directory, name):  # two checkouts may share a name
            return ProjectHint(name, Path(directory))
        return ProjectHint(name, self.folders.get(name))


def _likeliest(name: str, counts: Counter[str]) -> Path:
    return Path(max(counts, key=lambda at: (_is_checkout(at, name), os.path.isdir(at), counts[at])))


def _is_checkout(directory: str, name: str) -> bool:
    is_named = os.path.basename(directory).lower() == name.lower()
    return is_named and os.path.isabs(directory) and os.path.isdir(directory)


def _chunks(folder: Path) -> list[Path]:
    """The chunk files of `.engram` or its `chunks`. The repository around them is not claimed."""
    chunks = folder if folder.name == "chunks" else folder / "chunks"
    return sorted(chunks.glob("*.jsonl.gz"))


def _from_json(files: list[Path]) -> Found:
    loader = Loader()
    documents = [loader.load(file) for file in files]
    for document in documents:
        document.require("observations", "engram")
    sessions = [row for document in documents for row in document.listed("sessions", "session")]
    observations = _latest(row for document in documents for row in _versions(document))
    projects = _Projects(sessions)
    if (engram := files[0].resolve().parent.parent).name == ".engram":
        # The folders in a repository's chunks may be those of other people's machines.
        names = {row.label("project") for row in (*sessions, *observations)} - {""}
        for name in names:
            if len(names) == 1 or name.lower() == engram.parent.name.lower():
                projects.folders[name] = engram.parent
    yield from converted(observations, partial(_observation, projects))
    yield from converted(sessions, partial(_session_summary, projects))


def _versions(document: Row) -> Iterator[Row]:
    yield from document.listed("observations", "observation")
    for mutation in document.listed("mutations", "mutation"):
        if mutation.get("entity") == "observation":
            payload = None
            with suppress(BadRow):  # None is then skipped by name
                payload = mutation.decoded("payload")
            identity = {"sync_id": mutation.get("entity_key")}
            if mutation.get("op") == "delete":
                payload = identity | {"deleted": True}
            elif isinstance(payload, dict):
                payload = identity | payload
            yield Row(mutation.place, payload)


def _latest(versions: Iterable[Row]) -> list[Row]:
    """The last version of each row: a later chunk may revise or delete an earlier one's."""
    latest: dict[object, Row] = {}
    for position, row in enumerate(versions):
        old_identity = row.label("session_id"), row.label("id"), row.label("created_at")
        identity = row.label("sync_id") or (old_identity if all(old_identity) else position)
        latest[identity] = max(
            (row, latest.get(identity, row)),
            key=lambda version: (_is_deleted(version), version.label("updated_at")),
        )
    return sorted(latest.values(), key=lambda row: row.label("created_at"))


def _is_deleted(row: Row) -> bool:
    return bool(row.get("deleted_at") or row.get("deleted"))


def _observation(projects: _Projects, row: Row) -> Found:
    if _is_deleted(row):
        return
    title, content, name = row.text("title"), row.text("content"), row.text("project")
    if title.startswith(f"{_SUMMARY}:") and row.get("type") == "session_summary":
        title = _SUMMARY  # without the project's name, which follows it
    is_global = row.get("scope") == "global" or (row.get("scope") == "personal" and not name)
    project = None if is_global else projects.of(name, row.label("session_id"))
    date = row.date("updated_at", "created_at")
    is_revised = row.label("updated_at") not in ("", row.label("created_at"))
    blank = Item("", row.place, title, date, project, is_revised=is_revised)
    if content and title == _SUMMARY:
        yield from _summary(content, blank)
    elif content:
        yield from passages(content, blank)
    elif title and title != _SUMMARY:
        yield blank._replace(text=title, subject="")
    else:
        raise BadRow("it is empty")


def _session_summary(projects: _Projects, row: Row) -> Found:
    if summary := row.text("summary"):
        project = projects.of(row.text("project"), row.label("id"))
        date = row.date("ended_at", "started_at")
        yield from _summary(summary, Item("", row.place, _SUMMARY, date, project))


def _summary(text: str, blank: Item) -> Found:
    """What a session found out. The rest of its summary is of no use to a later one."""
    found = list(passages(text, blank))
    items = [each for each in found if isinstance(each, Item)]
    goal = next((item.text for item in items if item.subject == f"{_SUMMARY} > Goal"), "")
    topic = former_subject([goal]) if goal and not secret_in(goal) else _SUMMARY
    has_bookkeeping = False
    for item in items:
        section = item.subject.removeprefix(_SUMMARY).removeprefix(" > ")
        if _BOOKKEEPING.match(section or item.text):
            has_bookkeeping = True
            continue
        former = (
            old._replace(subject=topic + old.subject.removeprefix(_SUMMARY))
            for old in item.as_formerly
        )
        subject = re.sub(r"^Discoveries(?: > |$)", "", section)
        yield item._replace(subject=subject, former=tuple(former))
    yield from (each for each in found if isinstance(each, Skip))
    if has_bookkeeping:
        yield Skip(blank.place, "a session's goal, instructions, steps and files")
