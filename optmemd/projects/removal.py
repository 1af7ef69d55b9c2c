"""Erases a project. Its tombstone stays in the catalog, so that no old copy brings it back."""

import os
import re
from collections.abc import Mapping, Set

from optmemd.core.keys import (
    SHORT_BYTES,
    short_digest,
    short_digests,
    text_digest,
    why_without_text,
)
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.memory.memory import Memory
from optmemd.projects import set_aside
from optmemd.projects.catalog import Catalog, read_catalog
from optmemd.projects.digests import add_digests, moved_from, read_digests
from optmemd.projects.erasure import redacted_bodies
from optmemd.projects.library import Project
from optmemd.projects.moves import find_notes
from optmemd.projects.privacy import is_private
from optmemd.projects.records import tombstone
from optmemd.store.erased import Erased, add_erased, read_erased


def mark_removed(catalog: Catalog, project: Project, disk: Disk) -> None:
    """Also the projects that were merged into it. `tidy` then erases their stores."""
    ids = [part.id for part in catalog.parts_of(project.id)]
    if is_private(catalog, project.id):
        catalog.removed_while_private += ids
    seen, days, left = set[bytes](), set[bytes](), set[bytes]()
    for project_id in ids:
        left |= read_digests(catalog.root, project_id, "left")
        if os.path.isdir(store := catalog.project(project_id).store):
            with Memory(store, disk) as memory:
                memory.refresh(despite_damage=True)
                for _, body in memory.log.bodies():
                    seen |= {short_digest(body), text_digest(body.text)[:SHORT_BYTES]}
                days.update(body.date.replace(b"-", b"") for body in redacted_bodies(memory))
                left |= moved_from(memory)
    for project_id in ids:
        add_digests(catalog.root, project_id, "seen", seen | left, disk)
        add_digests(catalog.root, project_id, "days", days, disk)
        add_digests(catalog.root, project_id, "left", left, disk)
        catalog.put(tombstone(project_id))
    erase_earlier_copies(catalog, disk)


def erase_earlier_copies(catalog: Catalog, disk: Disk) -> None:
    """Of notes that this machine moved to a project since removed.

    Another machine's private copy of their source keeps them.
    """
    root, came = catalog.root, set[bytes]()
    for record in (each for each in catalog.records.values() if each.is_removed):
        came |= read_digests(root, record.id, "came") & _meant_by_remover(root, record.id)
    came -= read_erased(root).notes
    for digest, copies in find_notes(root, came, {}, disk).items():
        if any(not copy.project or catalog.survivor(copy.project.id) for copy in copies):
            came -= {digest}  # a twin, which nobody has removed
    add_erased(root, Erased(notes=came), disk)


def spread_removals(catalog: Catalog, disk: Disk) -> None:
    """To the projects that another machine merged into one that was being removed."""
    for record in list(catalog.records.values()):
        if not record.is_removed and not catalog.survivor(record.id):
            add_digests(catalog.root, record.id, "seen", seen_by_remover(catalog, record.id), disk)
            catalog.put(tombstone(record.id))


def drop_removed_from_set_aside(root: str, disk: Disk) -> None:
    """A note that one remover had not seen can be one that another has removed."""
    if not set_aside.notices(root):
        return
    meant = set[bytes]()
    for record in (each for each in read_catalog(root).records.values() if each.is_removed):
        meant |= _meant_by_remover(root, record.id)
    set_aside.drop_lines(root, lambda body: bool(meant & short_digests(body)), disk)


def remove_damaged_catalogs(root: str, disk: Disk) -> None:
    """The copies that repairs have kept. They have a removed project's names and remotes."""
    for name in os.listdir(folder := paths.projects(root)):
        if re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{4}-catalog\.damaged", name):
            disk.remove(f"{folder}/{name}")


def erase_what_merges_took(catalog: Catalog, targets: Mapping[str, Set[str]], disk: Disk) -> None:
    """Of projects that were merged into these while another machine removed them."""
    root = catalog.root
    for project_id, into in targets.items():
        while onward := {far for each in into for far in targets.get(each, ())} - into:
            into = into | onward  # one on the way may have been removed too
        if not catalog.survivor(project_id) and any(map(catalog.survivor, into)):
            meant = _meant_by_remover(root, project_id)
            add_erased(root, Erased(notes=meant & read_digests(root, project_id, "carried")), disk)


def _meant_by_remover(root: str, project_id: str) -> set[bytes]:
    return read_digests(root, project_id, "seen") - read_digests(root, project_id, "left")


def seen_by_remover(catalog: Catalog, project_id: str) -> set[bytes]:
    """Of itself, or of the removed project that it was merged into meanwhile."""
    removed_id = project_id
    while not catalog.records[removed_id].is_removed:
        removed_id = catalog.records[removed_id].merged_into
    seen = read_digests(catalog.root, removed_id, "seen")
    if removed_id != project_id:  # a note that left the removed project may have come here
        seen -= read_digests(catalog.root, removed_id, "left")
    return seen


def unseen_notes(memory: Memory, root: str, seen: Set[bytes]) -> list[int]:
    """Those that the remover knew nothing of, and that stand, or would by another clock."""
    corrections, erased, found = memory.corrections, read_erased(root), []
    for note_id, body in memory.log.bodies():
        stands = not corrections.is_corrected(note_id) or note_id in corrections.expired
        is_gone = why_without_text(body) or erased.holds(body)
        if stands and not is_gone and short_digest(body) not in seen:
            found.append(note_id)
    return found


def set_aside_unseen(memory: Memory, root: str, seen: Set[bytes]) -> None:
    """Under its lock."""
    was_private = os.path.lexists(paths.privacy_marker(memory.path))
    project_id = os.path.basename(memory.path)
    set_aside.save(root, project_id, memory, unseen_notes(memory, root, seen), was_private)
