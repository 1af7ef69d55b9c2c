"""From a place to its project.

A private place never leads to an open project. And a project follows one checkout, its home,
through a change of remote: any other that differs from it is another repository.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from optmemd.core.errors import UnknownPlace
from optmemd.projects.catalog import Catalog
from optmemd.projects.library import Project
from optmemd.projects.places import Place, inner_key, own_key, path_key, with_parents
from optmemd.projects.privacy import is_private, private_folder_around
from optmemd.projects.records import Record, id_for
from optmemd.projects.repository import Repository, first_commit, repository_around


def project_at(catalog: Catalog, place: Place) -> Project | None:
    if not catalog.records:
        return None
    for project_id in _candidates(catalog, place):
        if is_private(catalog, project_id) or not private_folder_around(catalog, place):
            return catalog.project(project_id)
    return None


def is_linked(catalog: Catalog, place: Place, project: Project) -> bool:
    return project.id in _linked_ids(catalog, place)


def unlinked_record(catalog: Catalog, place: Place) -> Record | None:
    """That of the project which the place has by itself. It may have been merged into another."""
    if place.is_nowhere:
        return None
    if place.repository and (record := _of_repository(catalog, place.repository)):
        return record
    return catalog.claimant(path_key(place.root)) or _keyless(catalog, place)


def relatives(catalog: Catalog, place: Place) -> list[Project]:
    """The projects of repositories with the same history, which may or may not be this one."""
    records = _with_same_history(catalog, place.repository) if place.repository else []
    ids = {catalog.survivor(record.id) for record in records}
    return [project for project in catalog.projects() if project.id in ids]


def home_checkout(catalog: Catalog, record: Record) -> Repository | None:
    """The checkout in the project's folder, unless another repository has come to lie there."""
    with suppress(UnknownPlace):
        folder = catalog.folders.get(record.id)
        repository = repository_around(folder) if folder and os.path.isdir(folder) else None
        if repository:
            known_by = catalog.checkouts.get(repository.stamp)
            if (known_by or own_key(Place(repository.checkout, repository, False))) in record.keys:
                return repository
    return None


def has_moved_on(catalog: Catalog, record: Record) -> Repository | None:
    """The project's home, if that has a new remote which the project is yet to follow."""
    home = home_checkout(catalog, record) if record.id not in catalog.adopted else None
    return home if home and home.remote and not catalog.claimant(f"remote:{home.remote}") else None


def is_up_to_date(catalog: Catalog, place: Place, project: Project) -> bool:
    """False if registering the folder would teach the catalog something."""
    repository = place.repository
    if is_linked(catalog, place, project):
        return True
    if not os.path.isdir(catalog.folders.get(project.id, "")):
        return False
    if not repository:
        return True
    known_by = catalog.checkouts.get(repository.stamp)
    if not known_by:
        return False
    if repository.remote:
        key = f"remote:{repository.remote}"
        return key == known_by or catalog.claimant(key) is not None
    return not known_by.startswith("path:") or not first_commit(repository)


def _candidates(catalog: Catalog, place: Place) -> Iterator[str]:
    yield from _linked_ids(catalog, place)
    if (record := unlinked_record(catalog, place)) and (survivor := catalog.survivor(record.id)):
        yield survivor


def _linked_ids(catalog: Catalog, place: Place) -> Iterator[str]:
    """The nearest link first."""
    for key in _keys_that_may_be_linked(catalog, place):
        project_id, clock = catalog.owner(key) or ("", 0)
        if clock:
            yield project_id


def _keys_that_may_be_linked(catalog: Catalog, place: Place) -> Iterator[str]:
    if repository := place.repository:
        remote_key = repository.remote and f"remote:{repository.remote}"
        keys = [key for key in (catalog.checkouts.get(repository.stamp), remote_key) if key]
        if not keys and any(key.startswith("commit:") for key in catalog.claimed_keys):
            keys = [own_key(place)]
        for inner_path in [*with_parents(place.inner_path), ""]:
            yield from (inner_key(key, inner_path) for key in keys)
    for start in dict.fromkeys([place.folder, place.root]):
        yield from (path_key(folder, "tree") for folder in with_parents(start))


def _of_repository(catalog: Catalog, repository: Repository) -> Record | None:
    known_by = catalog.checkouts.get(repository.stamp, "")
    known = catalog.claimant(known_by) or catalog.former_claimant(known_by)
    if not repository.remote:
        record = known or _by_history_alone(catalog, repository)
        if record and not repository.has_origin:  # it may be the template of one with a remote
            home = home_checkout(catalog, record)
            if (home and home.remote) or (not known and record.has_remote):
                return None
        return record
    key = f"remote:{repository.remote}"
    if known and (key in known.keys or known.id not in catalog.adopted):
        home = home_checkout(catalog, known)
        if not home or home.stamp == repository.stamp:
            return known
    if (claimant := catalog.claimant(key)) and not has_moved_on(catalog, claimant):
        return claimant
    for record in _with_same_history(catalog, repository):
        if record.id in catalog.folders and record.id not in catalog.adopted:
            home = home_checkout(catalog, record)
            if home.remote == repository.remote if home else not record.has_remote:
                return record
    return None


def _with_same_history(catalog: Catalog, repository: Repository) -> list[Record]:
    records = [each for each in catalog.records.values() if each.first_commit]
    commit = first_commit(repository) if records else None
    return [each for each in records if each.first_commit == commit and catalog.survivor(each.id)]


def _by_history_alone(catalog: Catalog, repository: Repository) -> Record | None:
    """For a checkout without a remote. Among forks, nothing tells whose clone it is."""
    has_such_keys = any(key.startswith("commit:") for key in catalog.claimed_keys)
    if has_such_keys and (claimant := catalog.claimant(f"commit:{first_commit(repository)}")):
        return claimant
    records = _with_same_history(catalog, repository)
    return records[0] if len({catalog.survivor(each.id) for each in records}) == 1 else None


def _keyless(catalog: Catalog, place: Place) -> Record | None:
    """A repair adopts a store without keys, but its id was made from the first that it had."""
    keyless = {record.id for record in catalog.records.values() if record.name and not record.keys}
    if not keyless:
        return None
    commit = first_commit(place.repository) if place.repository else None
    keys = [own_key(place), f"commit:{commit}", path_key(place.root)]
    for key, generation in product(keys, range(len(catalog.records))):
        if (project_id := id_for(key, generation)) in keyless:
            return catalog.records[project_id]
    return None
