"""status: the state of the memory and of whatever serves it."""

from typing import Literal, TypedDict

from optmem_client import RELEASE
from optmemd.commands.context import Context
from optmemd.machine.settings import load_settings


class Status(TypedDict):
    version: str
    mode: Literal["daemon", "direct"]
    pid: int | None
    store: str
    memories: int
    pending: int
    conflicts: int
    sync: str | None
    problems: list[str]


def status(context: Context) -> Status:
    store, host = context.store, context.host
    settings = load_settings()
    link = settings.link(store.path)
    problems = [host.daemon_problem, settings.problem, store.state.fault]
    if link:
        problems += (store.state.get("sync_problems") or "").splitlines()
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
        "problems": [str(problem) for problem in problems if problem],
    }
