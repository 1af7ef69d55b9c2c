"""Where the excerpts are, and which have been given. Its files hold numbers and hashes, no text.

Both are kept by session and not by project, so they hold when a project starts, moves or merges.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from optmem_client import content
from optmemd.core.keys import hashed
from optmemd.lessons.steps import Session
from optmemd.machine.disk import Disk
from optmemd.machine.lock import locked

FOLDER = ".learned-1"
_MOST_OFFERS = 32
_LOCK_SECONDS = 5


class Entry(NamedTuple):
    """An excerpt, without its words."""

    gist: str
    worth: float
    day: int  # as in 20260131
    size: int  # of its text, in bytes
    start: int  # in its session
    parts: list[list[int]]  # each step's checksum, and its room


class Position(NamedTuple):
    given: set[str]  # keys, from `key_of`
    offers: dict[str, list[str]]  # by a batch's name, the keys that it will add to those


def key_of(session: Session, entry: Entry) -> str:
    return _hash(session.harness, session.id, entry.gist)[:16]


def name_of_batch(keys: Iterable[str]) -> str:
    return _hash(*keys)[:6]


class Index:
    """A read-only one reads what is there, and keeps nothing.

    What was found under another `privacy` is void, since it may tell of a place now private.
    """

    def __init__(self, store: str, disk: Disk, privacy: int, is_readonly: bool) -> None:
        self._privacy = privacy
        self._folder, self._disk, self._is_readonly = f"{store}/{FOLDER}", disk, is_readonly

    def entries(self, session: Session) -> list[Entry] | None:
        """None if the session has not been read as it is now."""
        with suppress(ValueError, TypeError):
            signature, rows = json.loads(content(self._path(_name_of(session))))
            if signature == self._signature(session):
                return [Entry(*row) for row in rows]
        return None

    def keep(self, session: Session, entries: list[Entry]) -> None:
        self._write(_name_of(session), [self._signature(session), entries])

    def position(self) -> Position:
        """A damaged one is the start: nothing is skipped."""
        with suppress(ValueError, TypeError):
            given, offers = json.loads(content(self._path("position")))
            return Position(set(given), dict(offers))
        return Position(set(), {})

    @contextmanager
    def moving(self) -> Iterator[Position]:
        """Gives the position, to be changed in place."""
        if self._is_readonly:
            yield self.position()
            return
        self._disk.make_folder(self._folder)
        with locked(f"{self._folder}/lock", _LOCK_SECONDS):
            yield (position := self.position())
            offers = dict(list(position.offers.items())[-_MOST_OFFERS:])
            self._write("position", [sorted(position.given), offers])

    def _signature(self, session: Session) -> list[float]:
        return [session.size, session.changed, self._privacy]

    def _write(self, name: str, value: object) -> None:
        if not self._is_readonly:
            self._disk.make_folder(self._folder)
            self._disk.publish(self._path(name), [json.dumps(value).encode()])

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name}.json"


def _name_of(session: Session) -> str:
    return _hash(session.harness, session.id)


def _hash(*texts: str) -> str:
    return hashed(b"learned", ascii(texts).encode()).hex()
