"""Private places, and what may leave the machine.

A place is a folder with all below it, or a repository by any of its keys. The catalog keeps each
private one as a hash, which outlives the project and names nothing. A project is private if it is
at such a place, or has taken in one that is; and the places of a private project are private.
"""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy

from optmemd.core.errors import UnknownPlace
from optmemd.core.names import TEAM_ID, name_from
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.projects.catalog import Catalog, read_catalog
from optmemd.projects.library import Project
from optmemd.projects.places import (
    Place,
    inner_key,
    inode_key,
    is_home_or_top,
    own_key,
    portable,
    repositories_in,
    unicode_forms,
    with_parents,
)
from optmemd.projects.records import Record, hash_of_place
from optmemd.projects.repository import (
    Repository,
    first_commit,
    is_shallow,
    remote_of,
    remotes_of,
    repository_around,
    spellings_of,
)


def may_leave(store: str, root: str | None) -> bool:
    """Whether a memory's text may go to a sync folder or a model. `root` is None for the global."""
    if not root:
        return not os.path.lexists(paths.privacy_marker(store))
    return is_shared(read_catalog(root), os.path.basename(store).removesuffix(TEAM_ID))


def is_shared(catalog: Catalog, project_id: str) -> bool:
    """`may_leave`, for a project's notes wherever a merge has taken them."""
    survivor = catalog.survivor(project_id)
    return bool(survivor and catalog.records[survivor].name and not is_private(catalog, survivor))


def is_private(catalog: Catalog, project_id: str) -> bool:
    is_due = not catalog.is_spread and _is_caught(catalog, project_id)
    return is_due or _is_flagged(catalog, project_id) or _was_opened_elsewhere(catalog, project_id)


def private_folder_around(catalog: Catalog, place: Place) -> str | None:
    """The folder, at or above the place, that makes it private."""
    if not (verdicts := _verdicts(catalog)):
        return None
    for start in dict.fromkeys([place.folder, place.root]):
        repository = place.repository if start == place.folder else _repository_at(start)
        for folder in with_parents(start):
            if repository and len(folder) < len(repository.checkout):
                repository = _repository_at(folder)
            verdict = _verdict_on(catalog, verdicts, folder, repository)
            if verdict:
                return folder
            if verdict is False:
                break
    return None


def has_private_places(catalog: Catalog) -> bool:
    return any(_verdicts(catalog).values())


def may_name_a_private_place(catalog: Catalog, name: str) -> bool:
    """For a source that knows its project only by a name."""
    return bool(_verdicts(catalog).get(hash_of_place(f"called:{name_from(name)}")))


def closed_places(catalog: Catalog) -> dict[str, int]:
    """The clocks that make a store as private as this one, for an export."""
    closed = (place for place, is_closed in catalog.private_places.items() if is_closed)
    return {place: catalog.place_clocks.get(place, 0) | 1 for place in closed}


# Within `editing`.


def make_private(catalog: Catalog, project_id: str) -> None:
    """Other machines follow. `tidy` then marks its store."""
    if not (record := catalog.records[project_id]).is_private:
        catalog.put(record._replace(privacy_clock=record.privacy_clock + 1))


def make_open(catalog: Catalog, project_id: str, disk: Disk) -> None:
    """On this machine alone. A place that another private project has too stays private."""
    before = dict(catalog.private_places)
    for record in catalog.parts_of(project_id):
        if record.is_private:
            catalog.put(record._replace(privacy_clock=record.privacy_clock + 1))
        for key in _keys_of(catalog, record):
            _set_verdict(catalog, key, False)
    judge_repositories_within(catalog, project_id, is_closed=False)
    disk.remove(paths.privacy_marker(catalog.project(project_id).store))
    keep_places(catalog)
    # It becomes an exception only where it needs one, or that would outdo a later private place.
    verdicts = catalog.private_places
    catalog.private_places = {
        place: is_closed
        for place, is_closed in verdicts.items()
        if is_closed or before.get(place) is False
    }
    if _lies_at_a_private_place(catalog, project_id):
        catalog.private_places = verdicts


def projects_at(catalog: Catalog, project_id: str) -> list[Project]:
    """Those that lie at this project's places, even if they were opened."""
    only_its_places = copy(catalog)
    keys = (key for part in catalog.parts_of(project_id) for key in _keys_of(catalog, part))
    only_its_places.private_places = dict.fromkeys(map(hash_of_place, keys), True)
    only_its_places.verdicts = {}
    return [
        each for each in catalog.projects() if _lies_at_a_private_place(only_its_places, each.id)
    ]


def judge_repositories_within(catalog: Catalog, project_id: str, is_closed: bool) -> None:
    """Those in a project's plain folder go with it, even before they have projects of their own."""
    folder = catalog.folders.get(project_id, "")
    if os.path.isdir(folder) and not _repository_at(folder):
        for place in repositories_in(folder):
            if place.repository and not catalog.claimant(key := own_key(place)):
                _set_verdict(catalog, key, is_closed)
                if commit := first_commit(place.repository):
                    _set_verdict(catalog, f"commit:{commit}", is_closed)


def keep_places(catalog: Catalog) -> None:
    """Records the places of the private projects, so that they outlast those."""
    for record in catalog.records.values():
        if _is_flagged(catalog, record.id):
            for key in _keys_of(catalog, record):
                _set_verdict(catalog, key, True, is_news=record.is_private)


def adopt_places(catalog: Catalog, clocks: Mapping[str, int]) -> None:
    """From another machine or an export. That can close a place here, and never open one."""
    for place, clock in clocks.items():
        if clock > catalog.place_clocks.get(place, 0):
            catalog.place_clocks[place] = clock
            if clock % 2:
                catalog.private_places[place] = True


def spread_privacy(catalog: Catalog) -> None:
    """Makes private whatever lies at a private place, or is one project with something private."""
    catalog.is_spread = True
    while True:
        keep_places(catalog)
        caught = [each.id for each in catalog.projects() if _is_caught(catalog, each.id)]
        for project_id in caught:
            make_private(catalog, project_id)
        if not caught:
            break
    # A merge into a private project does not travel, so other machines must hear of each part.
    for record in list(catalog.records.values()):
        if (survivor := catalog.survivor(record.id)) and catalog.records[survivor].is_private:
            make_private(catalog, record.id)


def _was_opened_elsewhere(catalog: Catalog, project_id: str) -> bool:
    """That neither holds here, where its place is private, nor is undone from here."""
    was_private = catalog.records[project_id].privacy_clock > 0
    return was_private and _lies_at_a_private_place(catalog, project_id)


def _is_caught(catalog: Catalog, project_id: str) -> bool:
    """Whether an open project must become private."""
    if _is_flagged(catalog, project_id) or _was_opened_elsewhere(catalog, project_id):
        return False
    if any(_is_flagged(catalog, part.id) for part in catalog.parts_of(project_id)):
        return True
    for record in catalog.records.values():
        if record.merged_into and record.is_private:
            targets = catalog.merge_targets(record.id)
            if project_id in map(catalog.survivor, targets):
                return True
    return _lies_at_a_private_place(catalog, project_id)


def _lies_at_a_private_place(catalog: Catalog, project_id: str) -> bool:
    verdicts = _verdicts(catalog)
    for part in catalog.parts_of(project_id) if verdicts else ():
        folder = catalog.folders.get(part.id, "")
        is_here = os.path.isdir(folder)
        if any(_first_verdict(verdicts, keys) for keys in _chains(part, with_history=not is_here)):
            return True
        if is_here and private_folder_around(catalog, Place(folder, _repository_at(folder), False)):
            return True
    return False


def _chains(record: Record, with_history: bool) -> Iterator[list[str]]:
    """For each key that leads to it, the places around that, the nearest first."""
    history = [f"commit:{record.first_commit}"] if with_history else []
    for key in record.keys_in_force:
        kind, _, path = key.partition(":")
        if kind in ("path", "tree"):
            yield [f"tree:{each}" for each in with_parents(path)]
        elif kind == "remote":
            top, _, inner_path = key.partition("//")
            yield [inner_key(top, each) for each in [*with_parents(inner_path), ""]] + history
        elif kind == "commit" and with_history:
            yield [key, *history]


def _keys_of(catalog: Catalog, record: Record) -> Iterator[str]:
    """The places that a project is at."""
    names = [record.name]
    for key in record.keys_in_force:
        kind, _, path = key.partition(":")
        names.append(os.path.basename(path))
        if kind != "name":
            yield f"tree:{path}" if kind == "path" else key
        if kind == "remote":
            yield _whatever_the_host(key)
    if record.first_commit:
        yield f"commit:{record.first_commit}"
    if folder := catalog.folders.get(record.id):
        names.append(os.path.basename(folder))
        yield from _keys_of_folder(folder)
    yield from (f"called:{name_from(name)}" for name in names if name)


def _keys_of_folder(folder: str) -> list[str]:
    return list(filter(None, [*unicode_forms(f"tree:{portable(folder)}"), inode_key(folder)]))


def _verdict_on(
    catalog: Catalog, verdicts: Mapping[str, bool], folder: str, repository: Repository | None
) -> bool | None:
    """On this very folder. False only if it was opened, which overrules the places around it."""
    of_folder = [verdicts.get(hash_of_place(key)) for key in _keys_of_folder(folder)]
    by_path = max((each for each in of_folder if each is not None), default=None)
    if by_path or not repository:
        return by_path
    known = catalog.claimant(catalog.checkouts.get(repository.stamp, ""))
    commit = (known and known.first_commit) or first_commit(repository)  # which runs git
    keys = [f"remote:{repository.remote}"] if repository.remote else []
    inner_path = folder.removeprefix(repository.checkout)[1:]
    # At its top the first commit covers other spellings, but a subfolder is known by one of them.
    lacks_history = not commit or is_shallow(repository)
    if repository.remote and (inner_path or lacks_history):
        keys = [f"remote:{each}" for each in spellings_of(repository.remote)]
    if lacks_history:  # an alias may hide its host
        keys += [_whatever_the_host(key) for key in keys]
    if by_path is None:  # a fork has the same history or names its source, and can be opened alone
        others = _keys_of_other_remotes(repository, lacks_history)
        keys += [key for key in others if verdicts.get(hash_of_place(inner_key(key, inner_path)))]
        keys.append(f"commit:{commit}")
    return _first_verdict(verdicts, [inner_key(key, inner_path) for key in keys]) or by_path


def _keys_of_other_remotes(repository: Repository, lacks_history: bool) -> list[str]:
    urls = remotes_of(repository).values()
    remotes = set(map(remote_of, urls)) - {repository.remote}
    keys = [f"remote:{each}" for remote in remotes if remote for each in spellings_of(remote)]
    if not lacks_history:
        return keys
    keys += [_whatever_the_host(key) for key in keys]
    for url in urls:  # one on this machine has the history that the checkout lacks
        path = os.path.join(repository.root, url.removeprefix("file://"))
        if os.path.isdir(path) and (source := _repository_at(os.path.realpath(path))):
            keys.append(f"commit:{first_commit(source)}")
    return keys


def _whatever_the_host(remote_key: str) -> str:
    return f"hosted:{remote_key.partition('/')[2]}"


def _first_verdict(verdicts: Mapping[str, bool], keys: list[str]) -> bool | None:
    return next((verdicts[place] for place in map(hash_of_place, keys) if place in verdicts), None)


def _repository_at(folder: str) -> Repository | None:
    with suppress(UnknownPlace):
        repository = repository_around(folder)
        return repository if repository and not is_home_or_top(repository.root) else None
    return None


def _verdicts(catalog: Catalog) -> Mapping[str, bool]:
    """With the places that `keep_places` has yet to record."""
    if catalog.verdicts is None:
        private = (each for each in catalog.records.values() if each.is_private)
        keys = (key for record in private for key in _keys_of(catalog, record))
        catalog.verdicts = dict.fromkeys(map(hash_of_place, keys), True)
    return ChainMap(catalog.verdicts, catalog.private_places)


def _set_verdict(catalog: Catalog, key: str, is_closed: bool, is_news: bool = True) -> None:
    place, is_news = hash_of_place(key), is_news and not key.startswith("inode:")
    if catalog.private_places.get(place) != is_closed:
        catalog.private_places[place] = is_closed
        if is_news and catalog.place_clocks.get(place, 0) % 2 != is_closed:
            catalog.place_clocks[place] = catalog.place_clocks.get(place, 0) + 1


def _is_flagged(catalog: Catalog, project_id: str) -> bool:
    """By its record, which other machines share, or by its marker on this machine alone."""
    marker = paths.privacy_marker(catalog.project(project_id).store)
    return catalog.records[project_id].is_private or os.path.lexists(marker)
