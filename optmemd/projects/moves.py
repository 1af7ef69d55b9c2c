"""Moves notes between a store's memories, and has what happens elsewhere meanwhile follow them.

A moved note leaves only its digest behind. So its new place is found by looking for that.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from itertools import permutations
from typing import NamedTuple

from optmemd.core.keys import short_digests, why_without_text
from optmemd.machine import paths
from optmemd.machine.disk import Disk, signature
from optmemd.machine.lock import at_work
from optmemd.memory.archive import transfer
from optmemd.memory.change import changing
from optmemd.memory.identity import published_digest
from optmemd.memory.memory import Memory
from optmemd.projects import set_aside
from optmemd.projects.catalog import editing, lock_path, read_catalog
from optmemd.projects.digests import (
    add_digests,
    moved_from,
    read_digests,
    short_digest_at,
    withdrawn_in,
)
from optmemd.projects.library import Project
from optmemd.projects.privacy import may_leave
from optmemd.projects.stores import Located, count_notes, logs_in, memories_in, open_memory

_WITHDRAWN = transfer.Late(restored=0, is_withdrawn=True, successors=[])


class _Errand(NamedTuple):
    """Something to be done to a note, once it is found."""

    name: str
    digest: bytes  # a short one
    run: Callable[[list[Located]], bool]  # False if the right copy is yet to come


def move_notes(source: Memory, target: Memory, note_ids: Collection[int]) -> dict[int, int]:
    """Gives each note's id in the target."""
    root, disk = source.store_root, source.disk
    # One move at a time, or two in opposite directions would wait for each other.
    with editing(root, disk), at_work(lock_path(root)):
        if source.root:
            digests = {short_digest_at(source, n) for n in transfer.notes_to_move(source, note_ids)}
            add_digests(root, os.path.basename(source.path), "went", digests, disk)
            if target.root:
                add_digests(root, os.path.basename(target.path), "came", digests, disk)
        return transfer.move(source, target, note_ids)


def places_now(memory: Memory, note_id: int) -> list[Located]:
    """Where a note that was moved away lies on this machine, with its text or redacted."""
    root, digest = memory.store_root, short_digest_at(memory, note_id)
    found = []
    for copy in find_notes(root, {digest}, {}, memory.disk, with_text=False).get(digest, ()):
        with open_memory(root, copy.project, memory.disk) as there:
            if copy.note_id not in there.corrections.moved:
                found.append(copy)
    return found


def follow_moves(root: str, disk: Disk) -> bool:
    """After a sync round. True if it may have changed a memory.

    Another machine may have corrected a note at its old place, or have merged its old project into
    another or removed it, without knowing of the move.
    """
    if not os.path.exists(paths.catalog(root)):
        return False
    progress = _Progress(root)
    every = [*_late_corrections(root, progress, disk), *_withdrawals(root, disk)]
    every += [*_strays(root, disk), *_after_rival_merges(root, disk)]
    errands = [each for each in every if each.name not in progress.done] + _arrivals(root, disk)
    starts = progress.starts_for(errands)
    ends = {_name(project): count_notes(store) for project, store in memories_in(root).items()}
    found = find_notes(root, {each.digest for each in errands}, starts, disk)
    done = {each.name for each in errands if each.digest in found and each.run(found[each.digest])}
    progress.save(done, [each.name for each in errands], ends, disk)
    return bool(done)


def _late_corrections(root: str, progress: "_Progress", disk: Disk) -> Iterator[_Errand]:
    for project, store in memories_in(root).items():
        for name, digest in progress.late_corrections(project, store, disk).items():
            note = bytes.fromhex(digest)
            yield _Errand(name, note, partial(_correct_copies, root, disk, project, note))


def _withdrawals(root: str, disk: Disk) -> Iterator[_Errand]:
    """Of moved notes, made in a project that was then merged or removed."""

    def retract_each(copies: list[Located]) -> bool:
        """A merge on another machine has made a second copy."""
        return all(_retract(root, disk, [each]) for each in copies)

    catalog = read_catalog(root)
    for project_id in (each for each in catalog.records if catalog.survivor(each) != each):
        digests = read_digests(root, project_id, "withdrawn")
        if digests and not catalog.survivor(project_id):
            digests &= read_digests(root, project_id, "left")
        for digest in digests:
            yield _Errand(f"withdrawn {digest.hex()}", digest, partial(_retract, root, disk))
        for digest in digests and digests & read_digests(root, project_id, "carried"):
            yield _Errand(f"carried {digest.hex()}", digest, retract_each)


def _strays(root: str, disk: Disk) -> Iterator[_Errand]:
    catalog = read_catalog(root)
    for project in catalog.projects():
        parts = [part.id for part in catalog.parts_of(project.id)]
        for part in (each for each in parts if each != project.id):
            if went := read_digests(root, part, "went"):  # only the mover knows where to
                came = set[bytes]().union(*(read_digests(root, each, "came") for each in parts))
                for digest in (went - came) & read_digests(root, part, "carried"):
                    erase = partial(_erase_stray, root, disk, project)
                    yield _Errand(f"stray {project.id} {digest.hex()}", digest, erase)


def _after_rival_merges(root: str, disk: Disk) -> Iterator[_Errand]:
    """Two machines merged one project into two others, so its notes lie in both, or moved on."""

    def retract_beyond(project: Project, copies: list[Located]) -> bool:
        return _retract(root, disk, [each for each in copies if each.project != project])

    def retract_in(project: Project, copies: list[Located]) -> bool:
        return _retract(root, disk, [each for each in copies if each.project == project])

    catalog = read_catalog(root)
    for record in (each for each in catalog.records.values() if each.merged_into):
        survivors = set(filter(None, map(catalog.survivor, catalog.merge_targets(record.id))))
        for one, other in permutations(map(catalog.project, sorted(survivors)), 2):
            with open_memory(root, one, disk) as memory, open_memory(root, other, disk) as rival:
                withdrawn = withdrawn_in(memory) & read_digests(root, record.id, "carried")
                moved_on = moved_from(rival) | read_digests(root, record.id, "left")
            for digest in withdrawn:
                name = f"rival {other.id} {digest.hex()}"
                if digest in moved_on:
                    yield _Errand(f"moved {name}", digest, partial(retract_beyond, one))
                else:
                    yield _Errand(name, digest, partial(retract_in, other))


def _arrivals(root: str, disk: Disk) -> list[_Errand]:
    """A note that was set aside for lack of its new memory goes from there once that has come."""

    def drop(digest: bytes, _: list[Located]) -> bool:
        set_aside.drop_lines(root, lambda body: digest in short_digests(body), disk, True)
        return False

    digests = {digest for body in set_aside.moved_bodies(root) for digest in short_digests(body)}
    return [_Errand(f"awaited {each.hex()}", each, partial(drop, each)) for each in digests]


def _correct_copies(
    root: str, disk: Disk, project: Project | None, digest: bytes, copies: list[Located]
) -> bool:
    with editing(root, disk), at_work(lock_path(root)), open_memory(root, project, disk) as source:
        for stub in [n for n in source.corrections.moved if short_digest_at(source, n) == digest]:
            late = transfer.late_corrections(source, stub)
            is_open = may_leave(source.path, source.root)
            for copy in _in_need(root, disk, copies, late):
                with open_memory(root, copy.project, disk) as target:
                    may_move = is_open or not may_leave(target.path, target.root)
                    transfer.correct_copy(source, target, copy.note_id, late, may_move)
    return True


def _retract(root: str, disk: Disk, copies: list[Located]) -> bool:
    for copy in _in_need(root, disk, copies, _WITHDRAWN):
        with open_memory(root, copy.project, disk) as memory, changing(memory) as change:
            change.mark("retract", copy.note_id)
    return True


def _erase_stray(root: str, disk: Disk, project: Project, copies: list[Located]) -> bool:
    """A merge took the note along to this project, while it was being moved elsewhere."""
    strays = [each for each in copies if each.project == project]
    for copy in strays:
        with open_memory(root, project, disk) as memory, changing(memory) as change:
            digest = published_digest(memory.log, memory.state, copy.note_id)
            change.erase_as_moved(copy.note_id, digest)
    return bool(strays)


def _in_need(root: str, disk: Disk, copies: list[Located], late: transfer.Late) -> list[Located]:
    """The copies, or none if one has the correction: the rest only share its date and text."""
    for copy in copies:
        with open_memory(root, copy.project, disk) as memory:
            if not transfer.lacks(memory, copy.note_id, late):
                return []
    return copies


def find_notes(
    root: str, digests: Set[bytes], starts: Mapping[str, int], disk: Disk, with_text: bool = True
) -> dict[bytes, list[Located]]:
    """The notes with these short digests, in each memory from the id in `starts`."""
    found: dict[bytes, list[Located]] = {}
    for project, log in logs_in(root, disk) if digests else ():
        if project and project.is_team:  # no note is moved there
            continue
        for note_id, body in log.bodies(starts.get(_name(project), 0), log.count):
            for digest in short_digests(body):
                if digest in digests and not (with_text and why_without_text(body)):
                    found.setdefault(digest, []).append(Located(project, note_id))
    return found


def _name(project: Project | None) -> str:
    return project.id if project else ""


class _Progress:
    """Spares most rounds any reading. Losing it only makes the next one read everything."""

    def __init__(self, root: str) -> None:
        self._root, self._path = root, f"{root}/.followed"
        self.done: set[str] = set()
        self._sought: set[str] = set()
        self._ends: dict[str, int] = {}  # how far each log was searched for those
        self._late: dict[str, tuple[str, dict[str, str]]] = {}  # with MARKS.txt's signature
        with suppress(OSError, ValueError, LookupError, TypeError), open(self._path) as file:
            if (saved := json.load(file))["version"] == 1:
                self._late = {name: (at, dict(late)) for name, (at, late) in saved["late"].items()}
                self._ends, self._sought = dict(saved["ends"]), set(saved["sought"])
                self.done = set(saved["done"])
        self._saved = self._encoded()

    def late_corrections(self, project: Project | None, store: str, disk: Disk) -> dict[str, str]:
        """Moved notes that were corrected here: digests, by a name that each correction changes."""
        name, found = _name(project), signature(f"{store}/MARKS.txt")
        if not found:
            return {}
        if name in self._late and self._late[name][0] == str(found):
            return self._late[name][1]
        with open(f"{store}/MARKS.txt", "rb") as file:
            if b" redact " not in file.read():  # as a moved note is
                return {}
        late = {}
        with open_memory(self._root, project, disk) as memory:
            memory.require_state()
            for note_id in memory.corrections.corrected_after_moving():
                if any(news := transfer.late_corrections(memory, note_id)):
                    digest = short_digest_at(memory, note_id).hex()
                    late[f"{name} {digest} {tuple(news)}"] = digest
        self._late[name] = str(found), late
        return late

    def starts_for(self, errands: list[_Errand]) -> Mapping[str, int]:
        return self._ends if all(each.name in self._sought for each in errands) else {}

    def save(self, done: Set[str], sought: list[str], ends: dict[str, int], disk: Disk) -> None:
        self.done |= done
        self._sought = set(sought) - done
        self._ends = ends if self._sought else {}
        if (content := self._encoded()) != self._saved:
            disk.publish(self._path, [content])

    def _encoded(self) -> bytes:
        sets = {"done": sorted(self.done), "sought": sorted(self._sought)}
        return json.dumps({"version": 1, "late": self._late, "ends": self._ends, **sets}).encode()
