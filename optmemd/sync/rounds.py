"""A full round: what holds for the whole store, the global memory, then the projects."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from optmemd.core.errors import Busy, MemoError, explained
from optmemd.core.progress import Advance, unwatched
from optmemd.machine import paths
from optmemd.memory.memory import Memory
from optmemd.projects import set_aside
from optmemd.projects.catalog import read_catalog
from optmemd.projects.erasure import finish_erasures
from optmemd.projects.moves import follow_moves
from optmemd.projects.removal import drop_removed_from_set_aside
from optmemd.sync.format.bulletins import publish_bulletin, take_in_bulletins
from optmemd.sync.format.folder import Folder, Paused
from optmemd.sync.projects.journal import overview
from optmemd.sync.projects.rounds import ProjectsRound
from optmemd.sync.replica.replica import Replica, Round


class FullRound(Round):
    """The counts of notes and summaries include the projects'."""

    project_conflicts: int


class Finished(NamedTuple):
    round: FullRound
    failures: dict[str | None, MemoError]  # by a project's id, or None for what concerns them all

    @property
    def was_held_up(self) -> bool:
        """By a lock, so that another try soon will get further."""
        return any(isinstance(each, Busy) for each in self.failures.values())


def full_round(
    memory: Memory, folder: Folder, advance: Advance = unwatched, verify: bool = False
) -> Finished:
    """Raises only for the global memory. What ails a project is among the problems."""
    root, disk = memory.path, folder.disk
    projects, failures = ProjectsRound(memory, folder, advance), dict[str | None, MemoError]()

    @contextmanager
    def isolated() -> Iterator[None]:
        try:
            yield
        except (MemoError, OSError) as error:
            failures[None] = explained(error, root)

    with isolated():
        folder.require_mounted()
        take_in_bulletins(root, folder)
    may_publish_projects = not failures  # else one of them may have become private
    with isolated():
        finish_erasures(root, disk)
    try:
        result = Replica(memory, folder).run(advance, verify)
    except (Paused, Busy):
        raise
    except (MemoError, OSError):
        with suppress(MemoError, OSError):
            publish_bulletin(root, folder)
            if may_publish_projects:
                projects.run()
        raise
    with isolated():
        if may_publish_projects:
            projects.run(read_catalog(root).records if verify else ())
            drop_removed_from_set_aside(root, disk)
            was_unswept = os.path.exists(paths.unswept_marker(root))
            finish_erasures(root, disk)
            if follow_moves(root, disk) or was_unswept:
                projects.run()
                Replica(memory, folder).run(advance)
    with isolated():
        publish_bulletin(root, folder)
    failures |= projects.failures.items()
    listed = overview(root, folder.memory)
    unlisted = [str(why) for key, why in failures.items() if not key or isinstance(why, Busy)]
    problems = [*result["problems"], *listed.problems, *unlisted, *set_aside.notices(root)]
    combined = FullRound(
        notes_in=result["notes_in"] + projects.notes_in,
        summaries_in=result["summaries_in"] + projects.summaries_in,
        notes_out=result["notes_out"] + projects.notes_out,
        conflicts=result["conflicts"],
        problems=list(dict.fromkeys(problems)),
        project_conflicts=sum(project["conflicts"] for project in listed.projects),
    )
    return Finished(combined, failures)
