"""Erases a project. Its tombstone stays in the catalog, so that no old copy brings it back."""

import os
import shutil
import time
from collections.abc import Set

from optmemd.core.keys import body_of, digest_of, why_without_text
from optmemd.core.text import harmless
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.traces import remove_traces
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import Catalog
from optmemd.projects.digests import (
    SHORT_BYTES,
    add_digests,
    digests_by_id,
    moved_from,
    read_digests,
)
from optmemd.projects.library import Project
from optmemd.projects.records import tombstone
from optmemd.projects.stores import is_private


def mark_removed(catalog: Catalog, project: Project, disk: Disk) -> None:
    """Also the projects that were merged into it. `tidy` then erases their stores."""
    ids = [each for each in catalog.records if catalog.survivor(each) == project.id]
    if catalog.records[project.id].is_private or is_private(project.store):
        catalog.removed_while_private += ids
    seen, left = set[bytes](), set[bytes]()
    for project_id in ids:
        left |= read_digests(catalog.root, project_id, "left")
        if os.path.isdir(store := catalog.project(project_id).store):
            with Memory(store, disk) as memory:
                memory.refresh(despite_damage=True)
                seen.update(digests_by_id(memory).values())
                left |= moved_from(memory)
    for project_id in ids:
        add_digests(catalog.root, project_id, "seen", seen | left, disk)
        add_digests(catalog.root, project_id, "left", left, disk)
        catalog.put(tombstone(project_id))


def spread_removals(catalog: Catalog, disk: Disk) -> None:
    """To the projects that another machine merged into one that was being removed."""
    for record in list(catalog.records.values()):
        if not record.is_removed and not catalog.survivor(record.id):
            add_digests(catalog.root, record.id, "seen", seen_by_remover(catalog, record.id), disk)
            catalog.put(tombstone(record.id))


def seen_by_remover(catalog: Catalog, project_id: str) -> set[bytes]:
    """Of itself, or of the removed project that it was merged into meanwhile."""
    removed_id = project_id
    while not catalog.records[removed_id].is_removed:
        removed_id = catalog.records[removed_id].merged_into
    seen = read_digests(catalog.root, removed_id, "seen")
    if removed_id != project_id:  # a note that left the removed project may have come here
        seen -= read_digests(catalog.root, removed_id, "left")
    return seen


def set_aside_unseen(memory: Memory, root: str, project_id: str, seen: Set[bytes]) -> None:
    """Under its lock, saves the notes that the remover knew nothing of, in a form for `import`."""
    lines, corrections = [], memory.corrections
    for note_id, record in memory.log.file.records(0, memory.log.count):
        body = body_of(record, note_id)
        is_standing = not corrections.is_corrected(note_id) and not why_without_text(body)
        if is_standing and digest_of(body)[:SHORT_BYTES] not in seen:
            lines.append(f"{harmless(body.decode())}\n".encode())
    if lines:
        memory.disk.make_folder(_set_aside_folder(root))
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{project_id}.txt"
        memory.disk.publish(f"{_set_aside_folder(root)}/{name}", lines)


def notices_of_set_aside(root: str) -> list[str]:
    """Until the user has dealt with each file."""
    folder = _set_aside_folder(root)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [
        "A project was removed on another machine, which had not seen some notes written here. "
        f"They were set aside in {folder}/{name}. Delete that file, or import it. Its "
        "notes then sync with the memory that takes them, unless that is a private project."
        for name in names
        if name.endswith(".txt")
    ]


def retire_store(store: str, disk: Disk) -> None:
    """Under its lock. A writer that is waiting for the lock then finds no memory."""
    folder, name = os.path.split(store)
    disk.rename(store, f"{folder}/.gone-{name}-{os.urandom(4).hex()}")
    disk.sync_folder(folder)


def erase_cache(store: str) -> None:
    remove_traces(store, [])
    shutil.rmtree(paths.store_cache(store), ignore_errors=True)


def _set_aside_folder(root: str) -> str:
    return f"{root}/set-aside"
