"""Imports the facts that formats have read, each into the memory that it belongs to."""

from optmemd.commands.archive.import_archive import add, planned
from optmemd.commands.context import Context, Scope, progress
from optmemd.core.results import Line
from optmemd.importers.destinations import Placer
from optmemd.importers.facts import Reader, shown_path
from optmemd.importers.plan import Choice, Part, plan
from optmemd.importers.report import Imported, ImportedProject, PartImported, PlannedNote
from optmemd.projects.stores import count_notes


class Importer:
    """Plans when it is made. Only `save` writes."""

    def __init__(
        self, context: Context, reader: Reader, allow_secret: bool, only_selects: bool
    ) -> None:
        library = context.library
        self._context, self._reader, self._placer = context, reader, Placer(library)
        self._own = self._placer.of_place(context.place) if context.place else context.project
        is_chosen = context.scope != Scope() and not context.notice  # --here may name nothing
        choice = Choice(self._own, only_selects) if is_chosen else None
        with progress("Comparing", None, " notes") as advance:
            self._plan = plan(library, self._placer, reader.facts, choice, allow_secret, advance)

    @property
    def has_new_notes(self) -> bool:
        return any(part.new for part in self._plan.parts)

    def notes(self) -> list[PlannedNote]:
        return [planned(part.to, draft.body) for part in self._plan.parts for draft in part.new]

    def foreseen(self) -> Imported:
        return self._report(self.outcomes(), self._next_id(), [])

    def outcomes(self) -> list[PartImported]:
        return [self._outcome(part) for part in self._plan.parts]

    def save(self) -> Imported:
        """Each memory takes its part at once. If one fails, importing again adds the rest."""
        outcomes, first_id = [], self._next_id()
        in_future: list[Line] = []
        for part in self._plan.parts:
            outcome = self._outcome(part)
            if part.new:
                memory = self._context.library.open(self._placer.start(part.to))
                added = add(memory, part.archive, in_future, joins=True)
                outcome["project"], outcome["imported"] = memory.project, added.notes
                outcome["already_present"] += len(part.new) - added.notes
                first_id = added.first_id if part.to == self._own else first_id
            outcomes.append(outcome)
        return self._report(outcomes, first_id, in_future)

    def _next_id(self) -> int:
        return count_notes(self._own.store if self._own else self._context.library.root)

    def _outcome(self, part: Part) -> PartImported:
        outcome: PartImported = {
            "project": part.to.name if part.to else None,
            "imported": len(part.new),
            "already_present": part.already_present,
            "is_new": bool(part.new) and self._placer.is_new(part.to),
            "needs_link": bool(part.new) and self._placer.has_no_folder(part.to),
            "private": self._placer.is_private(part.to),
        }
        if outcome["is_new"] and (folder := self._placer.folder_of(part.to)):
            outcome["folder"] = shown_path(folder)
        return outcome

    def _report(self, parts: list[PartImported], first_id: int, in_future: list[Line]) -> Imported:
        name = self._own.name if self._own else None
        own = [part for part in parts if part["project"] == name]
        others: list[ImportedProject] = [
            {"name": part["project"], "imported": part["imported"]}
            for part in parts
            if part["project"] and part["project"] != name
        ]
        others += ({"name": removed, "imported": None} for removed in self._plan.removed)
        return {
            "project": name,
            "imported": sum(part["imported"] for part in own),
            "first_id": first_id,
            "already_present": sum(part["already_present"] for part in own),
            "skipped": [],
            "projects": others,
            "in_future": in_future,
            "details": {
                "sources": [
                    {"kind": kind, "path": path, "items": items}
                    for kind, path, items in self._reader.readings
                ],
                "parts": parts,
                "not_chosen": self._plan.not_chosen,
                "skipped": [
                    {"file": file, "place": spot, "reason": reason}
                    for file, spot, reason in (*self._reader.skipped, *self._plan.skipped)
                ],
                "undated": sum(not d.is_dated for part in self._plan.parts for d in part.new),
            },
        }
