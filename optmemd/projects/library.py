"""Opens the memories in one store: the global one, and its projects'."""

import os
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from optmemd.core.names import TEAM_ID, TEAM_NAME
from optmemd.core.results import Line
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.memory.memory import Memory

if TYPE_CHECKING:
    from optmemd.projects.repository import Repository

_MOST_OPEN = 4


class Project(NamedTuple):
    """A project's memory, or that of its team. The catalog lists only the first kind."""

    id: str
    name: str  # on this machine
    store: str

    @property
    def is_team(self) -> bool:
        return self.id.endswith(TEAM_ID)

    @property
    def own(self) -> "Project":
        """The project itself, also for its team."""
        if not self.is_team:
            return self
        name = self.name.removesuffix(TEAM_NAME)
        return Project(self.id.removesuffix(TEAM_ID), name, self.store.removesuffix(TEAM_ID))

    @property
    def team(self) -> "Project":
        """Where its team's memory lies, if the user has joined one."""
        own = self.own
        return Project(own.id + TEAM_ID, own.name + TEAM_NAME, own.store + TEAM_ID)

    @property
    def has_team(self) -> bool:
        return os.path.exists(paths.membership(self.team.store))


class CheckoutMarks(Protocol):
    def mark(self, memory: Memory, line: Line) -> None: ...

    def mark_all(self, result: object) -> object: ...

    def former_paths(self, memory: Memory, path: str) -> list[str]: ...


class Library:
    """For one thread at a time.

    Only a few projects stay open. Opening more closes an earlier one's files, until it is
    refreshed again.
    """

    def __init__(self, root: str, disk: Disk | None = None) -> None:
        self.root = root
        self.today = ""  # the caller's date, by which notes expire
        self.is_hurried = False
        self.checkouts: CheckoutMarks | None = None  # during a call that shows lines
        self.callers_repositories: dict[str, Repository] = {}  # by their project's store
        self.global_memory = Memory(root, disk)
        self.disk = self.global_memory.disk
        self._open: dict[str, Memory] = {}  # least recently used first

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.global_memory.close()
        while self._open:
            self._open.popitem()[1].close()

    def open(self, project: Project | None) -> Memory:
        """None is the global memory. Refresh it before reading."""
        self.global_memory.marks.today = self.today
        self.global_memory.is_hurried = self.is_hurried
        if project is None:
            return self.global_memory
        memory = self._open.pop(project.id, None) or Memory(project.store, self.disk, self.root)
        memory.project, memory.marks.today = project.name, self.today
        memory.is_hurried = self.is_hurried
        memory.checked = partial(self._checked, memory)
        self._open[project.id] = memory
        if len(self._open) > _MOST_OPEN:
            self._open.pop(next(iter(self._open))).close()
        return memory

    def _checked(self, memory: Memory, line: Line) -> Line:
        if self.checkouts:
            self.checkouts.mark(memory, line)
        return line
