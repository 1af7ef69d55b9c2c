"""Makes the stores match the catalog. Every step can be repeated, so any writer can finish."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.lock import at_work
from optmemd.machine.traces import remove_traces
from optmemd.memory.memory import Memory
from optmemd.memory.triggers.bindings import unlist_commands
from optmemd.projects import removal
from optmemd.projects.catalog import Catalog, editing, lock_path, save
from optmemd.projects.digests import add_digests, moved_from, withdrawn_in
from optmemd.projects.merge import carry_over
from optmemd.projects.privacy import is_private, keep_places, spread_privacy
from optmemd.projects.register import create_store, make_store

# A retired store, or what `Disk.publish` leaves of one of our files.
_LEFTOVER = re.compile(r"\.gone-[0-9a-f]{16}-[0-9a-f]{8}|\..+\.[0-9a-f]{8}\.tmp")


@contextmanager
def reorganising(root: str, disk: Disk, waits: bool = True) -> Iterator[Catalog]:
    """Edits the catalog, then removes, merges and hides stores as it says."""
    with editing(root, disk, waits) as catalog, at_work(lock_path(root)):
        keep_places(catalog)
        yield catalog
        spread_privacy(catalog)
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
    if any(map(_LEFTOVER.fullmatch, names)):
        return False
    for record in catalog.records.values():
        store = catalog.project(record.id).store
        if catalog.survivor(record.id) != record.id:
            if record.id in names or os.path.exists(paths.store_cache(store)):
                return False
        elif record.name:
            needs_marker = record.privacy_clock and is_private(catalog, record.id)
            lacks_marker = needs_marker and not os.path.lexists(paths.privacy_marker(store))
            if record.id not in names or lacks_marker:
                return False
    return True


def _tidy(catalog: Catalog, disk: Disk) -> None:
    for project in catalog.projects():
        make_store(catalog, project, disk)
    for project_id in catalog.records:
        if catalog.survivor(project_id) != project_id:
            store = catalog.project(project_id).store
            if os.path.isdir(store):
                _dissolve(catalog, project_id, disk)
            remove_traces(store, [])
            shutil.rmtree(paths.store_cache(store), ignore_errors=True)
            unlist_commands(catalog.root, project_id, disk)
    folder = paths.projects(catalog.root)
    for name in filter(_LEFTOVER.fullmatch, os.listdir(folder)):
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
            with Memory(survivor.store, disk, root) as target:
                carry_over(catalog, project_id, memory, survivor_id, target)
        else:
            seen = removal.seen_by_remover(catalog, project_id)
            removal.set_aside_unseen(memory, root, seen)
            # A note that one machine moved out, another may have corrected here.
            add_digests(root, project_id, "left", moved_from(memory), disk)
            add_digests(root, project_id, "withdrawn", withdrawn_in(memory), disk)
            removal.remove_damaged_catalogs(root, disk)
        # Under its lock, so that a writer which is waiting for that finds no memory.
        disk.rename(store, f"{paths.projects(root)}/.gone-{project_id}-{os.urandom(4).hex()}")
        disk.sync_folder(paths.projects(root))
