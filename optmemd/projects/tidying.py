"""Makes the stores match the catalog. Every step can be repeated, so any writer can finish."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.lock import at_work
from optmemd.memory.memory import Memory
from optmemd.projects import removal
from optmemd.projects.catalog import Catalog, editing, lock_path, save
from optmemd.projects.merging import carry_over
from optmemd.projects.registering import create_store
from optmemd.projects.stores import is_private


@contextmanager
def reorganising(root: str, disk: Disk, waits: bool = True) -> Iterator[Catalog]:
    """Edits the catalog, then removes, merges and hides stores as it says."""
    with editing(root, disk, waits) as catalog, at_work(lock_path(root)):
        yield catalog
        if not is_tidy(catalog):
            disk.publish(paths.untidy_marker(root), [])
            save(catalog, disk)
            _tidy(catalog, disk)
        disk.remove(paths.untidy_marker(root))


def tidy(root: str, disk: Disk, waits: bool = True) -> None:
    with reorganising(root, disk, waits):
        pass


def is_tidy(catalog: Catalog) -> bool:
    names = set(os.listdir(paths.projects(catalog.root)))
    if any(map(_is_leftover, names)):
        return False
    for record in catalog.records.values():
        store = catalog.project(record.id).store
        if catalog.survivor(record.id) != record.id:
            if record.id in names or os.path.exists(paths.store_cache(store)):
                return False
        elif record.name and (
            record.id not in names or record.is_private and not is_private(store)
        ):
            return False
    return True


def _tidy(catalog: Catalog, disk: Disk) -> None:
    for project in catalog.projects():
        create_store(project, disk)
        if catalog.records[project.id].is_private and not is_private(project.store):
            disk.publish(paths.privacy_marker(project.store), [])
    for project_id in catalog.records:
        if catalog.survivor(project_id) != project_id:
            store = catalog.project(project_id).store
            if os.path.isdir(store):
                _dissolve(catalog, project_id, disk)
            removal.erase_cache(store)
    folder = paths.projects(catalog.root)
    for name in filter(_is_leftover, os.listdir(folder)):
        if os.path.isdir(f"{folder}/{name}"):
            shutil.rmtree(f"{folder}/{name}")
        else:
            disk.remove(f"{folder}/{name}")
    disk.sync_folder(folder)


def _dissolve(catalog: Catalog, project_id: str, disk: Disk) -> None:
    """The store goes only once its notes are safe elsewhere, or known to be unwanted."""
    root, store = catalog.root, catalog.project(project_id).store
    with Memory(store, disk) as memory, memory.store.locked(), memory.store.at_work():
        survivor_id = catalog.survivor(project_id)
        memory.refresh(despite_damage=not survivor_id)
        if survivor_id:
            survivor = catalog.project(survivor_id)
            create_store(survivor, disk)
            if is_private(store):
                disk.publish(paths.privacy_marker(survivor.store), [])
            with Memory(survivor.store, disk, root) as target:
                carry_over(catalog, project_id, memory, survivor_id, target)
        else:
            seen = removal.seen_by_remover(catalog, project_id)
            removal.set_aside_unseen(memory, root, project_id, seen)
        removal.retire_store(store, disk)


def _is_leftover(name: str) -> bool:
    return name.startswith(".gone-") or name.endswith(".tmp")
