"""Makes one project of two. The notes of one are added to the other, and its names follow."""

import json

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.projects.catalog import Catalog
from optmemd.projects.stores import is_private


def mark_merged(catalog: Catalog, source_id: str, target_id: str) -> None:
    """`tidy` then moves the notes. A private project's stay private."""
    source, target = catalog.records[source_id], catalog.records[target_id]
    must_be_private = source.is_private or is_private(catalog.project(source_id).store)
    if must_be_private and not target.is_private:
        catalog.put(target._replace(privacy_clock=target.privacy_clock + 1))
    catalog.put(source._replace(merged_into=target_id))


def mark_twins_merged(catalog: Catalog) -> None:
    """Projects that were started apart, for what would otherwise have been found to be one."""
    while twins := _twins(catalog):
        mark_merged(catalog, *twins)


def save_new_ids(
    root: str, source_id: str, target_id: str, ids: list[int | None], disk: Disk
) -> None:
    saved = {"version": 1, "into": target_id, "ids": ids}
    disk.publish(_path(root, source_id), [json.dumps(saved).encode()])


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
