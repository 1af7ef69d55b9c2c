"""What hooks have given to sessions on this machine. Only numbers are kept, never a text.

So a redaction has nothing to erase here. A failure costs at most a note that is shown twice.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from typing import Any, NamedTuple

from optmemd.machine import paths
from optmemd.memory.details import details_of
from optmemd.memory.memory import Memory

MOST_SESSIONS = 200
_MOST_RECORD_BYTES = 64_000
_START, _WAKE = "start", "wake"

NoteName = tuple[str, int]  # the project's id or "", and the note's


class Woken(NamedTuple):
    """What a memory held at a session's latest wake."""

    notes: int
    withdrawn: list[int]


class Shown(NamedTuple):
    session: str
    notes: set[NoteName]
    counts_at_start: dict[str, int]  # of each memory, when the context began
    woken: dict[str, Woken]  # by memory. Empty if the context has no wake

    def has(self, project: str, memory: Memory, note_id: int) -> bool:
        """Whether it was shown the note, or has written it since its context began."""
        if (project, note_id) in self.notes:
            return True
        is_recent = bool(self.session) and note_id >= self.counts_at_start.get(project, 0)
        return is_recent and details_of(memory, note_id).get("session") == self.session


class Added(NamedTuple):
    project: str
    note_id: int
    words: list[int]  # the places, in the note, of those that matched


class HookCall(NamedTuple):
    time: float
    kind: str
    project: str  # of the session's folder
    with_meaning: bool
    added: list[Added]


class AlreadyShown:
    def __init__(self, store: str) -> None:
        self._folder = f"{paths.cache()}/recalled-1/{os.path.basename(paths.store_cache(store))}"
        self.record_path = f"{self._folder}/latest.jsonl"

    def start(self, session: str, counts: dict[str, int]) -> None:
        """The session has a new context."""
        with suppress(OSError):
            os.unlink(self._path(session))
        self._append(self._path(session), [[_START, *item] for item in counts.items()])

    def give(self, session: str, notes: Iterable[NoteName]) -> None:
        self._append(self._path(session), [[*note, time.time()] for note in notes])

    def give_wake(self, session: str, woken: dict[str, Woken]) -> None:
        self._append(self._path(session), [[_WAKE, owner, *each] for owner, each in woken.items()])

    def shown_to(self, session: str, since: float = 0) -> Shown:
        """The notes that it was given at that time or later."""
        shown = Shown(session, set(), {}, {})
        for entry in _entries(self._path(session)) if session else ():
            match entry:
                case [str(project), int(note_id), float(when)] if when >= since:
                    shown.notes.add((project, note_id))
                case [_, str(project), int(count)]:
                    shown.counts_at_start[project] = count
                case [_, str(project), int(count), list(withdrawn)]:
                    shown.woken[project] = Woken(count, withdrawn)
        return shown

    def tally_of(self, session: str) -> list[Any]:
        """What the reminders keep of a session, through all its contexts."""
        return _entries(self._path(f"tally {session}")) if session else []

    def add_to_tally(self, session: str, entries: list[Any]) -> None:
        self._append(self._path(f"tally {session}"), entries)

    def record(self, call: HookCall) -> None:
        with suppress(OSError):
            if os.path.getsize(self.record_path) > _MOST_RECORD_BYTES // 2:
                os.replace(self.record_path, f"{self.record_path}.old")
        self._append(self.record_path, [call])

    def latest(self) -> list[HookCall]:
        """The newest first."""
        found = []
        for entry in [*_entries(f"{self.record_path}.old"), *_entries(self.record_path)]:
            with suppress(TypeError, ValueError):
                when, kind, project, with_meaning, added = entry
                notes = [Added(str(p), int(n), list(map(int, words))) for p, n, words in added]
                found.append(HookCall(float(when), kind, project, with_meaning, notes))
        return found[::-1]

    def _path(self, session: str) -> str:
        name = blake2b(session.encode(errors="replace"), digest_size=12).hexdigest()
        return f"{self._folder}/{name}.session"

    def _append(self, path: str, entries: list[Any]) -> None:
        """In one write, since a session's hooks can run at once."""
        with suppress(OSError):
            if not os.path.exists(path):
                self._make_room()
            fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            try:
                os.write(fd, "".join(f"{json.dumps(entry)}\n" for entry in entries).encode())
            finally:
                os.close(fd)

    def _make_room(self) -> None:
        for folder in (paths.cache(), os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        sessions = [each for each in os.scandir(self._folder) if each.name.endswith(".session")]
        if len(sessions) >= MOST_SESSIONS:
            sessions.sort(key=lambda each: each.stat().st_mtime)
            for each in sessions[: MOST_SESSIONS // 4]:
                os.unlink(each.path)


def _entries(path: str) -> list[Any]:
    lines, entries = list[bytes](), []
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        lines = file.read().splitlines()
    with suppress(ValueError):  # ten times as fast, if no line is damaged
        return list(json.loads(b"[%s]" % b",".join(lines)))
    for line in lines:
        with suppress(ValueError):
            entries.append(json.loads(line))
    return entries
