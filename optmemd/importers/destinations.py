"""From what a source tells of a project to the memory that takes its notes."""

import os
from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from optmemd.core.errors import MemoError, UnknownPlace
from optmemd.core.keys import ANY_DATE
from optmemd.core.names import name_from
from optmemd.importers.items import ProjectHint
from optmemd.projects import places, privacy, register, resolution
from optmemd.projects.catalog import editing, load_catalog
from optmemd.projects.digests import read_digests
from optmemd.projects.library import Library, Project
from optmemd.projects.records import Record, id_for

MAX_NEW_PROJECTS = 500


class Removed(NamedTuple):
    name: str  # as the source has it


class RemovedNotes(NamedTuple):
    digests: Set[bytes] = frozenset()  # short ones
    dates: Sequence[bytes] = ()  # under which a text is tried, besides its own


Destination = Project | None  # None is the global memory


def name_of(to: Destination | Removed) -> str | None:
    return to.name if to else None


class Placer:
    """Foresees new projects in a copy of the catalog. Only `start` writes."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._catalog = load_catalog(library.root)
        self._places: dict[str, places.Place] = {}  # of projects, by id
        self._source_keys = defaultdict[str, set[str]](set)  # of the folders that a link sent there
        self.existing = [p for p in self._catalog.projects() if os.path.isdir(p.store)]

    def of_place(self, place: places.Place) -> Project:
        catalog = self._catalog
        project = resolution.project_at(catalog, place) or register.record_at(catalog, place)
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
        """Whether a project is known by name alone. No session wakes with it until it is linked."""
        keys = self._catalog.records[project.id].keys if project else ()
        return bool(keys) and all(key.startswith("name:") for key in keys)

    def is_private(self, project: Destination) -> bool:
        return project is not None and privacy.is_private(self._catalog, project.id)

    def removed_notes(self, to: Destination) -> RemovedNotes:
        """The notes of removed projects; for one that was at this place, under any date too."""
        records, root = self._catalog.records, self._library.root
        removed = {record.id for record in records.values() if record.is_removed}
        digests = set[bytes]().union(*(read_digests(root, each, "seen") for each in removed))
        keys = [*self._record(to).keys, _name_key(to.name), *self._source_keys[to.id]] if to else []
        own = removed & {id_for(key, n) for key in keys for n in range(len(removed))}
        days = set[bytes]().union(*(read_digests(root, each, "days") for each in own))
        dates = [b"%s-%s-%s" % (day[:4], day[4:6], day[6:]) for day in days]
        return RemovedNotes(digests, [ANY_DATE, *dates] if own else [])

    def start(self, project: Destination) -> Destination:
        """Makes it, if it was only foreseen."""
        if project is None or not self.is_new(project):
            return project
        root, disk = self._library.root, self._library.disk
        if place := self._places.get(project.id):
            return register.register(root, place, disk)
        with editing(root, disk) as catalog:
            if project.name not in catalog.names:
                key, is_private = next(iter(self._record(project).keys)), self.is_private(project)
                return register.add_project(catalog, key, project.name, disk, is_private)
            project = catalog.named(project.name)
            register.make_store(catalog, project, disk)
            return project

    def _record(self, project: Project) -> Record:
        return self._catalog.records[project.id]

    def _of_hint(self, hint: ProjectHint) -> Project | Removed:
        catalog, name = self._catalog, name_from(hint.name)
        place = _place_of(hint)
        if place and (place.repository or os.path.isdir(place.folder)):
            keys = places.own_key(place), places.path_key(place.root), _name_key(name)
            if project := resolution.own_project_at(catalog, place):
                self._source_keys[project.id].update(keys)
                return project
            if not place.is_nowhere or privacy.private_folder_around(catalog, place):
                if self._was_removed(*keys):
                    return Removed(name)
                return self.of_place(place._replace(is_nowhere=False))
        elif place:  # it is gone
            last_seen = (n for n, folder in catalog.folders.items() if folder == place.folder)
            if project_id := catalog.survivor(next(last_seen, "")):
                return catalog.project(project_id)
            if self._was_removed(places.path_key(place.root)):
                return Removed(name)
            if not privacy.has_private_places(catalog):
                return resolution.own_project_at(catalog, place) or self._by_name(hint, False)
        return self._by_name(hint, is_in_doubt=bool(hint.folder))

    def _by_name(self, hint: ProjectHint, is_in_doubt: bool) -> Project | Removed:
        """The project of that name. A new one starts private, if any place is private."""
        catalog, name = self._catalog, name_from(hint.name)
        may_be_private = privacy.has_private_places(catalog)
        is_in_doubt = is_in_doubt or privacy.may_name_a_private_place(catalog, name)
        key = _name_key(name)
        if known := next((each for each in (hint.name.lower(), name) if each in catalog.names), ""):
            project = catalog.named(known)
            if self.is_private(project) or not (may_be_private and is_in_doubt):
                return project
            key = _name_key(f"{name}?")
            if owner := catalog.owner(key):
                return catalog.project(owner[0])
        if self._was_removed(key):
            return Removed(name)
        return register.add_record(catalog, key, catalog.free_name(name), may_be_private)

    def _was_removed(self, *keys: str) -> bool:
        """Whether a key led to a removed project, whose id was made from its first key."""
        ids = (id_for(key, 0) for key in keys)
        return any(n in self._catalog.records and not self._catalog.survivor(n) for n in ids)


def _place_of(hint: ProjectHint) -> places.Place | None:
    if hint.folder and hint.folder.is_absolute() and str(hint.folder).isprintable():
        with suppress(UnknownPlace):
            return places.place_of(str(hint.folder))
    return None


def _in_order(hints: list[ProjectHint]) -> list[ProjectHint]:
    """Orders the hints. Folders go first, so that a bare name finds the project of its folder.

    A name that several checkouts have goes before them all, and so is given to none of them.
    """
    with_folder = [hint for hint in hints if hint.folder and os.path.isdir(hint.folder)]
    checkouts = defaultdict(set)
    for place in filter(None, map(_place_of, with_folder)):
        if not place.is_nowhere:
            checkouts[name_from(os.path.basename(place.root))].add(places.own_key(place))
    bare = [hint for hint in hints if not (hint.folder and os.path.isdir(hint.folder))]
    ambiguous = [hint for hint in bare if len(checkouts[name_from(hint.name)]) > 1]
    return list(dict.fromkeys([*ambiguous, *with_folder, *bare]))


def _name_key(name: str) -> str:
    return f"name:{name}"
