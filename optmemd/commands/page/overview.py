"""The page's first screen, which is about the whole store. Its slow parts are read apart."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from optmemd.commands.context import Context, Scope
from optmemd.commands.page.calls import as_a_user, scope_flags
from optmemd.commands.projects import list_projects
from optmemd.commands.scope import all_projects
from optmemd.commands.team.membership import state_of
from optmemd.commands.upkeep.doctor import Finding, doctor
from optmemd.commands.upkeep.stats import stats
from optmemd.commands.upkeep.status import project_memories, status
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL
from optmemd.core.text import counted
from optmemd.memory.memory import Memory
from optmemd.store.recordfile import RECORDS_PER_READ


def overview(context: Context, query: Mapping[str, str]) -> dict[str, Any]:
    """What cannot be read is left out, and `health` says why."""
    context = _of_the_store(context)
    result: dict[str, Any] = {"projects": [], "conflicts": {}, "unshared": {}, "week": None}
    projects = []
    with suppress(MemoError, OSError):
        result["projects"], projects = list_projects(context), all_projects(context)
    for project in [None, *projects]:
        with suppress(MemoError, OSError):
            (memory := context.library.open(project)).refresh()
            result["conflicts"][memory.project or GLOBAL] = memory.count_conflicts()
            if project and project.is_team:
                result["unshared"][project.own.name] = len(state_of(context, project)["waiting"])
    with suppress(MemoError, OSError):
        result["week"] = stats(context._replace(scope=Scope(is_all=True)), weeks=1)
    return result


def health(context: Context, query: Mapping[str, str]) -> dict[str, Any]:
    """What doctor finds, what only status does, and damaged records."""
    context = _of_the_store(context)
    findings = doctor(context)
    with suppress(MemoError, OSError):  # doctor has told of it
        findings += list(_only_in_status(context, findings))
    for memory in _memories(context):
        with suppress(MemoError, OSError):
            findings += _damaged_records(memory)
    # Conflicts are listed with what waits for a person.
    return {"findings": [f for f in findings if not (f["fix"] or "").startswith("memo conflicts")]}


def doubts(context: Context, query: Mapping[str, str]) -> dict[str, Any]:
    """How much a review of this memory would list."""
    found = as_a_user(context, ["review", *scope_flags(context), "-n", "1"])
    return {"pairs": found["total"], "drifted": found["total_marked"]}


def _of_the_store(context: Context) -> Context:
    return context._replace(project=None, scope=Scope())


def _memories(context: Context) -> Iterator[Memory]:
    yield context.memory
    yield from project_memories(context)


def _only_in_status(context: Context, known: list[Finding]) -> Iterator[Finding]:
    """The two word a problem differently, but end it with the same cause."""
    for problem in status(context)["problems"]:
        message, *fix = re.split(r" (?:Run|See): (?=memo )", problem, maxsplit=1)
        if not any(message.rpartition(": ")[2] in each["message"] for each in known):
            yield Finding(
                area="status", level="problem", message=message, fix=next(iter(fix), None)
            )


def _damaged_records(memory: Memory) -> Iterator[Finding]:
    memory.refresh()
    log = memory.log
    starts = range(0, log.count, RECORDS_PER_READ)
    notes = (
        note for at in starts for _, note in log.notes(at, min(at + RECORDS_PER_READ, log.count))
    )
    if damaged := sum(note is None for note in notes):
        where = memory.project or "the global memory"
        yield Finding(
            area="store",
            level="problem",
            message=f"{counted(damaged, 'record is', 'records are')} damaged in {where}.",
            fix="memo check --repair" + f" --project {where}" * bool(memory.project),
        )
