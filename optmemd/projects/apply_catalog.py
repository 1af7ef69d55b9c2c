"""Makes the stores match the catalog. Every step can be repeated, so any writer can finish."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from optmemd.core.keys import why_without_text
from optmemd.core.names import TEAM_ID
from optmemd.core.progress import unwatched
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.lock import at_work
from optmemd.machine.traces import remove_traces
from optmemd.machine.usage import Usage
from optmemd.memory.archive.export import archive_of
from optmemd.memory.archive.load import add_archive
from optmemd.memory.details import with_details
from optmemd.memory.memory import Memory
from optmemd.memory.triggers.bindings import unlist_commands
from optmemd.projects import removal
from optmemd.projects.catalog import Catalog, editing, lock_path, save
from optmemd.projects.digests import add_digests, moved_from, withdrawn_in
from optmemd.projects.library import Project
from optmemd.projects.merge import carry_over
from optmemd.projects.privacy import is_private, keep_places, spread_privacy
from optmemd.projects.register import create_store, make_store
from optmemd.projects.stores import open_memory

# A retired store, or what `Disk.publish` leaves of one of our files.
_LEFTOVER = re.compile(r"\.gone-[0-9a-f]{16}(-team)?-[0-9a-f]{8}|\..+\.[0-9a-f]{8}\.tmp")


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
            has_store = not names.isdisjoint([record.id, record.id + TEAM_ID])
            if has_store or os.path.exists(paths.store_cache(store)):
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
            project, heir = catalog.project(project_id), catalog.survivor(project_id)
            Usage(catalog.root).forget(project_id, heir)
            if os.path.isdir(project.team.store):
                drop_team(catalog.root, project.team, catalog.project(heir) if heir else None, disk)
            if os.path.isdir(project.store):
                _dissolve(catalog, project_id, disk)
            _forget(catalog.root, project, disk)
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
        _retire(store, disk)


def drop_team(root: str, team: Project, heir: Project | None, disk: Disk) -> int:
    """Deletes a team's memory, within `reorganising`.

    The user's amendments that nobody else has go to `heir`. Gives how many those were.
    """
    with Memory(team.store, disk, root) as memory, memory.store.locked(), memory.store.at_work():
        memory.refresh(despite_damage=True)
        unsent = [
            note_id
            for note_id, body, details in with_details(memory, 0, memory.log.count)
            if not (details.get("author") or memory.corrections.is_corrected(note_id))
            if heir and not why_without_text(body)
        ]
        if heir and unsent:
            with open_memory(root, heir, disk) as own:
                add_archive(own, archive_of(memory, unsent), unwatched)
        _forget(root, team, disk)  # after a crash, nothing would tell that its cache is left
        Usage(root).forget(team.id)
        _retire(team.store, disk)
    _forget(root, team, disk)  # an indexer may have been at work
    return len(unsent)


def _retire(store: str, disk: Disk) -> None:
    """Under its lock, so that a writer which is waiting for that finds no memory."""
    folder, name = os.path.split(store)
    disk.rename(store, f"{folder}/.gone-{name}-{os.urandom(4).hex()}")
    disk.sync_folder(folder)


def _forget(root: str, project: Project, disk: Disk) -> None:
    remove_traces(project.store, [])
    shutil.rmtree(paths.store_cache(project.store), ignore_errors=True)
    unlist_commands(root, project.id, disk)
