"""From what a source tells of a project to the memory that takes its notes."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.names import name_from
from optmemd.importers.items import ProjectHint
from optmemd.projects import places, registering, stores
from optmemd.projects.catalog import editing, load_catalog
from optmemd.projects.digests import read_digests
from optmemd.projects.library import Library, Project
from optmemd.projects.records import id_for

MAX_NEW_PROJECTS = 500


class Removed(NamedTuple):
    name: str  # as the source has it


Destination = Project | None  # None is the global memory


class Placer:
    """Foresees new projects in a copy of the catalog. Only `start` writes."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._catalog = load_catalog(library.root)
        self._places: dict[str, places.Place] = {}  # of projects, by id
        self.existing = [p for p in self._catalog.projects() if os.path.isdir(p.store)]

    def of_place(self, place: places.Place) -> Project:
        catalog = self._catalog
        project = places.project_at(catalog, place) or registering.add_record(
            catalog, places.own_key(place), registering.name_for(catalog, place)
        )
        self._places.setdefault(project.id, place)
        return project

    def of_hints(self, hints: list[ProjectHint]) -> dict[ProjectHint, Project | Removed]:
        most, placed = len(self._catalog.records) + MAX_NEW_PROJECTS, {}
        for hint in _in_order(hints):
            placed[hint] = self._of_hint(hint)
            if len(self._catalog.records) > most:
                raise MemoError(
                    f"Nothing was imported: this would start over {MAX_NEW_PROJECTS} projects. "
                    "Import it in parts."
                )
        return placed

    def is_new(self, project: Destination) -> bool:
        return project is not None and project not in self.existing

    def folder_of(self, project: Destination) -> Path | None:
        place = self._places.get(project.id) if project else None
        return Path(place.root) if place else None

    def has_no_folder(self, project: Destination) -> bool:
        """Then no session wakes with it until it is linked."""
        keys = self._catalog.records[project.id].keys if project else ()
        return bool(keys) and all(key.startswith("name:") for key in keys)

    def is_private(self, project: Destination) -> bool:
        return project is not None and (
            self._catalog.records[project.id].is_private or stores.is_private(project.store)
        )

    def digests_removed(self) -> set[bytes]:
        """The short digests of the notes that went with removed projects."""
        removed = (record.id for record in self._catalog.records.values() if record.is_removed)
        return set[bytes]().union(*(read_digests(self._library.root, n, "seen") for n in removed))

    def start(self, project: Destination) -> Destination:
        """Makes it, if it was only foreseen."""
        if project is None or not self.is_new(project):
            return project
        root, disk = self._library.root, self._library.disk
        if place := self._places.get(project.id):
            return registering.register(root, place, disk)
        with editing(root, disk) as catalog:
            if project.name not in catalog.names:
                return registering.add_project(catalog, _name_key(project.name), project.name, disk)
            project = catalog.named(project.name)
            registering.create_store(project, disk)
            return project

    def _of_hint(self, hint: ProjectHint) -> Project | Removed:
        catalog, name = self._catalog, name_from(hint.name)
        is_usable = hint.folder and hint.folder.is_absolute() and str(hint.folder).isprintable()
        place = places.place_of(str(hint.folder)) if is_usable else None
        if place and (project := places.project_at(catalog, place)):
            return project
        if place and not place.is_nowhere:
            if self._was_removed(places.own_key(place), places.path_key(place.root)):
                return Removed(name)
            if place.repository or os.path.isdir(place.folder):
                return Removed(name) if self._was_removed(_name_key(name)) else self.of_place(place)
            last_seen = (n for n, folder in catalog.folders.items() if folder == place.folder)
            if project_id := catalog.survivor(next(last_seen, "")):
                return catalog.project(project_id)
        for each in (hint.name.lower(), name):
            if each in catalog.names:
                return catalog.named(each)
        if self._was_removed(_name_key(name)):
            return Removed(name)
        return registering.add_record(catalog, _name_key(name), name)

    def _was_removed(self, *keys: str) -> bool:
        """A tombstone keeps only its id, which was made from its first key."""
        ids = (id_for(key, 0) for key in keys)
        return any(n in self._catalog.records and not self._catalog.survivor(n) for n in ids)


def _in_order(hints: list[ProjectHint]) -> list[ProjectHint]:
    """Folders go first, so that a bare name finds the project that its folder starts.

    A name that several checkouts have goes before them all, and so is given to none of them.
    """
    with_folder = [hint for hint in hints if hint.folder and os.path.isdir(hint.folder)]
    checkouts = defaultdict(set)
    for place in (places.place_of(str(hint.folder)) for hint in with_folder):
        if not place.is_nowhere:
            checkouts[name_from(os.path.basename(place.root))].add(places.own_key(place))
    bare = [hint for hint in hints if not (hint.folder and os.path.isdir(hint.folder))]
    ambiguous = [hint for hint in bare if len(checkouts[name_from(hint.name)]) > 1]
    return list(dict.fromkeys([*ambiguous, *with_folder, *bare]))


def _name_key(name: str) -> str:
    return f"name:{name}"
