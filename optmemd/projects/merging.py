"""Makes one project of two. The notes of one are added to the other, and its names follow."""

import json
import os

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.memory.memory import Memory
from optmemd.memory.moving import copy_all
from optmemd.projects.catalog import Catalog
from optmemd.projects.digests import (
    add_digests,
    digests_by_id,
    moved_from,
    read_digests,
)
from optmemd.projects.stores import is_private


def mark_merged(catalog: Catalog, source_id: str, target_id: str) -> None:
    """`tidy` then moves the notes. A private project's stay private."""
    source, target = catalog.records[source_id], catalog.records[target_id]
    stores = [catalog.project(each).store for each in (source_id, target_id)]
    must_be_private = source.is_private or any(map(is_private, stores))
    if must_be_private and not target.is_private:
        catalog.put(target._replace(privacy_clock=target.privacy_clock + 1))
    catalog.put(source._replace(merged_into=target_id))


def mark_twins_merged(catalog: Catalog) -> None:
    """Projects that were started apart, for what would otherwise have been found to be one."""
    while twins := _twins(catalog):
        mark_merged(catalog, *twins)


def spread_privacy(catalog: Catalog) -> None:
    """A merge into a private project does not travel, so its source becomes private elsewhere."""
    for record in list(catalog.records.values()):
        survivor = catalog.survivor(record.id)
        if survivor and catalog.records[survivor].is_private and not record.is_private:
            catalog.put(record._replace(privacy_clock=record.privacy_clock + 1))


def carry_over(
    catalog: Catalog, source_id: str, source: Memory, target_id: str, target: Memory
) -> None:
    """Each machine does this with its own copy, which may hold notes that have moved on since."""
    root, disk, digests = catalog.root, source.disk, digests_by_id(source)
    target.refresh()
    moved_on = moved_from(target)
    for other_id in catalog.records:
        if catalog.survivor(other_id) == target_id:
            moved_on |= read_digests(root, other_id, "left")
    is_first_time = not os.path.exists(_path(root, source_id))
    if is_first_time:  # it may be the target that these left, to come to the source
        moved_on -= read_digests(root, source_id, "came")
    gone = read_digests(root, source_id, "left")
    gone |= read_digests(root, source_id, "carried") & moved_on
    ids = copy_all(source, target, {n for n, digest in digests.items() if digest in gone})
    if is_first_time:  # a store made for late arrivals has other ids
        saved = {"version": 1, "into": target_id, "ids": ids}
        disk.publish(_path(root, source_id), [json.dumps(saved).encode()])
    carried = {digest for note_id, digest in digests.items() if ids[note_id] is not None}
    add_digests(root, source_id, "carried", carried, disk)
    add_digests(root, source_id, "left", moved_from(source), disk)


def id_after_merges(catalog: Catalog, name: str, note_id: int) -> int:
    """Where a note is now, that was known under the name of a project since merged."""
    project_id = catalog.names[name]
    for _ in catalog.records:
        if catalog.survivor(project_id) == project_id:
            return note_id
        try:
            with open(_path(catalog.root, project_id), "rb") as file:
                saved = json.load(file)
            project_id, note_id = saved["into"], int(saved["ids"][note_id])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            break
    survivor = catalog.named(name).name
    raise MemoError(f"{name} was merged into {survivor}, and had no such note.", "search WORDS")


def _twins(catalog: Catalog) -> tuple[str, str] | None:
    """One to merge, and the one to merge it into. Every machine chooses alike."""
    claimants: dict[str, set[str]] = {}
    with_remote: dict[str, set[str]] = {}  # by first commit
    for record in catalog.records.values():
        if survivor := catalog.survivor(record.id):
            for key in record.keys_in_force:
                if not record.keys[key]:
                    claimants.setdefault(key, set()).add(survivor)
            if record.has_remote:
                with_remote.setdefault(record.first_commit, set()).add(survivor)
    have_a_remote = set[str]().union(*with_remote.values())
    for key, ids in sorted(claimants.items()):
        if len(ids) > 1:
            return max(ids), min(ids)
        clones = with_remote.get(key.removeprefix("commit:"), set())
        if len(clones) == 1 and not ids & have_a_remote:  # with several, some are forks
            return min(ids), min(clones)
    return None


def _path(root: str, project_id: str) -> str:
    return f"{paths.projects(root)}/{project_id}.merged"
