"""The list of a store's projects, in `projects/catalog.json`. Each has a store beside that file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache

from optmemd.core.errors import Damaged, MemoError
from optmemd.core.names import MAX_NAME_CHARS
from optmemd.core.text import quoted
from optmemd.machine import paths
from optmemd.machine.disk import Disk, Signature, signature
from optmemd.machine.lock import locked
from optmemd.projects.library import Project
from optmemd.projects.records import RECOVERED, Record, checked_record, merged

FORMAT_VERSION = 1
_LOCK_SECONDS = 5
_LOCK_SECONDS_WHILE_AT_WORK = 120


class Catalog:
    """`records` is what machines share. The other fields are this machine's own."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.records: dict[str, Record] = {}
        self.names: dict[str, str] = {}  # every name that leads to a project; its latest is last
        self.checkouts: dict[str, str] = {}  # the key of each repository seen, by its stamp
        self.folders: dict[str, str] = {}  # where each project was last seen
        self.published: list[str] = []  # the projects that the sync folder knows of
        self.removed_while_private: list[str] = []  # the folder need not hear of these

    def projects(self) -> list[Project]:
        """Those that are neither removed nor merged into another, by name."""
        named = (each for each in self._current_names if self.survivor(each) == each)
        return sorted(map(self.project, named), key=lambda project: project.name)

    def project(self, project_id: str) -> Project:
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

    def named(self, name: str) -> Project:
        """Also by a former name, or by that of a project merged into it."""
        if survivor := self.survivor(self.names.get(name.lower(), "")):
            return self.project(survivor)
        nearest = self.names_near(name)
        hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
        raise MemoError(f"There is no project {quoted(name)}.{hint}", "projects")

    def names_of(self, project_id: str) -> list[str]:
        return [name for name, owner in self.names.items() if owner == project_id]

    def names_near(self, name: str, likeness: float = 0.5) -> list[str]:
        from difflib import get_close_matches

        names = [project.name for project in self.projects()]
        return get_close_matches(name.lower()[: MAX_NAME_CHARS * 2], names, cutoff=likeness)

    def owner(self, key: str) -> tuple[str, int] | None:
        """The project that the key leads to, and the clock of that claim."""
        return self._owners.get(key)

    @property
    def claimed_keys(self) -> Iterator[str]:
        return iter(self._owners)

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
        keys = {key.partition("//")[0] for each in self.records.values() for key in each.keys}
        self.checkouts = {stamp: key for stamp, key in self.checkouts.items() if key in keys}

    def _forget_derived(self) -> None:
        for name in ("_current_names", "_owners"):
            vars(self).pop(name, None)

    @cached_property
    def _current_names(self) -> dict[str, str]:
        return {project_id: name for name, project_id in self.names.items()}

    @cached_property
    def _owners(self) -> dict[str, tuple[str, int]]:
        claims = []
        for record in self.records.values():
            if survivor := self.survivor(record.id):
                claims += [(record.keys[key], survivor, key) for key in record.keys_in_force]
        return {key: (survivor, clock) for clock, survivor, key in sorted(claims)}


def read_catalog(root: str) -> Catalog:
    """Shared between threads, so it must not be changed."""
    return _cached(root, signature(paths.catalog(root)))


@contextmanager
def editing(root: str, disk: Disk, waits: bool = True) -> Iterator[Catalog]:
    """Holds the catalog's lock, and saves it on exit. `save` does so sooner."""
    if not os.path.isdir(root):
        raise MemoError(f"No memory at {root}. Check MEMORY_DIR, or create it.", "init")
    disk.make_folder(paths.projects(root))
    seconds, longest = (_LOCK_SECONDS, _LOCK_SECONDS_WHILE_AT_WORK) if waits else (0, 0)
    with locked(lock_path(root), seconds, longest=longest):
        catalog = load_catalog(root)
        yield catalog
        save(catalog, disk)


def lock_path(root: str) -> str:
    return f"{paths.projects(root)}/.lock"


def save(catalog: Catalog, disk: Disk) -> None:
    if _encoded(catalog) != _encoded(load_catalog(catalog.root)):
        overwrite(catalog, disk)


def overwrite(catalog: Catalog, disk: Disk) -> None:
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
        catalog.checkouts, catalog.folders = dict(saved["checkouts"]), dict(saved["folders"])
        catalog.published = list(saved["published"])
        catalog.removed_while_private = list(saved.get("removed_while_private", []))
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
        "folders": catalog.folders,
        "published": catalog.published,
        "removed_while_private": catalog.removed_while_private,
    }
    return json.dumps(saved).encode() + b"\n"
