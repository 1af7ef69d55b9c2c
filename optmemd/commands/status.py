"""status: the state of the memory and of whatever serves it."""

from typing import Literal, TypedDict

from optmem_client import RELEASE
from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.text import counted
from optmemd.machine.settings import load_settings
from optmemd.machine.summarizer_health import read_health
from optmemd.memory.problems import problems_with_corrections
from optmemd.search import meaning


class Summarizer(TypedDict):
    backend: str
    calls_today: int
    halted: str | None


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
    problems: list[str]


def status(context: Context) -> Status:
    memory, host = context.memory, context.host
    settings = load_settings()
    link = settings.link(memory.path)
    problems = [host.daemon_problem, settings.problem, memory.state_fault]
    problems += problems_with_corrections(memory)
    if link:
        problems += memory.state.meta.sync_problems.splitlines()
    summarizer: Summarizer | None = None
    if backend := settings.summarizer_backend:
        health = read_health(settings)
        halted = health.halted_because(settings)
        summarizer = {"backend": backend, "calls_today": health.calls, "halted": halted}
        given_up = map(Block.parse, health.given_up_in(memory.path))
        if halted:
            problems.append(f"Agents are asked for summaries, as the summarizer stopped: {halted}")
        elif still_due := sum(not memory.summaries.get(block) for block in given_up):
            blocks = counted(still_due, "block")
            problems.append(f"The summarizer left {blocks} to agents: {health.last_rejection}")
    if memory.tree.out_of_step:
        problems.append("TREE/ is damaged, and memo check --repair mends it.")
    return {
        "version": RELEASE,
        "mode": "daemon" if host.daemon_pid else "direct",
        "pid": host.daemon_pid,
        "store": memory.path,
        "memories": memory.log.count,
        "pending": memory.summaries.count_missing(),
        "conflicts": memory.count_conflicts(),
        "sync": link.folder if link else None,
        "summarizer": summarizer,
        "meaning": meaning.state(memory, settings, host.keeps_model),
        "problems": [str(problem) for problem in problems if problem],
    }
