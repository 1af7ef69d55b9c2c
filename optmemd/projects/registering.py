"""Adds projects to the catalog, and keeps it up to date with where they are."""

import os

from optmemd.core.errors import MemoError
from optmemd.core.names import MAX_NAME_CHARS, SCOPES, is_project_name, name_from
from optmemd.core.text import quoted
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.projects import stores
from optmemd.projects.catalog import Catalog, editing
from optmemd.projects.library import Project
from optmemd.projects.places import Place, inner_key, linked_id, own_key, path_key, project_at
from optmemd.projects.records import Record, id_for
from optmemd.projects.repository import first_commit
from optmemd.store.store import Store

_MOST_CHECKOUTS = 2000
_TYPO_LIKENESS = 0.8


def register(root: str, place: Place, disk: Disk, is_private: bool = False) -> Project:
    """The folder's project, made if need be, and with whatever is new about its repository."""
    with editing(root, disk) as catalog:
        project = project_at(catalog, place)
        if not project:
            name = name_for(catalog, place)
            project = add_project(catalog, own_key(place), name, disk, is_private)
        create_store(project, disk)
        _learn(catalog, place, project)
    return project


def follow(root: str, place: Place, disk: Disk) -> None:
    """Like `register`, but makes no project and waits for no lock."""
    with editing(root, disk, waits=False) as catalog:
        if project := project_at(catalog, place):
            _learn(catalog, place, project)


def add_project(
    catalog: Catalog, key: str, name: str, disk: Disk, is_private: bool = False
) -> Project:
    project = add_record(catalog, key, name, is_private)
    create_store(project, disk)
    if catalog.records[project.id].is_private:
        disk.publish(paths.privacy_marker(project.store), [])
    return project


def add_record(catalog: Catalog, key: str, name: str, is_private: bool = False) -> Project:
    """Its id follows from its key, so that two machines which make it offline make the same."""
    generation = 0
    while known := catalog.records.get(project_id := id_for(key, generation)):
        if known.is_withheld:
            break
        generation += 1
    catalog.adopt(Record(project_id, name, keys={key: 0}, privacy_clock=1 if is_private else 0))
    return catalog.project(project_id)


def create_store(project: Project, disk: Disk) -> None:
    if not os.path.exists(f"{project.store}/LOG.txt"):
        store = Store(project.store, disk)
        try:
            store.create()
        finally:
            store.close()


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
    if place.folder in ("/", os.path.realpath(os.path.expanduser("~"))):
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
        private = _private_project_within(catalog, place)
        if is_known:
            project = catalog.named(name)
        else:
            key = f"name:{_checked_name(name)}"
            project = add_project(catalog, key, name.lower(), disk, is_private=bool(private))
        if private and not stores.is_private(project.store):
            raise MemoError(
                f"{private.name} is private, and its folder's notes would go to {project.name}, "
                "which is not. Make both the same first.",
                f"projects private {project.name}",
            )
        clock = 1 + max(at for each in catalog.records.values() for at in [0, *each.keys.values()])
        record = catalog.records[project.id]
        catalog.put(record._replace(keys={**record.keys, **dict.fromkeys(keys, clock)}))
        catalog.folders.setdefault(project.id, place.folder)
        return project, not is_known


def _private_project_within(catalog: Catalog, place: Place) -> Project | None:
    """One whose folder a link would take over."""
    inside = [
        project
        for project in catalog.projects()
        if f"{catalog.folders.get(project.id, '')}/".startswith(f"{place.folder}/")
    ]
    affected = filter(None, [project_at(catalog, place), *inside])
    return next((project for project in affected if stores.is_private(project.store)), None)


def _keys_to_link(catalog: Catalog, place: Place) -> list[str]:
    """Within a repository they name no path on this machine, so they hold in every clone."""
    if not (repository := place.repository):
        return [path_key(place.folder, "tree")]
    key = own_key(place)
    if key.startswith("path:"):
        return [path_key(place.folder, "tree")]
    keys = list(dict.fromkeys([catalog.checkouts.setdefault(repository.stamp, key), key]))
    return [inner_key(each, place.inner_path) for each in keys] if place.inner_path else keys


def _learn(catalog: Catalog, place: Place, project: Project) -> None:
    repository = place.repository
    if linked_id(catalog, place):
        return
    if not os.path.isdir(catalog.folders.get(project.id, "")):
        catalog.folders[project.id] = place.root
    if not repository:
        return
    record, key = catalog.records[project.id], own_key(place)
    owner = catalog.owner(key)
    if owner and owner[0] != project.id and all(each.startswith("path:") for each in record.keys):
        return  # its path is all that leads to it
    keys = dict(record.keys) if owner else {**record.keys, key: 0}
    commit = record.first_commit or first_commit(repository) or ""
    catalog.put(record._replace(keys=keys, first_commit=commit))
    owned = [each for each in (key, *keys) if (catalog.owner(each) or ("",))[0] == project.id]
    if owned:
        catalog.checkouts[repository.stamp] = owned[0]
        catalog.checkouts = dict(list(catalog.checkouts.items())[-_MOST_CHECKOUTS:])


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
