"""Carries out an import. Whatever the source, it arrives here as one archive for each memory."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import NamedTuple

from optmemd.core.archive import Archive
from optmemd.core.errors import MemoError
from optmemd.core.keys import short_digest
from optmemd.core.progress import Advance
from optmemd.core.results import Line
from optmemd.core.text import harmless
from optmemd.importers.destinations import Destination, Placer, Removed
from optmemd.importers.report import Counts, Imported, ImportedProject, PlannedNote
from optmemd.machine import paths
from optmemd.machine.settings import is_eager
from optmemd.memory.archive.load import add_archive, join_what_fits
from optmemd.memory.lines import dated_in_future, marked_line
from optmemd.projects import set_aside
from optmemd.projects.catalog import read_catalog
from optmemd.projects.erasure import finish_erasures
from optmemd.projects.library import Library, Project
from optmemd.projects.moves import find_notes
from optmemd.projects.places import Place, place_of
from optmemd.projects.privacy import has_private_places, may_leave, private_folder_around
from optmemd.projects.stores import count_notes
from optmemd.store.erased import Erased, add_erased

Progress = Callable[[str, int | None, str], AbstractContextManager[Advance]]


class Target:
    """The memory that the call means, which may be a project that is yet to start."""

    def __init__(
        self,
        library: Library,
        project: Project | None,
        place: Place | None,
        *,
        has_flag: bool,
        is_chosen: bool,
    ) -> None:
        self.library, self.has_flag = library, has_flag
        self.is_chosen = is_chosen  # by that flag: `--here` may name nothing
        self.memory: Destination = self.placer.of_place(place) if place else project

    @cached_property
    def placer(self) -> Placer:
        """Reads the catalog, which dated lines for the global memory can do without."""
        return Placer(self.library)


class Part(NamedTuple):
    """What one memory takes."""

    to: Destination | Removed
    archive: Archive
    already_present: int = 0  # and left out of the archive
    is_new: bool = False  # its project is only foreseen


class Import(NamedTuple):
    """An import that is worked out, and not saved yet."""

    target: Target
    parts: Sequence[Part]
    # Adds to the report what is particular to the source, given the counts of the parts.
    complete: Callable[[Imported, list[Counts]], Imported] = lambda result, counts: result
    joins: bool = True  # False where the source brings its own summaries
    erased: Erased = Erased()  # what an export says is erased
    left_out: int = 0  # lines that this store has erased or moved

    @property
    def has_new_notes(self) -> bool:
        return any(part.archive.bodies for part in self.parts)

    def notes(self) -> list[PlannedNote]:
        return [
            {"project": _name(to), "date": body.date.decode(), "text": harmless(body.text.decode())}
            for to, archive, *_ in self.parts
            for body in archive.bodies
        ]

    def foreseen(self) -> Imported:
        return self._report(list(map(_counts, self.parts)), self._next_id(), [])

    def save(self, progress: Progress) -> Imported:
        """Saves each memory's part at once. If one fails, importing again adds the rest."""
        library, first_id = self.target.library, self._next_id()
        counts, in_future = list(map(_counts, self.parts)), list[Line]()
        for (to, archive, _, is_new), count in zip(self.parts, counts, strict=True):
            if isinstance(to, Removed) or not any(archive) or (is_new and not archive.bodies):
                continue
            memory = library.open(self.target.placer.start(to) if is_new else to)
            memory.refresh()
            with progress("Comparing", memory.log.count, " notes") as advance:
                added = add_archive(memory, archive, advance)
            future = (n for n in dated_in_future(memory) if n >= added.first_id)
            in_future += (marked_line(memory, n) for n in future)
            if self.joins and added.notes and not is_eager():
                join_what_fits(memory)
            count["project"], count["imported"] = memory.project, added.notes
            count["already_present"] += len(archive.bodies) - added.notes
            first_id = added.first_id if to == self.target.memory else first_id
        add_erased(library.root, self.erased, library.disk)
        finish_erasures(library.root, library.disk)
        return self._report(counts, first_id, in_future)

    def _next_id(self) -> int:
        memory = self.target.memory
        return count_notes(memory.store if memory else self.target.library.root)

    def _report(self, counts: list[Counts], first_id: int, in_future: list[Line]) -> Imported:
        own = Counts(project=_name(self.target.memory), imported=0, already_present=0)
        others: list[ImportedProject] = []
        for part, count in zip(self.parts, counts, strict=True):
            if isinstance(part.to, Removed):
                others.append({"name": part.to.name, "imported": None})
            elif part.to == self.target.memory:
                own = count
            elif count["project"]:
                others.append({"name": count["project"], "imported": count["imported"]})
        result: Imported = {
            "project": own["project"],
            "imported": own["imported"],
            "first_id": first_id,
            "already_present": own["already_present"],
            "erased": self.left_out,
            "skipped": [],
            "projects": others,
            "in_future": in_future,
        }
        return self.complete(result, counts)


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


def _counts(part: Part) -> Counts:
    new = len(part.archive.bodies)
    return {"project": _name(part.to), "imported": new, "already_present": part.already_present}


def _name(to: Destination | Removed) -> str | None:
    return to.name if to else None
