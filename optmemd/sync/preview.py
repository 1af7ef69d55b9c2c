"""What joining a folder would do."""

import os
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.keys import digest_of
from optmemd.core.text import counted
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import load_catalog
from optmemd.projects.privacy import is_shared
from optmemd.projects.removal import unseen_notes
from optmemd.sync.format.folder import Folder
from optmemd.sync.format.segments import BadSegment
from optmemd.sync.projects.listings import read_listings
from optmemd.sync.projects.shelf import NAME, ProjectFolder, Shelf
from optmemd.sync.replica.survey import survey


class Preview(NamedTuple):
    notes_in: int
    notes_out: int
    problems: list[str]


class Removal(NamedTuple):
    """Of a project that this store has."""

    name: str
    unseen: int  # its notes that the remover did not know

    @property
    def warning(self) -> str:
        warning = f"{self.name} was removed on another machine, and would be erased here too."
        notes = counted(self.unseen, "note")
        kept = f" {notes} that it had not seen would be set aside in a file, for import."
        return warning + kept * bool(self.unseen)


def removals(memory: Memory, folder: Folder) -> list[Removal]:
    catalog, seen, found = load_catalog(memory.path), dict[str, set[bytes]](), []
    own_projects = catalog.projects()
    for record, digests, _ in read_listings(Shelf(folder)).readable.values():
        catalog.adopt(record)
        seen.setdefault(record.id, set()).update(digests.get("seen", ()))
    for project in (each for each in own_projects if not catalog.survivor(each.id)):
        with Memory(project.store, memory.disk) as ours:
            ours.refresh(despite_damage=True)
            unseen = unseen_notes(ours, memory.path, seen.get(project.id, set()))
        found.append(Removal(project.name, len(unseen)))
    return found


def preview(memory: Memory, folder: Folder) -> Preview:
    """The global memory and the projects together."""
    shelf, catalog = Shelf(folder), load_catalog(memory.path)
    parts, listings = [_compared(memory, folder)], read_listings(shelf)
    problems = [f"Rejected {NAME}/{file.name}: {why}." for file, why in listings.rejected.items()]
    problems += [each.warning for each in removals(memory, folder)]
    for listing in listings.readable.values():
        catalog.adopt(listing.record)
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
    for _, body in memory.log.bodies() if memory else ():
        theirs[digest_of(body)] -= 1
    lacking = sum(count for count in theirs.values() if count > 0)
    problems = [f"Rejected {folder.location(name)}: {why}." for name, why in seen.rejected.items()]
    return Preview(lacking, lacking - theirs.total(), problems)
