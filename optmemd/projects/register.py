"""Adds projects to the catalog, and keeps it up to date with where they are."""

import os
from contextlib import closing

from optmemd.core.errors import MemoError
from optmemd.core.names import MAX_NAME_CHARS, SCOPES, is_project_name, name_from
from optmemd.core.text import quoted
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.projects import privacy, resolution
from optmemd.projects.catalog import Catalog, editing
from optmemd.projects.library import Project
from optmemd.projects.places import (
    Place,
    entry_stamp,
    folder_stamp,
    inner_key,
    is_home_or_top,
    own_key,
    path_key,
)
from optmemd.projects.records import Record, id_for, is_remote
from optmemd.projects.repository import first_commit
from optmemd.store.store import Store

_MOST_CHECKOUTS = 2000
_TYPO_LIKENESS = 0.8


def register(root: str, place: Place, disk: Disk, is_private: bool = False) -> Project:
    """The folder's own project, made if need be, and with whatever is new about its repository."""
    with editing(root, disk) as catalog:
        privacy.keep_places(catalog)
        project = resolution.own_project_at(catalog, place) or record_at(catalog, place, is_private)
        make_store(catalog, project, disk)
        _learn(catalog, place, project)
        privacy.keep_places(catalog)
    return project


def follow(root: str, place: Place, disk: Disk) -> None:
    """Like `register`, but makes no project and waits for no lock."""
    with editing(root, disk, waits=False) as catalog:
        if project := resolution.own_project_at(catalog, place):
            _learn(catalog, place, project)


def record_at(catalog: Catalog, place: Place, is_private: bool = False) -> Project:
    """Adds the record of a place that has no project."""
    private_folder = privacy.private_folder_around(catalog, place)
    repository, key = place.repository, own_key(place)
    claimant = catalog.claimant(key)
    if claimant and (home := resolution.has_moved_on(catalog, claimant)):
        _learn(catalog, Place(home.checkout, home, False), catalog.project(claimant.id))
    is_within = repository and (private_folder or "").startswith(f"{repository.checkout}/")
    if private_folder and (is_within or resolution.unlinked_record(catalog, place)):
        # The repository or folder as such is open, so this project is bound to the folder alone.
        folder = private_folder if is_within else place.checkout
        key, name = path_key(folder, "tree"), name_for(catalog, Place(folder, None, False))
        project = add_record(catalog, key, name, is_private=True)
        _bind(catalog, project, [key], folder)
        return project
    if claimant and key.startswith("path:"):  # on another machine, that may still be the former's
        key = f"folder:{folder_stamp(place.root)}"
    if claimant and key.startswith("commit:"):  # it has a remote by now; else the two would merge
        claimant = catalog.records[claimant.id]
        given_up = {**claimant.given_up, key: claimant.given_up.get(key, 0) | 1}
        catalog.put(claimant._replace(given_up=given_up))
    return add_record(catalog, key, name_for(catalog, place), is_private or bool(private_folder))


def add_project(
    catalog: Catalog, key: str, name: str, disk: Disk, is_private: bool = False
) -> Project:
    project = add_record(catalog, key, name, is_private)
    make_store(catalog, project, disk)
    return project


def add_record(catalog: Catalog, key: str, name: str, is_private: bool = False) -> Project:
    """Its id follows from its key, so that two machines which make it offline make the same."""
    generation = 0
    while known := catalog.records.get(project_id := id_for(key, generation)):
        if known.is_withheld:
            break
        generation += 1
    catalog.adopt(Record(project_id, name, keys={key: 0}))
    if is_private:
        privacy.make_private(catalog, project_id)
    return catalog.project(project_id)


def make_store(catalog: Catalog, project: Project, disk: Disk) -> None:
    """Creates it if need be, and marks it if the project is private."""
    create_store(project, disk)
    marker = paths.privacy_marker(project.store)
    if not os.path.lexists(marker) and privacy.is_private(catalog, project.id):
        disk.publish(marker, [])


def create_store(project: Project, disk: Disk) -> None:
    if not os.path.exists(f"{project.store}/LOG.txt"):
        with closing(Store(project.store, disk)) as store:
            store.create()


def rename(root: str, old: str, new: str, disk: Disk) -> Project:
    new = _checked_name(new)
    with editing(root, disk) as catalog:
        record = catalog.records[catalog.named(old).id]
        if catalog.free_name(new, record.id) != new:
            raise MemoError(
                f"{new} is, or was, the name of {catalog.named(new).name}, and ids that have it "
                "must keep their meaning. Choose another, or merge the two.",
                "projects merge --help",
            )
        former = tuple(sorted({record.name, *record.former_names} - {new}))
        catalog.put(
            record._replace(name=new, name_clock=record.name_clock + 1, former_names=former)
        )
        return catalog.project(record.id)


def link(root: str, name: str, place: Place, disk: Disk, is_new: bool) -> tuple[Project, bool]:
    """Binds a folder, and all below it, to a project. Gives that, and whether it was made."""
    if is_home_or_top(place.folder):
        raise MemoError("The home folder and / belong to no project. Link a folder below them.")
    with editing(root, disk) as catalog:
        keys = _keys_to_link(catalog, place)
        is_known = name.lower() in catalog.names
        if is_known and is_new:
            raise MemoError(f"There is a project {quoted(name)} already. Leave out --new.")
        if not is_known and not is_new and (near := catalog.names_near(name, _TYPO_LIKENESS)):
            raise MemoError(
                f"There is no project {quoted(name)}. Did you mean {' or '.join(near)}? To start "
                "one of that name, add --new."
            )
        privacy.keep_places(catalog)
        is_private = bool(privacy.private_folder_around(catalog, place))
        if is_known:
            project = catalog.named(name)
        else:
            key = f"name:{_checked_name(name)}"
            project = add_project(catalog, key, name.lower(), disk, is_private)
        if is_private and not privacy.is_private(catalog, project.id):
            raise MemoError(
                f"This folder is private, and its notes would go to {project.name}, which is not. "
                "Make both the same first.",
                f"projects private {project.name}",
            )
        _bind(catalog, project, keys, place.folder)
        return project, not is_known


def _bind(catalog: Catalog, project: Project, keys: list[str], folder: str) -> None:
    clock = 1 + max(at for each in catalog.records.values() for at in [0, *each.keys.values()])
    record = catalog.records[project.id]
    if not os.path.isdir(catalog.folders.get(project.id, "")):
        catalog.folders[project.id] = folder
    catalog.put(record._replace(keys={**record.keys, **dict.fromkeys(keys, clock)}))


def _keys_to_link(catalog: Catalog, place: Place) -> list[str]:
    """Within a repository they name no path on this machine, so they hold in every clone."""
    if not (repository := place.repository):
        return [path_key(place.folder, "tree")]
    key = own_key(place)
    if key.startswith("path:"):
        return [path_key(place.folder, "tree")]
    known_by = catalog.checkouts.setdefault(repository.stamp, key)
    if list(catalog.checkouts.values()).count(known_by) > 1:  # a former key stays with the others
        known_by = catalog.checkouts[repository.stamp] = key
    keys = list(dict.fromkeys([known_by, key]))
    return [inner_key(each, place.inner_path) for each in keys]


def _learn(catalog: Catalog, place: Place, project: Project) -> None:
    if resolution.is_linked(catalog, place, project):
        return
    repository = place.repository
    record = resolution.unlinked_record(catalog, place) or catalog.records[project.id]
    has_home = resolution.home_checkout(catalog, record) if repository else None
    for project_id in (project.id, record.id):
        if not os.path.isdir(catalog.folders.get(project_id, "")):
            catalog.folders[project_id] = place.root
    is_plain = any(key.startswith(("path:", "folder:")) for key in record.keys)
    if is_plain and not record.is_repository:
        record = _learn_folder(catalog, place, record)
    if not repository:
        return
    if not has_home and record.first_commit:
        catalog.folders[record.id] = place.root
    key = own_key(place)
    claimant = catalog.claimant(key)
    is_anothers = claimant and catalog.survivor(claimant.id) != catalog.survivor(record.id)
    if is_anothers and all(each.startswith("path:") for each in record.keys):
        return  # its path is all that leads to it
    has_changed = key != catalog.checkouts.get(repository.stamp)
    if not claimant and has_changed:
        is_respelt = repository.remote and resolution.remote_claimant(catalog, repository.remote)
        gives_up_others = not is_respelt and record.id not in catalog.adopted
        record = _with_key(record, key, gives_up_others)
    catalog.put(record._replace(first_commit=record.first_commit or first_commit(repository) or ""))
    if not is_anothers or repository.stamp not in catalog.checkouts:
        catalog.checkouts[repository.stamp] = next(iter(record.keys)) if is_anothers else key
        catalog.checkouts = dict(list(catalog.checkouts.items())[-_MOST_CHECKOUTS:])


def _learn_folder(catalog: Catalog, place: Place, record: Record) -> Record:
    """Remembers a folder that is known by its path, to follow it and to tell it from another."""
    if not (stamp := folder_stamp(place.root)):
        return record
    if catalog.plain_folders.get(stamp) == record.id:  # another may lie where it was
        catalog.folders[record.id] = place.root
    stamps = dict.fromkeys(filter(None, [stamp, entry_stamp(place.root)]), record.id)
    catalog.plain_folders = dict([*(catalog.plain_folders | stamps).items()][-_MOST_CHECKOUTS:])
    if not catalog.claimant(key := path_key(place.root)):
        catalog.put(record := record._replace(keys={**record.keys, key: record.keys.get(key, 0)}))
    return record


def _with_key(record: Record, key: str, gives_up_others: bool) -> Record:
    """The record with one more key. A new remote takes the place of the earlier ones."""
    given_up = dict(record.given_up)
    remotes = [each for each, clock in record.keys.items() if is_remote(each) and not clock]
    for each in remotes if is_remote(key) else ():
        is_former = each != key and (gives_up_others or record.has_given_up(each))
        if record.has_given_up(each) != is_former:
            given_up[each] = given_up.get(each, 0) + 1
    return record._replace(keys={key: 0, **record.keys}, given_up=given_up)


def name_for(catalog: Catalog, place: Place) -> str:
    """The folder's. If that is taken, its owner's or its parent folder's goes in front."""
    parent, folder = os.path.split(place.root.removesuffix(".git"))
    name = name_from(folder)
    if name not in catalog.names:
        return name
    if place.repository and place.repository.remote:
        parent = os.path.dirname(place.repository.remote)
    return catalog.free_name(name_from(f"{os.path.basename(parent)}-{name}"))


def _checked_name(name: str) -> str:
    if not is_project_name(name.lower()):
        raise MemoError(
            f"{quoted(name)} cannot be a project's name. Use up to {MAX_NAME_CHARS} letters, "
            "digits, dots, dashes and underscores, starting with a letter or a digit. "
            f"These are reserved: {', '.join(SCOPES)}."
        )
    return name.lower()
