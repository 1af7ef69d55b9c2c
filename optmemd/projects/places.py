"""From a folder to its project."""

import os
from collections.abc import Iterator
from itertools import product

from optmem_client import home
from optmemd.core.structs import Struct
from optmemd.projects.catalog import Catalog
from optmemd.projects.library import Project
from optmemd.projects.records import id_for
from optmemd.projects.repository import Repository, first_commit, repository_around


class Place(Struct):
    folder: str  # its real path
    repository: Repository | None
    is_nowhere: bool  # the home folder, a repository rooted there, or `/`

    @property
    def root(self) -> str:
        return self.repository.root if self.repository else self.folder

    @property
    def inner_path(self) -> str:
        """Within the repository. Empty at its top."""
        return self.folder.removeprefix(self.repository.checkout)[1:] if self.repository else ""


def place_of(folder: str) -> Place:
    folder = os.path.realpath(folder)
    repository = repository_around(folder)
    root = repository.root if repository else folder
    own_home = os.path.realpath(home() or "/")
    if root in ("/", own_home) or folder == own_home:
        return Place(folder, None, is_nowhere=True)
    return Place(folder, repository, is_nowhere=False)


def project_at(catalog: Catalog, place: Place) -> Project | None:
    if not catalog.records:
        return None
    project_id = linked_id(catalog, place) or unlinked_id(catalog, place)
    return catalog.project(project_id) if project_id else None


def linked_id(catalog: Catalog, place: Place) -> str | None:
    """The nearest link decides."""
    for key in _keys_that_may_be_linked(catalog, place):
        project_id, clock = catalog.owner(key) or ("", 0)
        if clock:
            return project_id
    return None


def unlinked_id(catalog: Catalog, place: Place) -> str | None:
    repository = place.repository
    if place.is_nowhere:
        return None
    if repository:
        for key in _keys_at_hand(catalog, repository):
            if owner := catalog.owner(key):
                return owner[0]
        if project_id := _by_first_commit(catalog, repository):
            return project_id
    owner = catalog.owner(path_key(place.root))
    return owner[0] if owner else _adopted(catalog, place)


def _adopted(catalog: Catalog, place: Place) -> str | None:
    """A repair adopts a store without keys, but its id was made from the first that it had."""
    adopted = {record.id for record in catalog.records.values() if record.name and not record.keys}
    if not adopted:
        return None
    commit = first_commit(place.repository) if place.repository else None
    keys = [own_key(place), f"commit:{commit}", path_key(place.root)]
    for key, generation in product(keys, range(len(catalog.records))):
        if (project_id := id_for(key, generation)) in adopted:
            return catalog.survivor(project_id)
    return None


def own_key(place: Place) -> str:
    """What a folder is known by before anything is remembered of it."""
    if repository := place.repository:
        if repository.remote:
            return f"remote:{repository.remote}"
        if commit := first_commit(repository):
            return f"commit:{commit}"
    return path_key(place.root)


def path_key(folder: str, kind: str = "path") -> str:
    """Relative to the home folder, which differs between machines."""
    own_home = os.path.realpath(home() or "/")
    if folder.startswith(f"{own_home}/"):
        folder = "~" + folder.removeprefix(own_home)
    return f"{kind}:{os.fsencode(folder).decode(errors='backslashreplace')}"


def inner_key(repository_key: str, inner_path: str) -> str:
    return f"{repository_key}//{os.fsencode(inner_path).decode(errors='backslashreplace')}"


def _keys_at_hand(catalog: Catalog, repository: Repository) -> list[str]:
    """Those that need no walk through its history. What it was first known by comes first."""
    remote_key = f"remote:{repository.remote}" if repository.remote else None
    return [key for key in (catalog.checkouts.get(repository.stamp), remote_key) if key]


def _by_first_commit(catalog: Catalog, repository: Repository) -> str | None:
    """A fork has the same first commit, so that alone does not make it another remote's project."""
    candidates: dict[str, set[str]] = {}
    for record in catalog.records.values():
        is_another_remotes = repository.remote and record.has_remote
        if (
            record.first_commit
            and not is_another_remotes
            and (survivor := catalog.survivor(record.id))
        ):
            candidates.setdefault(record.first_commit, set()).add(survivor)
    commit = first_commit(repository) if candidates else None
    if not commit or commit not in candidates:
        return None
    owner = catalog.owner(f"commit:{commit}")
    if owner and owner[0] in candidates[commit]:
        return owner[0]
    return min(candidates[commit]) if len(candidates[commit]) == 1 else None


def _keys_that_may_be_linked(catalog: Catalog, place: Place) -> Iterator[str]:
    if repository := place.repository:
        repository_keys = _keys_at_hand(catalog, repository)
        if not repository_keys and any(key.startswith("commit:") for key in catalog.claimed_keys):
            repository_keys = [own_key(place)]
        for inner_path in _with_parents(place.inner_path):
            yield from (inner_key(key, inner_path) for key in repository_keys)
        yield from repository_keys
    for start in dict.fromkeys([place.folder, place.root]):
        yield from (path_key(folder, "tree") for folder in _with_parents(start))


def _with_parents(path: str) -> Iterator[str]:
    while path.strip("/"):
        yield path
        path = os.path.dirname(path)


def is_up_to_date(catalog: Catalog, place: Place, project: Project) -> bool:
    """False if registering the folder would teach the catalog something."""
    repository = place.repository
    if linked_id(catalog, place):
        return True
    if not os.path.isdir(catalog.folders.get(project.id, "")):
        return False
    if not repository:
        return True
    known_by = catalog.checkouts.get(repository.stamp)
    if not known_by:
        return False
    if repository.remote:
        return catalog.owner(f"remote:{repository.remote}") is not None
    return not known_by.startswith("path:") or not first_commit(repository)
