"""Which past sessions, and which of their steps, are a project's."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from zlib import crc32

from optmem_client import home
from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.lessons.steps import Session, Step
from optmemd.lessons.transcripts import claude, codex, gemini, opencode, pi, reverts
from optmemd.projects.catalog import read_catalog
from optmemd.projects.places import Place, own_key, place_of
from optmemd.projects.privacy import closed_places, is_private, private_folder_around
from optmemd.projects.resolution import project_at

_RUNNING_SECONDS = 600  # since a session was written, for it to be the caller's


class Past:
    """What has happened in the project of a place. That need not have a memory yet."""

    def __init__(self, store: str, place: Place) -> None:
        self._catalog, self._place = read_catalog(store), place
        self._project = project_at(self._catalog, place)
        self._is_private = bool(private_folder_around(self._catalog, place))
        self._private_sign = self._sign_of_other_private_places()
        self._is_own = cache(self._judge)
        self.privacy = crc32(str(sorted(closed_places(self._catalog))).encode())  # as it is now
        self.problems: list[str] = []  # with sources that could not be read

    def sessions(self, caller: str = "") -> list[Session]:
        """Those that began in the project, and its reverts. `caller` is "HARNESS SESSION"."""
        place = self._place
        found = _on_this_machine([place.folder, place.checkout, place.root], self.problems)
        own = [session for session in found if self._is_own(session.folder)]
        current = _current(own, *caller.partition(" ")[::2])
        return [*(each for each in own if each not in current), *reverts.sessions(place)]

    def steps(self, session: Session, start: int, advance: Advance) -> Iterator[Step]:
        """Those that were taken in the project, and did not reach into another.

        After one that did, the agent's words may tell of it, so they go too until the user speaks.
        Once a private place is named, any later step may tell of it, so the session ends there.
        """
        has_strayed = False
        for step in session.read(start, advance):
            if self._private_sign and self._private_sign.search(f"{step.folder} {step.text}"):
                return
            strays = False in map(self._is_own, (step.folder, *step.paths))
            has_strayed = strays or (has_strayed and step.kind != "user")
            is_tainted = strays or (has_strayed and step.kind == "agent")
            if self._is_own(step.folder) and not is_tainted and step.kind != "look":
                yield step

    def _sign_of_other_private_places(self) -> re.Pattern[str] | None:
        """Matches a path into one, however it is reached, and the id of one of its notes."""
        catalog, root, signs = self._catalog, self._place.root, []
        for project in catalog.projects():
            folder = catalog.folders.get(project.id, "")
            if project == self._project or not is_private(catalog, project.id):
                continue
            signs.append(rf"#{re.escape(project.name)}(?:@team)?:\d")
            if folder and not f"{root}/".startswith(f"{folder}/"):
                relative = rf"\.\./(?:[^\s/]+/){{0,8}}{re.escape(os.path.basename(folder))}"
                signs.append(rf"(?:{_spellings(folder)}|{relative})(?![\w-])")
            if folder.startswith(f"{root}/"):
                inner = re.escape(folder.removeprefix(f"{root}/"))
                signs.append(rf"(?<![\w-]){inner}/|(?:-C|cd) (?:\./)?{inner}(?![\w-])")
        return re.compile("|".join(signs)) if signs else None

    def _judge(self, folder: str) -> bool | None:
        """Whether the folder is the project's. None if it is nobody's, as /tmp is."""
        try:
            return self._judge_place(place_of(folder)) if os.path.isabs(folder) else False
        except (MemoError, OSError, ValueError):
            return False

    def _judge_place(self, place: Place) -> bool | None:
        if project := project_at(self._catalog, place):
            return project == self._project
        if private_folder_around(self._catalog, place) and not self._is_private:
            return False
        if place.repository:
            return not self._project and own_key(place) == own_key(self._place)
        if not self._place.repository and f"{place.folder}/".startswith(f"{self._place.folder}/"):
            return place.folder == self._place.folder or self._is_own(os.path.dirname(place.folder))
        return False if private_folder_around(self._catalog, place) else None


def _spellings(folder: str) -> str:
    """A pattern for the folder's whole path."""
    rest = folder.removeprefix(os.path.realpath(home()))
    homes = rf"(?:~|HOME\W{{0,2}}|{re.escape(home())})"
    return re.escape(folder) + (f"|{homes}{re.escape(rest)}" if rest != folder else "")


def count_sessions(store: str, folder: str | None = None) -> Counter[str]:
    """By harness, those on this machine or in the folder's project. It reads only their starts."""
    try:
        if folder is None:
            found = _on_this_machine([], [])
        else:
            place = place_of(folder)
            found = [] if place.is_nowhere else Past(store, place).sessions()
    except (MemoError, OSError):
        found = []
    return Counter(session.harness for session in found if session.harness != "git")


def _on_this_machine(known_folders: list[str], problems: list[str]) -> list[Session]:
    readers: list[Callable[[], Iterator[Session]]] = [
        claude.sessions,
        codex.sessions,
        partial(gemini.sessions, known_folders),
        opencode.sessions,
        partial(opencode.sessions, "kilo"),
        pi.sessions,
    ]
    found: list[Session] = []
    for reader in readers:
        try:
            found += reader()
        except (MemoError, OSError) as error:
            problems.append(str(error))
    return found


def _current(sessions: list[Session], harness: str, session_id: str) -> list[Session]:
    """The caller's own. Where its harness tells no id, that is the one written just now."""
    own = [session for session in sessions if session.harness == harness]
    if session_id:
        return [session for session in own if session.id == session_id]
    running = (session for session in own if time.time() - session.changed < _RUNNING_SECONDS)
    return sorted(running, key=lambda session: session.changed)[-1:]
