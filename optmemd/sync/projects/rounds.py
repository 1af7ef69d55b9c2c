"""One round for all projects. It opens a store only if that, or its part of the folder, changed."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b

from optmemd.core.errors import Busy, MemoError, explained
from optmemd.core.progress import Advance
from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.machine.lock import locked
from optmemd.memory.memory import Memory
from optmemd.projects.apply_catalog import tidy
from optmemd.projects.catalog import read_catalog
from optmemd.projects.library import Project
from optmemd.projects.privacy import is_private, is_shared, may_leave
from optmemd.projects.register import create_store
from optmemd.projects.stores import store_signature
from optmemd.sync.format.folder import Folder
from optmemd.sync.projects.journal import Journal, Outcome
from optmemd.sync.projects.listings import exchange_catalog, is_private_here_alone
from optmemd.sync.projects.shelf import NAME, File, ProjectFolder, Shelf
from optmemd.sync.replica.ledger import subfolders_of
from optmemd.sync.replica.replica import ROUND_LOCK_SECONDS, Replica
from optmemd.sync.replica.survey import named, survey

_MOST_PASSES = 3
_NO_OWNER = "0" * 16
_WITHDRAWN = Outcome("withdrawn")


class ProjectsRound:
    """A failure in one project stops no other. The journal keeps it for `sync status`."""

    def __init__(self, global_memory: Memory, folder: Folder, advance: Advance) -> None:
        self.notes_in = self.summaries_in = self.notes_out = 0
        self.failures: dict[str, MemoError] = {}  # by the id of the project that it concerns
        self._global, self._root, self._disk = global_memory, global_memory.path, folder.disk
        self._folder, self._advance = folder, advance

    def run(self, verify: Collection[str] = ()) -> None:
        """The projects in `verify` are checked note by note, even if they look unchanged."""
        root, folder = self._root, self._folder
        if not (os.path.exists(paths.catalog(root)) or os.path.lexists(f"{folder.path}/{NAME}")):
            return
        lock = f"{root}/.sync-projects.lock"
        busy = "Another sync round of the projects is still running. Try again later."
        with locked(lock, ROUND_LOCK_SECONDS, busy):
            self._journal = journal = Journal(root, folder.memory)
            folder.require_mounted()  # the global memory's round reports this
            try:
                self._shelf = Shelf(folder, (subfolders_of(root) or [_NO_OWNER])[-1])
                self._round(verify)
            except (MemoError, OSError) as error:
                journal.catalog = Outcome(problems=(str(explained(error, root)),))
                with suppress(OSError):
                    journal.save(self._disk)
                raise
            journal.save(self._disk)

    def _round(self, verify: Collection[str]) -> None:
        self._exchange_catalog()
        catalog = read_catalog(self._root)
        taken_in: dict[str, list[File]] = {}
        shared = []
        for project_id in catalog.published:
            project, survivor = catalog.project(project_id), catalog.survivor(project_id)
            record = catalog.records[project_id]
            with self._isolated(project_id):
                if not survivor:
                    self._erase(project)
                elif record.is_withheld:
                    continue
                elif is_private_here_alone(catalog, project_id):
                    self._stay_out(project)
                elif survivor == project_id and is_shared(catalog, project_id):
                    shared.append(project)
                elif (files := self._take_in_last(project)) is not None:
                    taken_in[project_id] = files
        if taken_in:
            tidy(self._root, self._disk)
            self._journal.catalog = Outcome()  # a merge has more to tell
            self._exchange_catalog()
        for project in shared:
            with self._isolated(project.id):
                self._replicate(project, project.id in verify)
        for project_id, files in taken_in.items():
            if catalog.survivor(project_id) not in self.failures:  # the notes are published there
                with self._isolated(project_id):
                    self._withdraw(project_id, files)

    def _exchange_catalog(self) -> None:
        root, catalog = self._root, read_catalog(self._root)
        private = [each.id for each in catalog.projects() if is_private(catalog, each.id)]
        own_files = signature(paths.catalog(root)), signature(paths.projects(root))
        unlisted = catalog.records.keys() - catalog.published
        found = _fingerprint(
            own_files,
            private,
            sorted(filter(self._shelf.knows, unlisted)),
            self._shelf.all_files("listing"),
        )
        if found != self._journal.catalog.fingerprint:
            self._journal.catalog = Outcome(found, tuple(exchange_catalog(root, self._shelf)))

    def _replicate(self, project: Project, verify: bool) -> None:
        """Only a pass that changed nothing shows that no other writer's change was missed."""
        outcomes = self._journal.projects
        for _ in range(_MOST_PASSES):
            segments = self._segments(project.id)
            owners = sorted({file.owner for file in segments})
            retired = [each for each in owners if self._is_retired(each)]
            found = _fingerprint(store_signature(project.store), segments, retired)
            is_unchanged = found == outcomes.get(project.id, Outcome()).fingerprint
            if (is_unchanged and not verify) or not may_leave(project.store, self._root):
                return
            with Memory(project.store, self._disk, self._root) as memory:
                folder = ProjectFolder(self._shelf, project.id)
                replica = Replica(memory, folder)
                result = replica.run(self._advance, verify)
                holders = self._erase_left_behind(folder, memory)
                outcomes[project.id] = Outcome(
                    "" if replica.is_waiting else found,
                    tuple(result["problems"]),
                    tuple(holders),
                    memory.state.meta.notes_published,
                    result["conflicts"],
                )
            self.notes_in += result["notes_in"]
            self.summaries_in += result["summaries_in"]
            self.notes_out += result["notes_out"]
            if replica.is_waiting:
                return
            verify = False

    def _erase_left_behind(self, folder: ProjectFolder, memory: Memory) -> list[str]:
        """Erases segments from before a redaction, of machines that are retired or were this one.

        Gives the other machines that have such segments.
        """
        if not (redactions := memory.state.marks.redaction_ids()):
            return []
        ours, seen = self._own_subfolders(), survey(folder, memory.state)
        outdated = [found for found in seen.segments if found.header.predates(redactions)]
        unread = {found.name for found in outdated if not found.taken}
        unread |= {name for name in seen.rejected if folder.file(name).owner not in ours}
        holders = set()
        for name in [*(found.name for found in outdated), *seen.rejected]:
            file = folder.file(name)
            is_abandoned = file.owner in ours or self._is_retired(file.owner)
            if is_abandoned and name not in unread and file.stream != memory.state.meta.machine:
                self._shelf.remove(file)
            elif file.owner not in ours:
                holders.add(file.owner)
        return named(self._global.state, holders)

    def _erase(self, project: Project) -> None:
        """Erases a removed project's segments, and marks the machines that have yet to follow."""
        if os.path.exists(project.store):  # it was removed since the catalog was exchanged
            tidy(self._root, self._disk)
        shelf, ours, segments = self._shelf, self._own_subfolders(), self._segments(project.id)
        marked = {file.owner for file in shelf.files_of(project.id, "held")}
        for owner in sorted({file.owner for file in segments} - marked - ours):
            shelf.write(f"{shelf.tag(project.id)}.{owner}.held", b"")
        for file in segments:
            shelf.remove(file)
        holders = set()
        for file in shelf.files_of(project.id, "held"):
            if file.owner in ours:
                shelf.remove(file)
            elif not self._is_retired(file.owner):
                holders.add(file.owner)
        unerased = named(self._global.state, holders)
        self._journal.projects[project.id] = Outcome(unerased=tuple(unerased))

    def _take_in_last(self, project: Project) -> list[File] | None:
        """Before its segments go. A merged project gets a store again, until the next tidying."""
        outcomes, segments = self._journal.projects, self._segments(project.id)
        if not segments:
            outcomes[project.id] = _WITHDRAWN
            return None
        if _fingerprint(segments) == outcomes.get(project.id, Outcome()).fingerprint:
            return None
        folder = ProjectFolder(self._shelf, project.id)
        if files := [folder.file(found.name) for found in survey(folder, None).segments]:
            if not os.path.isdir(project.store):
                self._disk.publish(paths.untidy_marker(self._root), [])
                create_store(project, self._disk)
            with Memory(project.store, self._disk, self._root) as memory:
                unread = Replica(memory, folder).take_in_all(self._advance)
            files = [file for file in files if file not in map(folder.file, unread)]
        return files

    def _withdraw(self, project_id: str, taken_in: list[File]) -> None:
        """Removes its segments. An unreadable one may be on its way, and is left to its owner."""
        shelf, ours, problems = self._shelf, self._own_subfolders(), []
        for file in self._segments(project_id):
            if file in taken_in or file.owner in ours:
                shelf.remove(file)
            else:
                problems.append(f"{shelf.path}/{file.name} cannot be read. If it stays, delete it.")
        found = _fingerprint(self._segments(project_id))
        self._journal.projects[project_id] = Outcome(found, tuple(problems))

    def _stay_out(self, project: Project) -> None:
        """Under a former name only once, since a clone of this store may go on publishing."""
        is_first_time = self._journal.projects.get(project.id) != _WITHDRAWN
        owners = self._own_subfolders() if is_first_time else {self._shelf.owner}
        for file in self._segments(project.id):
            if file.owner in owners:
                self._shelf.remove(file)
        self._journal.projects[project.id] = _WITHDRAWN

    def _segments(self, project_id: str) -> list[File]:
        return self._shelf.files_of(project_id, "segment")

    def _own_subfolders(self) -> set[str]:
        return {self._shelf.owner, *subfolders_of(self._root)}

    def _is_retired(self, owner: str) -> bool:
        """The user says so by deleting its subfolder. If that is only late, it publishes again."""
        return not os.path.isdir(f"{self._folder.path}/{owner}")

    @contextmanager
    def _isolated(self, project_id: str) -> Iterator[None]:
        try:
            yield
        except (MemoError, OSError) as error:
            self.failures[project_id] = failure = explained(error, self._root)
            before = self._journal.projects.get(project_id, Outcome())
            problems = before.problems if isinstance(error, Busy) else (str(failure),)
            self._journal.projects[project_id] = before._replace(fingerprint="", problems=problems)


def _fingerprint(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()
