"""The memories that one call reads, with only a few of them open at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from optmemd.core.errors import MemoError, explained
from optmemd.memory.memory import Memory
from optmemd.projects.library import Library, Project

T = TypeVar("T")

_ID_BITS = 40


def key_of(position: int, note_id: int) -> int:
    """One number for a note among several memories. Only a memory's own notes are neighbours."""
    return (position << _ID_BITS) + note_id


def keys_of(position: int, note_ids: Iterable[int]) -> Iterable[int]:
    return map(key_of(position, 0).__add__, note_ids) if position else note_ids


def split_key(key: int) -> tuple[int, int]:
    return divmod(key, 1 << _ID_BITS)


def by_memory(keys: Iterable[int]) -> Iterator[tuple[int, list[int]]]:
    """Each memory's position, with the ids of its notes among these."""
    for position, group in groupby(map(split_key, sorted(keys)), itemgetter(0)):
        yield position, [note_id for _, note_id in group]


class Memories(Sequence[Memory]):
    """A memory that this gives may be closed once another is asked for."""

    def __init__(self, library: Library, projects: Sequence[Project | None]) -> None:
        """None stands for the global memory. The first has been refreshed."""
        self._library, self._projects = library, list(projects)
        self._latest = projects[0]
        self._refreshed = {projects[0]: library.open(projects[0])}
        self.notices: list[str] = []

    def __len__(self) -> int:
        return len(self._projects)

    def __getitem__(self, position: int) -> Memory:  # type: ignore[override]
        self._latest = project = self._projects[position]
        memory = self._library.open(project)
        if self._refreshed.get(project) is not memory:
            memory.refresh()
            self._refreshed[project] = memory
        return memory

    def with_the_readable(self, work: Callable[[], T]) -> T:
        """Starts again without a further project that is damaged, or was removed meanwhile."""
        while True:
            try:
                return work()
            except (MemoError, OSError):
                if not self._leave_out_if_unreadable(self._latest):
                    raise

    def _leave_out_if_unreadable(self, project: Project | None) -> bool:
        if project is None or project not in self._projects[1:]:
            return False
        try:
            self._library.open(project).refresh()
        except (MemoError, OSError) as error:
            self._projects.remove(project)
            if os.path.isdir(project.store):
                cause = explained(error, project.store)
                self.notices.append(f"The project {project.name} was left out. {cause}")
            return True
        return False
