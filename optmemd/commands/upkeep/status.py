"""status: whether all is well with the memory and whatever serves it, and what to do."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypedDict

from optmem_client import HARNESSES, RELEASE, folders_set_up, harness_folder, has_setup
from optmemd.commands.context import Context
from optmemd.commands.reply import Reply, Wording, shown_value
from optmemd.commands.scope import means_every_memory, other_projects
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError, explained
from optmemd.core.text import counted, harmless
from optmemd.machine import paths
from optmemd.machine.settings import Settings, load_settings
from optmemd.machine.summarizer_health import Health, read_health
from optmemd.memory.marks.problems import problems_with_corrections
from optmemd.memory.memory import Memory
from optmemd.projects.privacy import may_leave
from optmemd.retrieval.embedding import choice
from optmemd.retrieval.embedding import status as meaning
from optmemd.sync.projects import journal

_FACTS = (
    *("store", "memories", "projects", "sync", "summarizer", "meaning", "model"),
    *("mode", "pid", "version"),
)
_RECORDS_READ = 10_000  # the newest of each memory; `check` reads all


class Summarizer(TypedDict):
    backend: str
    calls_today: int
    halted: str | None


class Projects(TypedDict):
    count: int
    memories: int
    pending: int
    conflicts: int
    damaged: bool  # one cannot be found or read, or a change to them is unfinished


class Advice(TypedDict):
    message: str
    run: str  # the memo command, without the program


class Status(TypedDict):
    version: str
    mode: Literal["daemon", "direct"]
    pid: int | None
    store: str
    memories: int
    pending: int
    conflicts: int
    sync: str | None
    summarizer: Summarizer | None
    meaning: str
    model: str | None  # that meaning uses, why, and what may be downloaded
    projects: Projects | None  # the other fields leave them out, except for `problems`
    problems: list[str]
    advice: list[Advice]  # worth doing, though nothing is broken


def status(context: Context) -> Status:
    memory, host = context.memory, context.host
    settings = load_settings()
    link = settings.link(context.library.root)
    health = read_health(settings) if settings.summarizer_backend else None
    problems = [str(problem) for problem in (host.daemon_problem, settings.problem) if problem]
    problems += _problems_of(memory, settings, health)
    if link and memory.project:
        problems += memory.state.meta.sync_problems.splitlines()
    summarizer = summarizer_state(settings)
    if summarizer and (halted := summarizer["halted"]):
        problems.append(f"Agents are asked for summaries, as the summarizer stopped: {halted}")
    is_synced = may_leave(memory.path, memory.root) and not memory.is_team
    projects, their_problems = _projects(context, settings, health)
    result: Status = {
        "version": RELEASE,
        "mode": "daemon" if host.daemon_pid else "direct",
        "pid": host.daemon_pid,
        "store": memory.path,
        "memories": memory.log.count,
        "pending": memory.summaries.count_missing(),
        "conflicts": memory.count_conflicts(),
        "sync": link.folder if link and is_synced else None,
        "summarizer": summarizer,
        "meaning": meaning.state(memory, settings, host.keeps_model),
        "model": choice.described(settings) if settings.flag("search.semantic") else None,
        "projects": projects,
        "problems": problems + their_problems,
        "advice": [],
    }
    result["advice"] += _advice(result, memory.project)
    return result


def _advice(result: Status, project: str | None) -> Iterator[Advice]:
    of_projects = result["projects"]["conflicts"] if result["projects"] else 0
    if conflicts := result["conflicts"] + of_projects:
        flags = f" --project {project}" if project else " --all" if of_projects else ""
        message = f"Machines disagree: {counted(conflicts, 'conflict')} to settle."
        yield Advice(message=message, run=f"conflicts{flags}")
    if result["meaning"].startswith("unavailable"):
        yield Advice(message="Search goes by words only, as meaning is unavailable.", run="doctor")
    folders = ((n, each) for n in HARNESSES for each in (harness_folder(n), *folders_set_up(n)))
    if not any(has_setup(name, folder) for name, folder in folders):
        message = "No harness is set up, so no hook brings notes to your agents."
        yield Advice(message=message, run="setup")


def summarizer_state(settings: Settings) -> Summarizer | None:
    if not (backend := settings.summarizer_backend):
        return None
    health = read_health(settings)
    halted = health.halted_because(settings)
    return {"backend": backend, "calls_today": health.calls, "halted": halted}


def _problems_of(memory: Memory, settings: Settings, health: Health | None) -> list[str]:
    problems = [str(memory.state_fault)] if memory.state_fault else []
    problems += problems_with_corrections(memory)
    if settings.link(memory.path):
        problems += filter(None, memory.state.meta.sync_problems.splitlines())
    if health and not health.halted_because(settings):
        given_up = map(Block.parse, health.given_up_in(memory.path))
        if still_due := sum(not memory.summaries.get(block) for block in given_up):
            blocks = counted(still_due, "block")
            problems.append(f"The summarizer left {blocks} to agents: {health.last_rejection}")
    if memory.is_team and (problems_with_the_branch := _of_branch(memory)):
        problems.append(f"{problems_with_the_branch} See: memo team --project {memory.project}")
    newest = memory.log.notes(max(memory.log.count - _RECORDS_READ, 0), memory.log.count)
    if unreadable := sum(note is None for _, note in newest):
        records = counted(unreadable, "unreadable record")
        problems.append(f"LOG.txt has {records}. Run: memo check --repair")
    if memory.tree.out_of_step:
        problems.append("TREE/ is damaged, and memo check --repair mends it.")
    return problems


def _of_branch(team: Memory) -> str:
    from optmemd.team.membership import read_listing, read_membership

    try:
        membership, skipped = read_membership(team.path), read_listing(team.path).skipped
    except MemoError as error:
        return str(error)
    if membership and membership.problem:
        return membership.problem
    return f"On the branch, {counted(len(skipped), 'file')} cannot be read." if skipped else ""


def _projects(
    context: Context, settings: Settings, health: Health | None
) -> tuple[Projects | None, list[str]]:
    found = overview(context)
    totals = Projects(count=0, memories=0, pending=0, conflicts=0, damaged=bool(found.damage))
    problems = [f"{damage} Run: memo check --repair" for damage in found.damage] + found.notices
    for memory in project_memories(context):
        totals["count"] += not memory.is_team
        try:
            memory.refresh()
            totals["memories"] += memory.log.count
            totals["pending"] += memory.summaries.count_missing()
            totals["conflicts"] += memory.count_conflicts()
            its_problems = _problems_of(memory, settings, health)
        except (MemoError, OSError) as error:
            totals["damaged"] = True
            cause = explained(error, memory.path)
            its_problems = [f"{cause} Run: memo check --repair --project {memory.project}"]
        problems += [f"{memory.project}: {problem}" for problem in its_problems]
    if link := settings.link(root := context.library.root):
        of_sync: Sequence[str] = journal.Journal(root, link.memory).catalog.problems
        if totals["count"]:  # those, and each project's
            of_sync = journal.overview(root, link.memory).problems
        problems += [each for each in of_sync if each not in (*found.damage, *found.notices)]
    return (totals if totals["count"] or totals["damaged"] else None), problems


class Overview(NamedTuple):
    damage: list[str]  # to the catalog, or between it and the stores
    notices: list[str]


def overview(context: Context) -> Overview:
    root = context.library.root
    has_folder = os.path.isdir(paths.projects(root))
    if not (means_every_memory(context) and (has_folder or os.path.isdir(f"{root}/set-aside"))):
        return Overview([], [])
    context.library.global_memory.store.require_folder()
    from optmemd.projects import set_aside
    from optmemd.repair.catalog import catalog_damage

    return Overview(catalog_damage(root) if has_folder else [], set_aside.notices(root))


def project_memories(context: Context) -> Iterator[Memory]:
    """Opens each project in turn, not yet refreshed. `overview` tells of those not found."""
    projects = []
    with suppress(MemoError, OSError):
        projects = other_projects(context)
    for project in projects:
        if os.path.isdir(project.store):
            with context.library.open(project) as memory:
                yield memory


def render(result: Status, wording: Wording) -> str | Reply:
    problems, advice, projects = result["problems"], result["advice"], result["projects"]
    if problems:
        verdict = f"{counted(len(problems), 'problem needs', 'problems need')} you."
    else:
        verdict = "Nothing is broken, but there is something to do." if advice else "All is well."
    rows = [("problem", problem) for problem in problems]
    if any("memo " not in problem for problem in problems):
        rows.append(("", f"For the fixes: {wording.offer('doctor')}"))
    for each in advice:
        rows += [("advice", each["message"]), ("", f"Fix: {wording.offer(each['run'])}")]
    lines = [verdict, *_aligned(rows), "", *_aligned(_facts(result))]
    if projects and projects["damaged"]:
        error = f"The projects are damaged. {wording.run('check --repair')}\n"
        return Reply(1, "\n".join(lines) + "\n", error)
    return "\n".join(lines)


def _facts(result: Status) -> list[tuple[str, object]]:
    """Without the summaries that are pending, which no one need write until a wake asks."""
    facts: dict[str, object] = dict(result)
    if projects := result["projects"]:
        held = counted(projects["memories"], "memory", "memories")
        facts["projects"] = f"{projects['count']}, with {held}"
    return [(key, shown_value(facts[key])) for key in _FACTS if facts[key] is not None]


def _aligned(rows: Sequence[tuple[str, object]]) -> list[str]:
    return [f"{label:<12}{harmless(str(text))}" for label, text in rows]
