"""Marks a project's lines with what its checkout says of them. No mark is ever stored."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from hashlib import blake2b
from typing import Any, Self

from optmemd.core.details import parts_of
from optmemd.core.errors import MemoError
from optmemd.core.lines import block_of
from optmemd.core.results import Line
from optmemd.core.timeline import LAST_DAY
from optmemd.machine import paths
from optmemd.memory.details import details_of
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.projects.checkout.drift import Claim, Drift, drift_of, former_paths, start_of
from optmemd.projects.checkout.history import History, open_cache
from optmemd.projects.repository import GitFailed, Repository, repository_around

_LARGEST_READ = 4096  # notes under a summary
_FEW_LINES, _MANY_LINES = 12, 250  # between them lies a wake, for which verdicts are worth keeping
_WITHDRAWN = frozenset(("replaced_by", "retracted", "redacted"))
_MOST_VERDICTS = 300
_BACKGROUND_SECONDS = 60
_FAULTS = (GitFailed, MemoError, OSError, ValueError, sqlite3.Error)  # git may print anything


class Inspector:
    """For one call, in which git gets `seconds`. Whatever fails costs only marks."""

    def __init__(self, memory: Memory, repository: Repository, seconds: float) -> None:
        self._store, self._repository = memory.path, repository
        self._history: History | None = None
        self._cache: sqlite3.Connection | None = None
        self._drifts: dict[tuple[int, int], Drift] = {}
        self._verdicts: _Verdicts | None = None
        self.is_complete = False
        try:
            self._cache = _opened(memory)
            history = History(repository, self._cache, seconds)
            if history.head:
                self._history = history
                history.catch_up(start_of(_first_date(memory)))
            self.is_complete = True
        except _FAULTS as error:
            self._note_fault(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Leaves word for `finish` of what it did not get through."""
        if self._cache:
            with closing(self._cache), suppress(sqlite3.Error, UnicodeError), self._cache:
                if self._verdicts and _FEW_LINES < len(self._drifts) <= _MANY_LINES:
                    self._verdicts.save()
                if not self.is_complete:
                    insert = "INSERT OR IGNORE INTO unfinished VALUES (?)"
                    self._cache.execute(insert, [self._repository.checkout])

    def mark(self, memory: Memory, line: Line) -> None:
        """Within a call, a line gets the same marks each time."""
        drift = self._drift(memory, line)
        for field in "gone", "renamed", "branch":
            line.pop(field, None)  # type: ignore[misc]
        if gone := [name for name, new in drift.names.items() if not new]:
            line["gone"] = gone
        if renamed := {name: new for name, new in drift.names.items() if new}:
            line["renamed"] = renamed
        if drift.branch:
            line["branch"] = drift.branch

    def former_paths(self, path: str) -> list[str]:
        """The absolute paths that a file of the checkout had before it was renamed."""
        root = f"{self._repository.checkout}/"
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        with suppress(*_FAULTS):
            if self._history and path.startswith(root):
                return [root + old for old in former_paths(self._history, path.removeprefix(root))]
        return []

    def _drift(self, memory: Memory, line: Line) -> Drift:
        if (drift := self._drifts.get(key := (line["first"], line["last"]))) is None:
            drift = Drift({})
            try:
                if self._history and _WITHDRAWN.isdisjoint(line):
                    drift = self._judged(self._history, memory, line)
            except _FAULTS as error:
                self._note_fault(error)
            self._drifts[key] = drift
            self.is_complete &= drift.is_complete
        return drift

    def _judged(self, history: History, memory: Memory, line: Line) -> Drift:
        judge = partial(
            self._of_note if line["kind"] == "note" else self._of_summary, history, memory, line
        )
        if not self.is_complete or memory.is_hurried or len(self._drifts) > _MANY_LINES:
            return judge()
        self._verdicts = self._verdicts or _Verdicts(history, memory)
        return self._verdicts.of(line, judge)

    def _of_note(self, history: History, memory: Memory, line: Line) -> Drift:
        details = details_of(memory, line["first"])
        if details.get("fine"):
            return Drift({})
        commit, branch = details.get("commit"), details.get("branch")
        files = tuple(parts_of(details.get("files")))
        return drift_of(history, Claim(line["text"], line["date"] or "", commit, branch, files))

    def _of_summary(self, history: History, memory: Memory, line: Line) -> Drift:
        """A name that it has from its notes is marked only if one of those is marked for it."""
        block = block_of(line)
        span = memory.store.dates.timeline().span(block)
        commit = details_of(memory, block.first).get("commit")
        drift = drift_of(history, Claim(line["text"], span[0] if span else "", commit))
        if drift.names and block.size <= _LARGEST_READ:
            notes = [(n, note.text) for n, note in memory.log.notes(block.first, block.end) if note]
            for name in list(drift.names):
                ids = [
                    n
                    for n, text in notes
                    if name in text and not memory.corrections.is_corrected(n)
                ]
                sources = (self._of_note(history, memory, marked_line(memory, n)) for n in ids)
                if ids and not any(name in each.names or not each.is_complete for each in sources):
                    del drift.names[name]
        return drift

    def _note_fault(self, error: Exception) -> None:
        self.is_complete = False
        if type(error) is sqlite3.DatabaseError:  # damage; its subclasses are for locks and disks
            with suppress(OSError):
                os.unlink(_cache_path(self._store))


class _Verdicts:
    """What the lines of recent wakes were found to be, so that the next need not read them again.

    A verdict holds while the commit is the same, and the paths that were looked for on the disk are
    still there or still missing. It is filed under a hash of its line, and names only what git has.
    """

    def __init__(self, history: History, memory: Memory) -> None:
        self._history, self._is_changed = history, False
        self._question = *history.version, history.branch, history.repository.checkout, "verdicts"
        self._notes, self._cursor = memory.log.count, memory.store.details.cursor()
        notes, cursor, verdicts = json.loads(history.known(self._question) or '[0, "", {}]')
        # A note may have been judged fine since. New notes' details change nothing.
        changed = memory.store.details.changed_since(cursor) if verdicts else None
        holds = changed is not None and all(note_id >= notes for note_id in changed)
        self._verdicts: dict[str, Any] = verdicts if holds else {}

    def of(self, line: Line, judge: Callable[[], Drift]) -> Drift:
        history, subject = self._history, f"{line['first']} {line['last']} {line['text']}"
        key = blake2b(subject.encode(errors="replace"), digest_size=8).hexdigest()
        if known := self._verdicts.get(key):
            names, looked_for = known
            if all(history.exists(path) == was_there for path, was_there in looked_for.items()):
                return Drift(names)
        history.looked_for = looked_for = {}
        history.is_volatile = False
        drift = judge()
        if drift.is_complete and not drift.branch and not history.is_volatile:
            self._verdicts[key], self._is_changed = (drift.names, dict(looked_for)), True
        return drift

    def save(self) -> None:
        if self._is_changed:
            latest = dict(list(self._verdicts.items())[-_MOST_VERDICTS:])
            self._history.keep(self._question, json.dumps([self._notes, self._cursor, latest]))


def finish(memory: Memory) -> None:
    """Asks git what calls have had no time for, so that later ones find it cached."""
    if not os.path.exists(_cache_path(memory.path)):
        return
    with suppress(*_FAULTS):
        with closing(open_cache(_cache_path(memory.path))) as cache, cache:
            checkouts = [each for (each,) in cache.execute("SELECT checkout FROM unfinished")]
            if checkouts:
                cache.execute("DELETE FROM unfinished")
        for repository in filter(None, map(repository_around, checkouts)):
            memory.refresh()
            with Inspector(memory, repository, _BACKGROUND_SECONDS) as inspector:
                for note_id in reversed(range(memory.log.count)):
                    inspector.mark(memory, marked_line(memory, note_id))


def _opened(memory: Memory) -> sqlite3.Connection:
    """A sandbox that cannot write the cache gets one that lasts for the call."""
    path = _cache_path(memory.path)
    try:
        memory.disk.make_folder(os.path.dirname(path))
        os.close(memory.disk.open_for_writing(path))
    except OSError:
        path = ":memory:"
    return open_cache(path)


def _cache_path(store: str) -> str:
    return f"{paths.store_cache(store)}/checkout-1.db"


def _first_date(memory: Memory) -> str:
    earliest = next(iter(memory.store.dates.timeline().between(0, LAST_DAY)), None)
    return memory.log.date(earliest[0]).decode(errors="replace") if earliest else ""
