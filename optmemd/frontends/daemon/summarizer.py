"""Keeps the summaries of one store, and of its projects, written in the background."""

from collections.abc import Callable

import trio

from optmemd.frontends.daemon.watches import (
    Wakeup,
    gather,
    is_memory_file,
    watching,
    watching_store,
)
from optmemd.machine import paths
from optmemd.memory.memory import Memory
from optmemd.summarizer.backlog import PUT_OFF_SECONDS, Backlog
from optmemd.summarizer.calls import Halted, ModelCalls
from optmemd.summarizer.rounds import RETRY_SECONDS, Rounds
from optmemd.sync.replica.turns import Turns

GATHER_SECONDS = 0.3
RESCAN_SECONDS = 600


async def keep_summarised(
    root: str, calls: ModelCalls, is_synced: bool, used: Wakeup, set_busy: Callable[[bool], object]
) -> None:
    def open_backlog(memory: Memory) -> Backlog:
        if not is_synced:
            return Backlog(memory, lambda block: True)
        turns = Turns(memory, calls.settings.number("summarizer.turn_seconds"))
        return Backlog(memory, turns.is_ours)

    def matters(path: str) -> bool:
        return is_memory_file(path) or path == paths.bell(root)

    changed, rounds = Wakeup(), Rounds(root, calls, open_backlog)
    async with (
        watching_store(root, changed, matters) as is_watched,
        watching(f"{root}/TREE", changed, recursive=False),
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(_rescan_after_use, used, changed)
        try:
            while True:
                set_busy(True)
                try:
                    await rounds.work()
                except Halted:
                    until_resumed = calls.resumes_at - trio.current_time()
                    await trio.sleep(until_resumed if until_resumed > 0 else RETRY_SECONDS)
                    continue
                pause = max(rounds.retry_at - trio.current_time(), 0)
                set_busy(pause <= PUT_OFF_SECONDS)
                await changed.wait(pause if is_watched else min(pause, RESCAN_SECONDS))
                await gather(GATHER_SECONDS, rounds.memories)
                changed.clear()
        finally:
            set_busy(False)
            rounds.close()


async def _rescan_after_use(used: Wakeup, changed: Wakeup) -> None:
    """Rescans a while after each use, since a watch ends silently when its folder is replaced."""
    while True:
        await used.wait()
        await trio.sleep(RESCAN_SECONDS)
        changed.set()
