"""Makes an erasure hold in every memory of a store."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.errors import MemoError, explained
from optmemd.core.keys import digest_of, fact_digest, why_without_text
from optmemd.core.records import Body
from optmemd.machine import paths
from optmemd.machine.disk import Disk, signature
from optmemd.machine.lock import locked
from optmemd.memory.change import changing
from optmemd.memory.memory import Memory
from optmemd.projects import set_aside
from optmemd.projects.library import Project
from optmemd.projects.stores import Located, logs_in, memories_in, open_memory
from optmemd.store.erased import read_erased
from optmemd.store.store import LOCK_SECONDS


class Mentions(NamedTuple):
    copies: list[Located]
    quotes: list[Located]  # these have the text within a longer one


def mentions(root: str, texts: Collection[str], disk: Disk) -> Mentions:
    """The notes, in any memory, that hold one of the texts."""
    found, encoded = Mentions([], []), {text.encode() for text in texts}
    for project, log in logs_in(root, disk):
        ids = {n for text in encoded for n in log.ids_containing(text, 0, log.count)}
        for note_id, body in ((n, log.body(n)) for n in sorted(ids)):
            if body.text.lstrip(b" ") in encoded:
                found.copies.append(Located(project, note_id))
            elif any(text in body.text for text in encoded) and not why_without_text(body):
                found.quotes.append(Located(project, note_id))
    return found


def text_of_redacted(root: str, body: Body, disk: Disk) -> str | None:
    """The text that a redacted record had, if any memory still has a note with it."""
    digest = digest_of(body)
    for _, log in logs_in(root, disk):
        for _, found in log.bodies():
            other = Body.of(body.date, found.text.lstrip(b" "))
            if digest_of(other) == digest and not why_without_text(other):
                return other.text.decode()
    return None


def finish_erasures(
    root: str, disk: Disk, only: Collection[Project | None] | None = None, waits: bool = True
) -> None:
    """Erases whatever ERASED.txt names. Each step can be repeated, so any writer can finish.

    `only` are the memories that can hold any of it, if the caller knows. One that fails stops no
    other, and its error is raised at the end.
    """
    if not os.path.exists(paths.unswept_marker(root)) and not only:
        return
    before, problem = signature(paths.erased(root)), None
    seconds = LOCK_SECONDS if waits else 0
    set_aside.drop_lines(root, read_erased(root).holds, disk)
    set_aside.remove_leftovers(root, disk)
    for project, store in memories_in(root).items():
        if only is None or project in only:
            try:
                with Memory(store, disk, root if project else None) as memory:
                    _sweep(memory, seconds)
            except (MemoError, OSError) as error:
                problem = explained(error, store)
    if problem:
        raise problem
    with locked(paths.erased_lock(root), seconds):
        if signature(paths.erased(root)) == before:
            disk.remove(paths.unswept_marker(root))


class Redactions:
    """What the memories' own marks say was redacted. They name a text with its date.

    ERASED.txt lacks those that came from an export, or were made before the store had that file.
    """

    def __init__(self, root: str, disk: Disk) -> None:
        self._erased = read_erased(root)
        self._by_date: dict[bytes, set[bytes]] = {}
        for project in memories_in(root):
            with suppress(MemoError, OSError), open_memory(root, project, disk) as memory:
                for body in redacted_bodies(memory):
                    self._by_date.setdefault(body.date, set()).add(digest_of(body))

    def __bool__(self) -> bool:
        return any(self._erased) or bool(self._by_date)

    def hold_as_a_fact(self, body: Body) -> bool:
        """Like `hold`, for an item that a source may now give another subject."""
        return self.hold(body) or fact_digest(body.text) in self._erased.texts

    def hold(self, body: Body) -> bool:
        """Whether the note's text was redacted, in any memory and under any date."""
        if why_without_text(body):
            return False
        text = body.text.lstrip(b" ")
        return self._erased.holds(body) or any(
            digest_of(b"%s %s" % (date, text)) in each for date, each in self._by_date.items()
        )


def redacted_bodies(memory: Memory) -> Iterator[Body]:
    for note_id in memory.corrections.redacted.keys() - memory.corrections.moved:
        yield memory.log.body(note_id)


def _sweep(memory: Memory, seconds: float) -> None:
    memory.store.refresh()
    if memory.sweeps.is_done(memory.sweeps.erasures()):
        return
    with changing(memory, seconds) as change:  # entering it does the work
        pass
    if change.erasure_problem:
        raise change.erasure_problem
