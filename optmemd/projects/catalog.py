"""The list of a store's projects, in `projects/catalog.json`. Each has a store beside that file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache

from optmemd.core.errors import Damaged, MemoError
from optmemd.core.names import MAX_NAME_CHARS, TEAM_ID, TEAM_NAME
from optmemd.core.text import quoted
from optmemd.machine import paths
from optmemd.machine.disk import Disk, Signature, signature
from optmemd.machine.lock import locked
from optmemd.projects.library import Project
from optmemd.projects.records import RECOVERED, Record, checked_record, merged, without_credentials
from optmemd.store.store import Store

FORMAT_VERSION = 2
_LOCK_SECONDS = 5
_LOCK_SECONDS_WHILE_AT_WORK = 120


class Catalog:
    """Machines share `records` and `place_clocks`. The other fields are this machine's own."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.records: dict[str, Record] = {}
        self.place_clocks: dict[str, int] = {}  # by a place's hash; odd while it is private
        self.private_places: dict[str, bool] = {}  # by hash, the verdict on this machine
        self.verdicts: dict[str, bool] | None = None  # what `privacy.py` derives from the records
        self.is_spread = True  # privacy, to the projects at private places. Not in version 1
        self.adopted: list[str] = []  # the projects that another machine started
        self.names: dict[str, str] = {}  # every name that leads to a project; its latest is last
        self.checkouts: dict[str, str] = {}  # the key of each repository seen, by its stamp
        self.plain_folders: dict[str, str] = {}  # the project of each one seen, by its stamps
        self.folders: dict[str, str] = {}  # where each project was last seen
        self.published: list[str] = []  # the projects that the sync folder knows of
        self.removed_while_private: list[str] = []  # the folder need not hear of these

    def projects(self) -> list[Project]:
        """Those that are neither removed nor merged into another, by name."""
        named = (each for each in self._current_names if self.survivor(each) == each)
        return sorted(map(self.project, named), key=lambda project: project.name)

    def with_teams(self) -> list[Project]:
        """The projects, each followed by its team if it has one."""
        return [each for own in self.projects() for each in (own, own.team)[: 1 + own.has_team]]

    def project(self, project_id: str) -> Project:
        if project_id.endswith(TEAM_ID):
            return self.project(project_id.removesuffix(TEAM_ID)).team
        store = f"{paths.projects(self.root)}/{project_id}"
        return Project(project_id, self._current_names.get(project_id, project_id), store)

    def survivor(self, project_id: str) -> str | None:
        """The project that has this one's notes now. None if it was removed."""
        chain: list[str] = []
        while (record := self.records.get(project_id)) and not record.is_removed:
            if project_id in chain:  # two machines merged them in opposite directions
                return min(chain[chain.index(project_id) :])
            target = self.records.get(record.merged_into)
            if not target or target.is_withheld:
                return project_id
            chain.append(project_id)
            project_id = record.merged_into
        return None

    def parts_of(self, project_id: str) -> list[Record]:
        """Its own record, and those of the projects that were merged into it."""
        return self._parts.get(project_id, [])

    def merge_file(self, project_id: str) -> str:
        """Says where this machine took a merged project's notes."""
        return f"{paths.projects(self.root)}/{project_id}.merged"

    def merge_targets(self, project_id: str) -> set[str]:
        """What it was merged into. Two machines can each have chosen another."""
        targets = {self.records[project_id].merged_into}
        with suppress(OSError, ValueError, LookupError), open(self.merge_file(project_id)) as file:
            targets.add(json.load(file)["into"])
        return targets - {""}

    def named(self, name: str) -> Project:
        """Also by a former name, or by that of a project merged into it."""
        if survivor := self.survivor(self.names.get(name.lower(), "")):
            return self.project(survivor)
        if ":" in name:
            raise MemoError(f"{quoted(name)} holds more than one id. Separate ids with spaces.")
        nearest = self.names_near(name)
        hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
        raise MemoError(f"There is no project {quoted(name)}.{hint}", "projects")

    def memory_named(self, name: str) -> Project:
        """Like `named`, and also a team's."""
        project = self.named(name.removesuffix(TEAM_NAME))
        if not name.endswith(TEAM_NAME):
            return project
        if not project.has_team or self.names[name.removesuffix(TEAM_NAME).lower()] != project.id:
            raise MemoError(f"There is no memory {quoted(name)}: you are not in that team.", "team")
        return project.team

    def names_of(self, project_id: str) -> list[str]:
        return [name for name, owner in self.names.items() if owner == project_id]

    def names_near(self, name: str, likeness: float = 0.5) -> list[str]:
        from difflib import get_close_matches

        names = [project.name for project in self.projects()]
        return get_close_matches(name.lower()[: MAX_NAME_CHARS * 2], names, cutoff=likeness)

    def owner(self, key: str) -> tuple[str, int] | None:
        """The project that the key leads to, and the clock of that claim."""
        record = self.claimant(key)
        return (str(self.survivor(record.id)), record.keys[key]) if record else None

    def claimant(self, key: str) -> Record | None:
        """The record with the latest claim on the key. It may be that of a merged project."""
        return self._claimants.get(key)

    def former_claimant(self, key: str) -> Record | None:
        records = (each for each in self.records.values() if key in each.given_up)
        return next((each for each in records if self.survivor(each.id)), None)

    @property
    def claimed_keys(self) -> Iterator[str]:
        return iter(self._claimants)

    # Within `editing`.

    def put(self, record: Record) -> None:
        """Gives the project its name here if that is new, or a free one that resembles it."""
        before, name = self.records.get(record.id), self._current_names.get(record.id)
        self.records[record.id] = record
        if record.is_removed:
            self._forget_locally(record.id)
        elif record.name:
            may_rename = before and (record.name_clock > 0 or before.name.startswith(RECOVERED))
            is_renamed = before and may_rename and record.name != before.name
            if not name or is_renamed:
                name = self.free_name(record.name, record.id)
            for former in record.former_names:
                self.names.setdefault(former, record.id)
            if self.names_of(record.id)[-1:] != [name]:
                self.names.pop(name, None)
                self.names[name] = record.id
        self._forget_derived()

    def adopt(self, record: Record) -> None:
        """Merges in what another machine, or an export, says of a project."""
        self.put(merged(self.records.get(record.id, record), record))

    def free_name(self, name: str, project_id: str = "") -> str:
        """A name stays with its project, so that an id never comes to mean another note."""
        candidate, number = name, 1
        while self.names.get(candidate, project_id) != project_id:
            number += 1
            candidate = f"{name[: MAX_NAME_CHARS - 4]}-{number}"
        return candidate

    def _forget_locally(self, project_id: str) -> None:
        self.names = {name: owner for name, owner in self.names.items() if owner != project_id}
        self.folders.pop(project_id, None)
        stamps = self.plain_folders.items()
        self.plain_folders = {stamp: owner for stamp, owner in stamps if owner != project_id}
        keys = {key.partition("//")[0] for each in self.records.values() for key in each.keys}
        self.checkouts = {stamp: key for stamp, key in self.checkouts.items() if key in keys}

    def _forget_derived(self) -> None:
        self.verdicts = None
        for name in ("_current_names", "_claimants", "_parts"):
            vars(self).pop(name, None)

    @cached_property
    def _current_names(self) -> dict[str, str]:
        return {project_id: name for name, project_id in self.names.items()}

    @cached_property
    def _parts(self) -> dict[str, list[Record]]:
        parts: dict[str, list[Record]] = {}
        for record in self.records.values():
            if survivor := self.survivor(record.id):
                parts.setdefault(survivor, []).append(record)
        return parts

    @cached_property
    def _claimants(self) -> dict[str, Record]:
        claims = [
            (record.keys[key], survivor, record.id == survivor, record.id, key)
            for survivor, records in self._parts.items()
            for record in records
            for key in record.keys_in_force
        ]
        return {key: self.records[record_id] for *_, record_id, key in sorted(claims)}


def read_catalog(root: str) -> Catalog:
    """Shared between threads, so it must not be changed."""
    return _cached(root, signature(paths.catalog(root)))


@contextmanager
def editing(root: str, disk: Disk, waits: bool = True) -> Iterator[Catalog]:
    """Holds the catalog's lock, and saves it on exit. `save` does so sooner."""
    Store(root, disk).require_folder()
    disk.make_folder(paths.projects(root))
    seconds, longest = (_LOCK_SECONDS, _LOCK_SECONDS_WHILE_AT_WORK) if waits else (0, 0)
    with locked(lock_path(root), seconds, longest=longest):
        catalog = load_catalog(root)
        yield catalog
        save(catalog, disk)


def lock_path(root: str) -> str:
    return f"{paths.projects(root)}/.lock"


def save(catalog: Catalog, disk: Disk) -> None:
    saved = _encoded(Catalog(catalog.root))
    with suppress(FileNotFoundError), open(paths.catalog(catalog.root), "rb") as file:
        saved = file.read()
    if _encoded(catalog) != saved:
        overwrite(catalog, disk)


def overwrite(catalog: Catalog, disk: Disk) -> None:
    for name in os.listdir(folder := paths.projects(catalog.root)):
        if name.startswith(".catalog.json.") and name.endswith(".tmp"):  # of a killed writer
            disk.remove(f"{folder}/{name}")
    disk.publish(paths.catalog(catalog.root), [_encoded(catalog)])
    paths.ring_bell(catalog.root)


@lru_cache(maxsize=4)
def _cached(root: str, found: Signature | None) -> Catalog:
    return load_catalog(root)


def load_catalog(root: str) -> Catalog:
    catalog, path = Catalog(root), paths.catalog(root)
    try:
        with open(path, "rb") as file:
            saved = json.load(file)
        if saved["version"] > FORMAT_VERSION:
            raise MemoError(f"{path} is from a newer optmemd. Upgrade optmemd to use projects.")
        catalog.records = {record.id: record for record in map(checked_record, saved["records"])}
        catalog.names = dict(saved["names"])
        checkouts = dict(saved["checkouts"]).items()
        catalog.checkouts = {stamp: without_credentials(key) for stamp, key in checkouts}
        catalog.plain_folders = dict(saved.get("plain_folders", {}))
        catalog.folders = dict(saved["folders"])
        catalog.published = list(saved["published"])
        catalog.removed_while_private = list(saved.get("removed_while_private", []))
        catalog.is_spread = bool(saved.get("is_spread"))
        catalog.adopted = list(saved.get("adopted", []))
        catalog.place_clocks = dict(saved.get("place_clocks", {}))
        catalog.private_places = dict(saved.get("private_places", {}))
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Damaged(f"{path} cannot be read, so no project can be found.") from None
    return catalog


def _encoded(catalog: Catalog) -> bytes:
    saved = {
        "version": FORMAT_VERSION,
        "records": [record._asdict() for record in catalog.records.values()],
        "names": list(catalog.names.items()),  # their order counts
        "checkouts": catalog.checkouts,
        "plain_folders": catalog.plain_folders,
        "folders": catalog.folders,
        "published": catalog.published,
        "removed_while_private": catalog.removed_while_private,
        "is_spread": catalog.is_spread,
        "adopted": catalog.adopted,
        "place_clocks": catalog.place_clocks,
        "private_places": catalog.private_places,
    }
    return json.dumps(saved).encode() + b"\n"
