"""A full round: the global memory, then the projects."""

from contextlib import suppress
from typing import NamedTuple

from optmemd.core.errors import Busy, MemoError, explained
from optmemd.core.progress import Advance, unwatched
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.removal import notices_of_set_aside
from optmemd.sync.folder import Folder, Paused
from optmemd.sync.overview import overview
from optmemd.sync.projects import ProjectsRound
from optmemd.sync.replica import Replica, Round


class FullRound(Round):
    """The counts of notes and summaries include the projects'."""

    project_conflicts: int


class Finished(NamedTuple):
    round: FullRound
    was_held_up: bool  # by a lock, so that another try soon will get further


def full_round(
    memory: Memory, folder: Folder, advance: Advance = unwatched, verify: bool = False
) -> Finished:
    """Raises only for the global memory. What ails a project is among the problems."""
    projects = ProjectsRound(memory, folder, advance)
    try:
        result = Replica(memory, folder).run(advance, verify)
    except (Paused, Busy):
        raise
    except (MemoError, OSError):
        with suppress(MemoError, OSError):
            projects.run()
        raise
    failure = None
    try:
        projects.run(read_catalog(memory.path).records if verify else ())
    except (MemoError, OSError) as error:
        failure = explained(error, memory.path)
    failures = [*projects.failures.values(), *filter(None, [failure])]
    locks = [str(each) for each in failures if isinstance(each, Busy)]
    listed = overview(memory.path, folder.memory)
    problems = [*result["problems"], *listed.problems, *locks]
    problems += [str(failure)] if failure else []
    problems += notices_of_set_aside(memory.path)
    combined = FullRound(
        notes_in=result["notes_in"] + projects.notes_in,
        summaries_in=result["summaries_in"] + projects.summaries_in,
        notes_out=result["notes_out"] + projects.notes_out,
        conflicts=result["conflicts"],
        problems=list(dict.fromkeys(problems)),
        project_conflicts=sum(project["conflicts"] for project in listed.projects),
    )
    return Finished(combined, was_held_up=bool(locks))
