"""Makes one project of two. The notes of one are added to the other, and its names follow."""

import json
import os

from optmemd.core.errors import MemoError
from optmemd.core.keys import short_digest
from optmemd.memory.archive.transfer import copy_all, late_corrections
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import Catalog
from optmemd.projects.digests import add_digests, moved_from, read_digests


def mark_merged(catalog: Catalog, source_id: str, target_id: str) -> None:
    """`tidy` then moves the notes."""
    catalog.put(catalog.records[source_id]._replace(merged_into=target_id))


def mark_twins_merged(catalog: Catalog) -> None:
    """Projects that were started apart, for what would otherwise have been found to be one."""
    while twins := _twins(catalog):
        mark_merged(catalog, *twins)


def carry_over(
    catalog: Catalog, source_id: str, source: Memory, target_id: str, target: Memory
) -> None:
    """Each machine does this with its own copy, which may hold notes that have moved on since."""
    root, disk = catalog.root, source.disk
    digests = {note_id: short_digest(body) for note_id, body in source.log.bodies()}
    target.refresh()
    moved_on = moved_from(target)
    for part in catalog.parts_of(target_id):
        moved_on |= read_digests(root, part.id, "left")
    is_first_time = not os.path.exists(catalog.merge_file(source_id))
    if is_first_time:  # it may be the target that these left, to come to the source
        moved_on -= read_digests(root, source_id, "came")
    gone = read_digests(root, source_id, "left")
    before = read_digests(root, source_id, "carried")
    gone |= before & moved_on
    left_out = {n for n, digest in digests.items() if digest in gone}
    # Only whoever carries them first can tell a twin from a note that has come another way. Even
    # then one can be coming home, if two machines have merged them in opposite directions.
    is_first = is_first_time and not before
    same = read_digests(root, target_id, "carried") if is_first else set(digests.values())
    ids = copy_all(source, target, left_out, same)
    not_here = left_out | source.corrections.moved
    withdrawn = {digests[n] for n in not_here if late_corrections(source, n).is_withdrawn}
    add_digests(root, source_id, "withdrawn", withdrawn, disk)
    if is_first_time:  # a store made for late arrivals has other ids
        saved = {"version": 1, "into": target_id, "ids": ids}
        disk.publish(catalog.merge_file(source_id), [json.dumps(saved).encode()])
    carried = {digest for note_id, digest in digests.items() if ids[note_id] is not None}
    for passed in _on_the_way(catalog, source_id, target_id):
        add_digests(root, passed, "carried", carried, disk)
    add_digests(root, source_id, "left", moved_from(source), disk)


def id_after_merges(catalog: Catalog, name: str, note_id: int) -> int:
    """Where a note is now, that was known under the name of a project since merged."""
    project_id = catalog.names[name]
    for _ in catalog.records:
        if catalog.survivor(project_id) == project_id:
            return note_id
        try:
            with open(catalog.merge_file(project_id), "rb") as file:
                saved = json.load(file)
            project_id, note_id = saved["into"], int(saved["ids"][note_id])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            break
    survivor = catalog.named(name).name
    raise MemoError(f"{name} was merged into {survivor}, and had no such note.", "search WORDS")


def _on_the_way(catalog: Catalog, source_id: str, target_id: str) -> list[str]:
    """The source, and the projects through which another machine may take its notes."""
    way = [source_id]
    while (onward := catalog.records[way[-1]].merged_into) not in (target_id, *way):
        way.append(onward)
    return way


def _twins(catalog: Catalog) -> tuple[str, str] | None:
    """One to merge, and the one to merge it into. Every machine chooses alike."""
    claimants: dict[str, set[str]] = {}
    for record in catalog.records.values():
        if survivor := catalog.survivor(record.id):
            for key in record.keys_in_force:
                if not record.keys[key]:
                    claimants.setdefault(key, set()).add(survivor)
    return next(
        ((max(ids), min(ids)) for _, ids in sorted(claimants.items()) if len(ids) > 1), None
    )
