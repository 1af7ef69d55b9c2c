"""Carries out an import. Whatever the source, it arrives here as one archive for each memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from optmemd.core.archive import Archive
from optmemd.core.errors import MemoError
from optmemd.core.keys import short_digest
from optmemd.core.progress import Advance
from optmemd.core.results import Line
from optmemd.core.text import harmless
from optmemd.importers.destinations import Destination, Placer, Removed, name_of
from optmemd.importers.facts import Fact
from optmemd.importers.offers import keep_offers
from optmemd.importers.report import Counts, Imported, ImportedProject, PlannedNote, Remarks
from optmemd.machine import paths
from optmemd.machine.settings import is_eager
from optmemd.memory.archive.load import add_archive, join_what_fits
from optmemd.memory.lines import dated_in_future, marked_line
from optmemd.projects import set_aside
from optmemd.projects.catalog import read_catalog
from optmemd.projects.erasure import finish_erasures
from optmemd.projects.library import Library
from optmemd.projects.moves import find_notes
from optmemd.projects.places import place_of
from optmemd.projects.privacy import has_private_places, may_leave, private_folder_around
from optmemd.projects.stores import count_notes
from optmemd.store.erased import Erased, add_erased

Progress = Callable[[str, int | None, str], AbstractContextManager[Advance]]


@dataclass
class Target:
    """The memory that the call means, which may be a project that is yet to start."""

    library: Library
    memory: Destination
    has_flag: bool
    is_chosen: bool  # by that flag: `--here` may name nothing

    @cached_property
    def placer(self) -> Placer:
        """Reads the catalog, which dated lines for the global memory can do without."""
        return Placer(self.library)


class Part(NamedTuple):
    """What one memory takes."""

    to: Destination
    archive: Archive
    counts: Counts  # as foreseen, until saving corrects them
    is_new: bool = False  # its project is only foreseen
    offered: Sequence[Fact] = ()  # skipped, for `learn` to give to an agent


class Import(NamedTuple):
    """An import that is worked out, and not saved yet."""

    target: Target
    parts: Sequence[Part]
    removed: Sequence[Removed]  # projects whose notes stay out
    remarks: Remarks
    joins: bool = True  # False where the source brings its own summaries
    erased: Erased = Erased()  # what an export says is erased

    @property
    def has_news(self) -> bool:
        return any(part.archive.bodies or part.offered for part in self.parts)

    def notes(self) -> Iterator[PlannedNote]:
        for part in self.parts:
            for body in part.archive.bodies:
                date, text = body.date.decode(), harmless(body.text.decode())
                yield {"project": name_of(part.to), "date": date, "text": text}

    def foreseen(self) -> Imported:
        return self._report(self._next_id(), [])

    def save(self, progress: Progress) -> Imported:
        """Saves each memory's part at once. If one fails, importing again adds the rest."""
        library, first_id, in_future = self.target.library, self._next_id(), list[Line]()
        for to, archive, counts, is_new, offered in self.parts:
            if not offered and (not any(archive) or (is_new and not archive.bodies)):
                continue
            project = self.target.placer.start(to) if is_new else to
            keep_offers(library, project, offered)
            memory = library.open(project)
            memory.refresh()
            with progress("Comparing", memory.log.count, " notes") as advance:
                added = add_archive(memory, archive, advance)
            future = (n for n in dated_in_future(memory) if n >= added.first_id)
            in_future += (marked_line(memory, n) for n in future)
            if self.joins and added.notes and not is_eager():
                join_what_fits(memory)
            counts["project"], counts["imported"] = memory.project, added.notes
            counts["already_present"] += len(archive.bodies) - added.notes
            first_id = added.first_id if to == self.target.memory else first_id
        add_erased(library.root, self.erased, library.disk)
        finish_erasures(library.root, library.disk)
        return self._report(first_id, in_future)

    def _next_id(self) -> int:
        memory = self.target.memory
        return count_notes(memory.store if memory else self.target.library.root)

    def _report(self, first_id: int, in_future: list[Line]) -> Imported:
        own = Counts(project=name_of(self.target.memory), imported=0, already_present=0)
        others: list[ImportedProject] = []
        for to, _, counts, *_ in self.parts:
            if to == self.target.memory:
                own = counts
            elif counts["project"]:
                others.append({"name": counts["project"], "imported": counts["imported"]})
        others += ({"name": project.name, "imported": None} for project in self.removed)
        return {
            "project": own["project"],
            "imported": own["imported"],
            "first_id": first_id,
            "already_present": own["already_present"],
            "projects": others,
            "in_future": in_future,
            **self.remarks,
        }


def require_flag_if_private(target: Target, path: str, bodies: Iterable[bytes] = ()) -> None:
    """Refuses to take private notes to a memory that is not, unless the user has named it."""
    root = target.library.root
    if target.has_flag or not os.path.exists(paths.catalog(root)):
        return
    catalog, is_private = read_catalog(root), False
    if has_private_places(catalog):
        if path != "-":
            real = os.path.realpath(path)
            place = place_of(real if os.path.isdir(real) else os.path.dirname(real))
            is_private = bool(private_folder_around(catalog, place))
        digests = {short_digest(body) for body in bodies}
        for copies in find_notes(root, digests, {}, target.library.disk).values():
            is_private |= all(
                each.project and not may_leave(each.project.store, root) for each in copies
            )
    if is_private or set_aside.may_be_private(root, path):
        raise MemoError(
            "Nothing was imported: this comes from a private place or project, and would go to a "
            "memory that is not private. Name one with --here, --project NAME or --global."
        )
