"""Opens the memories in one store: the global one, and its projects'."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from optmemd.core.results import Line
from optmemd.machine.disk import Disk
from optmemd.memory.memory import Memory

if TYPE_CHECKING:
    from optmemd.projects.repository import Repository

_MOST_OPEN = 4


class Project(NamedTuple):
    id: str
    name: str  # on this machine
    store: str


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
