"""What joining a folder would do."""

import os
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.keys import body_of, digest_of
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import load_catalog
from optmemd.projects.privacy import is_shared
from optmemd.sync.format.folder import Folder
from optmemd.sync.format.segments import BadSegment
from optmemd.sync.projects.listings import read_listings
from optmemd.sync.projects.shelf import NAME, ProjectFolder, Shelf
from optmemd.sync.replica.survey import survey


class Preview(NamedTuple):
    notes_in: int
    notes_out: int
    problems: list[str]


def preview(memory: Memory, folder: Folder) -> Preview:
    """The global memory and the projects together."""
    shelf, catalog = Shelf(folder), load_catalog(memory.path)
    parts, own_projects, listings = (
        [_compared(memory, folder)],
        catalog.projects(),
        read_listings(shelf),
    )
    problems = [f"Rejected {NAME}/{file.name}: {why}." for file, why in listings.rejected.items()]
    for listing in listings.readable.values():
        catalog.adopt(listing.record)
    for project in own_projects:
        if not catalog.survivor(project.id):
            problems.append(
                f"{project.name} was removed on another machine, and would go here too."
            )
    for project_id in catalog.records:
        if is_shared(catalog, project_id):
            store, theirs = catalog.project(project_id).store, ProjectFolder(shelf, project_id)
            if not os.path.isdir(store):
                parts.append(_compared(None, theirs))
                continue
            with Memory(store, memory.disk) as ours:
                ours.refresh()
                parts.append(_compared(ours, theirs))
    return Preview(
        sum(part.notes_in for part in parts),
        sum(part.notes_out for part in parts),
        [problem for part in parts for problem in part.problems] + problems,
    )


def _compared(memory: Memory | None, folder: Folder) -> Preview:
    theirs, seen = Counter[bytes](), survey(folder, None)
    for found in seen.segments:
        with suppress(BadSegment, FileNotFoundError):
            for body, nth in folder.content(found.name, found.id).notes:
                digest = digest_of(body)
                theirs[digest] = max(theirs[digest], nth + 1)
    for note_id, record in memory.log.file.records(0, memory.log.count) if memory else ():
        theirs[digest_of(body_of(record, note_id))] -= 1
    lacking = sum(count for count in theirs.values() if count > 0)
    problems = [f"Rejected {folder.location(name)}: {why}." for name, why in seen.rejected.items()]
    return Preview(lacking, lacking - theirs.total(), problems)
