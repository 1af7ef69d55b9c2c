"""From a place to its project.

A private place never leads to an open project. And a project follows one checkout, its home,
through a change of remote, if no other has used the remote: any that differs is another repository.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import product, takewhile

from optmemd.core.errors import UnknownPlace
from optmemd.core.names import name_from
from optmemd.projects.catalog import Catalog
from optmemd.projects.library import Project
from optmemd.projects.places import (
    Place,
    entry_stamp,
    folder_stamp,
    holds_anything,
    inner_key,
    own_key,
    path_key,
    place_of,
    unicode_forms,
    with_parents,
)
from optmemd.projects.privacy import is_private, private_folder_around
from optmemd.projects.records import Record, id_for, is_remote
from optmemd.projects.repository import (
    Repository,
    first_commit,
    remote_of,
    remotes_of,
    repository_around,
    spellings_of,
)

_RENAME_LIKENESS = 0.7


def project_at(catalog: Catalog, place: Place) -> Project | None:
    """Its own, or else that of the nearest plain folder around it."""
    place = meant_place(catalog, place)
    if (project := own_project_at(catalog, place)) or place.repository or place.is_nowhere:
        return project
    return _first_allowed(catalog, place, _enclosing_ids(catalog, place.folder))


def own_project_at(catalog: Catalog, place: Place) -> Project | None:
    return _first_allowed(catalog, place, _candidates(catalog, place))


def meant_place(catalog: Catalog, place: Place) -> Place:
    """A submodule's worktree stands for the submodule, unless it has a project or privacy apart."""
    repository = place.repository
    if not repository or place.root == place.checkout or repository.stamp in catalog.checkouts:
        return place
    if "/modules/" not in repository.common_folder or any(_linked_ids(catalog, place)):
        return place
    outer = place_of(place.root)
    is_exposed = private_folder_around(catalog, place) and not private_folder_around(catalog, outer)
    return outer if outer.repository and outer.root != place.root and not is_exposed else place


def is_linked(catalog: Catalog, place: Place, project: Project) -> bool:
    return project.id in _linked_ids(catalog, place)


def unlinked_record(catalog: Catalog, place: Place) -> Record | None:
    """That of the project which the place has by itself. It may have been merged into another."""
    if place.is_nowhere:
        return None
    if place.repository and (record := _of_repository(catalog, place.repository)):
        return record
    return _of_folder(catalog, place.root) or _keyless(catalog, place)


def likely_projects(catalog: Catalog, place: Place) -> dict[Project, str]:
    """Those that a place without a project may belong to, each with why. The likeliest is first."""
    likely: dict[Project, str] = {}
    for record, reason in _guesses(catalog, place):
        if survivor := catalog.survivor(record.id):
            likely.setdefault(catalog.project(survivor), reason)
    is_closed = private_folder_around(catalog, place)
    return {
        each: why for each, why in likely.items() if not is_closed or is_private(catalog, each.id)
    }


def projects_below(catalog: Catalog, folder: str) -> list[Project]:
    seen_at = ((each, catalog.folders.get(each.id, "")) for each in catalog.projects())
    return [each for each, at in seen_at if at.startswith(f"{folder}/") and os.path.isdir(at)]


def remote_claimant(catalog: Catalog, remote: str) -> Record | None:
    """Under that very spelling, or else under another."""
    claimants = (catalog.claimant(f"remote:{each}") for each in spellings_of(remote))
    return next(filter(None, claimants), None)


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
    home = home_checkout(catalog, record)
    if home and home.remote and not remote_claimant(catalog, home.remote):
        return home if _may_follow(catalog, record, home) else None
    return None


def _may_follow(catalog: Catalog, record: Record, repository: Repository) -> bool:
    """Whether this checkout can take the project to a new remote, and so take it from no other."""
    remotes = set(filter(is_remote, record.keys_in_force))
    users = {stamp for stamp, key in catalog.checkouts.items() if key in remotes}
    return record.id not in catalog.adopted and users <= {repository.stamp}


def is_up_to_date(catalog: Catalog, place: Place, project: Project) -> bool:
    """False if registering the folder would teach the catalog something."""
    repository = place.repository
    if is_linked(catalog, place, project):
        return True
    if not os.path.isdir(catalog.folders.get(project.id, "")):
        return False
    if not repository:
        stamp = folder_stamp(place.folder)
        is_known = catalog.plain_folders.get(stamp) and catalog.claimant(path_key(place.folder))
        return bool(is_known or not stamp or not unlinked_record(catalog, place))
    known_by = catalog.checkouts.get(repository.stamp)
    if not known_by:
        return False
    if repository.remote:
        key = f"remote:{repository.remote}"
        return key == known_by or catalog.claimant(key) is not None
    return not known_by.startswith("path:") or not first_commit(repository)


def _first_allowed(catalog: Catalog, place: Place, ids: Iterator[str]) -> Project | None:
    for project_id in ids if catalog.records else ():
        if is_private(catalog, project_id) or not private_folder_around(catalog, place):
            return catalog.project(project_id)
    return None


def _enclosing_ids(catalog: Catalog, folder: str) -> Iterator[str]:
    """The nearest one's, unless that is a parent of repositories, or a project was lost between."""
    for parent in _folders_around(folder):
        if parent != folder and (record := _of_folder(catalog, parent)):
            if not _is_parent_of_repositories(catalog, parent):
                yield catalog.survivor(record.id) or record.id
            return
        if parent in catalog.folders.values():
            return


def _folders_around(folder: str) -> Iterator[str]:
    """Itself, and those above it whose project it may be a part of."""
    return takewhile(lambda each: not holds_anything(each), with_parents(folder))


def _is_parent_of_repositories(catalog: Catalog, folder: str) -> bool:
    ids = (each for each, at in catalog.folders.items() if at.rpartition("/")[0] == folder)
    return any(record.is_repository for record in filter(None, map(catalog.records.get, ids)))


def _of_folder(catalog: Catalog, folder: str) -> Record | None:
    """By its stamp, or else by its path, unless it was made in the place of the one we knew."""
    stamp = folder_stamp(folder)
    known = catalog.records.get(catalog.plain_folders.get(stamp, ""))
    if known and not known.is_repository and catalog.survivor(known.id):
        return known
    claimant = next(filter(None, map(catalog.claimant, unicode_forms(path_key(folder)))), None)
    is_new = claimant and stamp and not known and entry_stamp(folder) in catalog.plain_folders
    return None if is_new else claimant


def _guesses(catalog: Catalog, place: Place) -> Iterator[tuple[Record, str]]:
    from difflib import SequenceMatcher

    repository, records = place.repository, list(catalog.records.values())
    is_clone = repository and repository.has_origin
    for folder in [place.root] if is_clone else _folders_around(place.root):
        for record in records:
            if catalog.folders.get(record.id) == folder or path_key(folder) in record.keys:
                where = "this folder" if folder == place.root else "a folder around this one"
                yield record, f"was used in {where}"
    if repository:
        if earlier := catalog.claimant(catalog.checkouts.get(repository.stamp, "")):
            yield earlier, "was used in this checkout"
        if earlier := catalog.former_claimant(f"remote:{repository.remote}"):
            yield earlier, "once had this repository's remote"
        for remote in filter(None, map(remote_of, remotes_of(repository).values())):
            if claimant := remote_claimant(catalog, remote):
                yield claimant, "has one of this repository's remotes"
        for record in _with_same_history(catalog, repository):
            yield record, "began like this repository"
    name = name_from(os.path.basename(place.root))
    path = repository and repository.remote and repository.remote.partition("/")[2]
    for record in records:
        if any(key.partition("/")[2] == path for key in record.keys if is_remote(key)):
            yield record, "has this remote's path on another host"
        if not os.path.isdir(folder := catalog.folders.get(record.id, "")):
            former = name_from(os.path.basename(folder)) if folder else record.name
            is_alike = SequenceMatcher(None, former, name).ratio() >= _RENAME_LIKENESS
            if name == former or (folder and (is_alike or name.startswith(f"{former}-"))):
                yield record, "has a similar name and no folder on this machine"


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
        keys = [catalog.checkouts.get(repository.stamp, ""), *_remote_keys(catalog, repository)]
        keys = list(dict.fromkeys(filter(None, keys)))
        if not keys and any(key.startswith("commit:") for key in catalog.claimed_keys):
            keys = [own_key(place)]
        for inner_path in [*with_parents(place.inner_path), ""]:
            yield from (inner_key(key, inner_path) for key in keys)
    for start in dict.fromkeys([place.folder, place.root]):
        for folder in with_parents(start):
            yield from unicode_forms(path_key(folder, "tree"))


def _remote_keys(catalog: Catalog, repository: Repository) -> list[str]:
    """The spellings of its remote. Two that each have a project of their own stay apart."""
    keys = (
        [f"remote:{each}" for each in spellings_of(repository.remote)] if repository.remote else []
    )
    own = keys and catalog.owner(keys[0])
    return [key for key in keys if not own or (catalog.owner(key) or ("",))[0] == own[0]]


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
    if known and key == known_by:
        return known
    if known and (key in known.keys or _may_follow(catalog, known, repository)):
        home = home_checkout(catalog, known)
        if not home or home.stamp == repository.stamp:
            return known
    claimant = remote_claimant(catalog, repository.remote)
    if claimant and not has_moved_on(catalog, claimant):
        return claimant
    for record in _with_same_history(catalog, repository):
        if record.id in catalog.folders:
            home = home_checkout(catalog, record)
            is_alike = home.remote == repository.remote if home else not record.has_remote
            if is_alike and _may_follow(catalog, record, home or repository):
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
