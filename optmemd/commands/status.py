"""status: the state of the memory and of whatever serves it."""

from typing import Literal, TypedDict

from optmem_client import RELEASE
from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.text import counted
from optmemd.machine.settings import load_settings
from optmemd.machine.summarizer_health import read_health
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
    store, host = context.store, context.host
    settings = load_settings()
    link = settings.link(store.path)
    problems = [host.daemon_problem, settings.problem, store.state.fault]
    if link:
        problems += (store.state.get("sync_problems") or "").splitlines()
    summarizer: Summarizer | None = None
    if backend := settings.summarizer_backend:
        health = read_health(settings)
        halted = health.halted_because(settings)
        summarizer = {"backend": backend, "calls_today": health.calls, "halted": halted}
        given_up = map(Block.parse, health.given_up_in(store.path))
        if halted:
            problems.append(f"Agents are asked for summaries, as the summarizer stopped: {halted}")
        elif still_due := sum(not store.summaries.get(block) for block in given_up):
            blocks = counted(still_due, "block")
            problems.append(f"The summarizer left {blocks} to agents: {health.last_rejection}")
    if store.tree.out_of_step:
        problems.append("TREE/ is damaged, and memo check --repair mends it.")
    return {
        "version": RELEASE,
        "mode": "daemon" if host.daemon_pid else "direct",
        "pid": host.daemon_pid,
        "store": store.path,
        "memories": store.log.count,
        "pending": store.summaries.missing_count(),
        "conflicts": store.state.value("SELECT count(*) FROM conflicts") or 0,
        "sync": link.folder if link else None,
        "summarizer": summarizer,
        "meaning": meaning.state(store, settings, host.keeps_model),
        "problems": [str(problem) for problem in problems if problem],
    }
