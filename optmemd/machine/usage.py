"""Counts of a store's use on this machine, in a file for each week. No text is kept.

docs/stats.md has the format. Writers append without a lock or an fsync, so a power cut can cost
counts. Writing never raises `OSError`.
"""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from optmemd.core.names import GLOBAL, is_memory_id
from optmemd.core.text import is_number
from optmemd.machine import paths

WEEKS_KEPT = 53
FOLD_AT_BYTES = 256_000
# What a fold keeps of a week. Together they take about half of FOLD_AT_BYTES.
MOST_SESSIONS, MOST_NOTES = 2000, 8000
_ABANDONED_SECONDS = 60

# A counter's name is a word, or one of these signs before a session's hash or a note's number.
SESSION, CALLER, NOTE = "@", "~", "#"

Entry = tuple[str, Mapping[str, int]]  # a memory's id or GLOBAL, and what to add to its counters


class SessionCount(NamedTuple):
    project: str
    saved: int

    def joined(self, later: "SessionCount") -> "SessionCount":
        """A session is its first project's, even if that began only with the session's note."""
        project = later.project if self.project == GLOBAL else self.project
        return SessionCount(project, self.saved + later.saved)


class Week:
    def __init__(self) -> None:
        self.counts = defaultdict[str, Counter[str]](Counter)  # by project
        self.recalled = Counter[tuple[str, int]]()  # by memory and note
        self.sessions: dict[str, SessionCount] = {}  # by hash, the latest last

    def add(self, memory: str, counters: Mapping[str, int]) -> None:
        for name, amount in counters.items():
            sign, rest = name[:1], name[1:]
            if sign == NOTE and is_number(rest):
                self.recalled[memory, int(rest)] += amount
            elif sign == SESSION:
                self.add_session(rest, SessionCount(memory, amount))
            elif sign == CALLER:
                if session := rest if rest in self.sessions else self._latest_session(memory):
                    self.add_session(session, SessionCount(memory, amount))
            elif name.isalpha():
                self.counts[memory][name] += amount

    def add_session(self, session: str, count: SessionCount) -> None:
        earlier = self.sessions.pop(session, None)
        self.sessions[session] = earlier.joined(count) if earlier else count

    def close_session(self, count: SessionCount) -> None:
        """Counts a session that nothing more will be added to."""
        self.counts[count.project].update(sessions=1, silent=int(not count.saved))

    def entries(self) -> Iterator[Entry]:
        """The same counts in bounded room. Old sessions lose their hashes, and rare notes go."""
        for session in list(self.sessions)[:-MOST_SESSIONS]:
            self.close_session(self.sessions.pop(session))
        counters = defaultdict[str, dict[str, int]](dict)
        for (memory, note_id), times in self.recalled.most_common(MOST_NOTES):
            counters[memory][f"{NOTE}{note_id}"] = times
        yield from (*self.counts.items(), *counters.items())
        for session, count in self.sessions.items():
            yield count.project, {SESSION + session: count.saved}

    def _latest_session(self, project: str) -> str | None:
        """Any session may save a global note, and a project's first note comes from outside it."""
        latest = {count.project: session for session, count in self.sessions.items()}
        if project == GLOBAL:
            return next(reversed(self.sessions), None)
        return latest.get(project) or latest.get(GLOBAL)


class Usage:
    def __init__(self, store: str) -> None:
        self._folder = f"{paths.cache()}/stats-1/{os.path.basename(paths.store_cache(store))}"

    def path(self, day: str) -> str:
        return f"{self._folder}/{monday_of(day)}"

    def add(self, day: str, entries: Iterable[Entry]) -> None:
        with suppress(OSError):
            path, data = self.path(day), _encoded(entries)
            if not os.path.exists(path):
                self._start_week(day)
            size = _append(path, data)
            if size // FOLD_AT_BYTES > (size - len(data)) // FOLD_AT_BYTES:
                self._fold(monday_of(day))

    def weeks(self, today: str) -> dict[str, Week]:
        """Those that have counts, by their Monday, the oldest first."""
        weeks = defaultdict[str, Week](Week)
        for monday, path in self._files():
            if monday_of(today, WEEKS_KEPT) < monday <= today:
                with suppress(OSError), open(path, "rb") as file:
                    for entry in _decoded(file):
                        weeks[monday].add(*entry)
        return dict(weeks)

    def forget(self, memory: str, heir: str | None = None) -> None:
        """Drops a memory's counts. An heir gets all but those of single notes, whose ids change."""
        for monday, path in self._files():
            with suppress(OSError), open(path, "rb") as file:
                if memory.encode() in file.read():
                    self._fold(monday, memory, heir)

    def _files(self) -> list[tuple[str, str]]:
        """Each with its week. Besides the week's own, a fold may have left one."""
        names = sorted(os.listdir(self._folder)) if os.access(self._folder, os.R_OK) else []
        return [(name.partition(".")[0], f"{self._folder}/{name}") for name in names]

    def _start_week(self, day: str) -> None:
        for folder in (paths.cache(), os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        last_week = None
        for monday, path in self._files():
            if monday <= monday_of(day, WEEKS_KEPT):
                with suppress(OSError):
                    os.unlink(path)
            elif monday < monday_of(day):
                last_week = monday
        if last_week:
            self._fold(last_week)

    def _fold(self, monday: str, gone: str = "", heir: str | None = None) -> None:
        """Replaces a week's lines with their sums. A rename gives each file to one process."""
        own = f"{self._folder}/{monday}"
        for path in [path for week, path in self._files() if week == monday]:
            with suppress(OSError):
                if path != own and os.stat(path).st_ctime > time.time() - _ABANDONED_SECONDS:
                    continue
                os.rename(path, taken := f"{own}.{os.urandom(4).hex()}")
                with open(taken, "rb") as file:
                    week = Week()
                    for memory, counters in _decoded(file):
                        if memory != gone:
                            week.add(memory, counters)
                        elif heir:
                            week.add(heir, {k: n for k, n in counters.items() if k[:1] != NOTE})
                    # A writer that had the file open may have added to it meanwhile.
                    _append(own, _encoded(week.entries()) + file.read())
                os.unlink(taken)


def monday_of(day: str, weeks_before: int = 0) -> str:
    year, month, date = map(int, day.split("-"))
    noon = time.mktime((year, month, date, 12, 0, 0, 0, 0, -1))
    days = time.localtime(noon).tm_wday + 7 * weeks_before
    return time.strftime("%Y-%m-%d", time.localtime(noon - days * 86_400))


def short_hash(session: str) -> str:
    return f"{crc32(session.encode(errors='replace')):08x}"


def _append(path: str, data: bytes) -> int:
    """Appends in one write, and gives the offset at which that ended."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o600)
    try:
        os.write(fd, data)
        return os.lseek(fd, 0, os.SEEK_CUR)
    finally:
        os.close(fd)


def _encoded(entries: Iterable[Entry]) -> bytes:
    return "".join(
        " ".join([memory, *(f"{name}={amount}" for name, amount in counters.items())]) + "\n"
        for memory, counters in entries
    ).encode()


def _decoded(lines: Iterable[bytes]) -> Iterator[Entry]:
    """Skips the lines that are damaged or cut short."""
    for line in lines:
        memory, *words = line.decode(errors="replace").removesuffix("\n").split(" ")
        pairs = [word.partition("=") for word in words]
        is_whole = line.endswith(b"\n") and all(is_number(amount) for _, _, amount in pairs)
        if is_whole and (memory == GLOBAL or is_memory_id(memory)):
            yield memory, {name: int(amount) for name, _, amount in pairs}
