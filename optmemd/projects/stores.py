"""The stores of the projects, and what can be told of one without opening it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from optmemd.core.blocks import level_sizes
from optmemd.core.errors import MemoError
from optmemd.core.names import is_memory_id
from optmemd.core.records import NOTE_WIDTH
from optmemd.machine import paths
from optmemd.machine.disk import Disk, Signature, open_private, signature
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import Catalog, read_catalog
from optmemd.projects.library import Project
from optmemd.store.log import Log


class Located(NamedTuple):
    """A note in any of a store's memories."""

    project: Project | None
    note_id: int

    @property
    def name(self) -> str:
        return f"{self.project.name}:{self.note_id}" if self.project else str(self.note_id)


def memories_in(root: str) -> dict[Project | None, str]:
    """The folder of each memory, whatever ails the catalog. None is the global one."""
    folder, catalog = paths.projects(root), Catalog(root)
    with suppress(MemoError):
        catalog = read_catalog(root)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    projects = map(catalog.project, filter(is_memory_id, names))
    return {None: root, **{project: project.store for project in projects}}


def logs_in(root: str, disk: Disk) -> Iterator[tuple[Project | None, Log]]:
    """One open at a time. That is much cheaper than opening the memories."""
    for project, store in memories_in(root).items():
        log = Log(store, disk)
        with closing(log):
            with suppress(OSError):  # it then reads as empty, and `check` names it
                log.refresh()
            yield project, log


@contextmanager
def open_memory(root: str, project: Project | None, disk: Disk) -> Iterator[Memory]:
    """Gives it refreshed, and so ready to be read."""
    with Memory(project.store, disk, root) if project else Memory(root, disk) as memory:
        memory.refresh()
        yield memory


def count_notes(store: str) -> int:
    log = signature(f"{store}/LOG.txt")
    return log[1] // NOTE_WIDTH if log else 0


def store_signature(store: str) -> tuple[Signature | None, ...]:
    """Changes whenever any program writes to the memory."""
    levels = [f"TREE/{size}" for size in level_sizes(count_notes(store))]
    return tuple(
        signature(f"{store}/{name}")
        for name in ["LOG.txt", "STATE.db", "MARKS.txt", "DETAILS.txt", *levels]
    )


def record_use(store: str) -> None:
    with suppress(OSError):
        os.close(open_private(f"{store}/.used", os.O_WRONLY | os.O_TRUNC))


def last_use(store: str) -> float:
    """When a note last arrived, or a session last started in it."""
    times = [0.0]
    for name in ("LOG.txt", ".used"):
        with suppress(OSError):
            times.append(os.path.getmtime(f"{store}/{name}"))
    return max(times)
