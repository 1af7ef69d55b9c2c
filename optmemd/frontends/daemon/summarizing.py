"""Keeps one store's summaries written in the background."""

import os
from collections.abc import Callable

import trio

from optmemd.core.errors import Busy, MemoError
from optmemd.frontends.daemon.watching import Hint, is_memory_file, watching
from optmemd.machine.lock import acquire
from optmemd.memory.memory import Memory
from optmemd.summarizer.backlog import Backlog
from optmemd.summarizer.calls import Halted, ModelCalls
from optmemd.summarizer.engine import Engine
from optmemd.sync.turns import Turns

GATHER_SECONDS = 0.3
PUT_OFF_SECONDS = 2
RETRY_SECONDS = 60
RESCAN_SECONDS = 600


async def keep_summarised(
    path: str, calls: ModelCalls, is_synced: bool, set_busy: Callable[[bool], object]
) -> None:
    changed = Hint()
    with Memory(path) as memory:
        turns = Turns(memory, calls.settings.number("summarizer.turn_seconds"))
        backlog = Backlog(memory, turns.is_ours if is_synced else lambda block: True)
        engine = Engine(backlog, calls, keeps_reserve=True)
        async with watching(path, changed, is_memory_file):
            try:
                while True:
                    set_busy(True)
                    if pause := await _drain(path, engine, calls):
                        await trio.sleep(pause)
                        continue
                    set_busy(backlog.any_put_off)
                    await changed.wait(PUT_OFF_SECONDS if backlog.any_put_off else RESCAN_SECONDS)
                    await trio.sleep(GATHER_SECONDS)
                    changed.clear()
            finally:
                set_busy(False)


async def _drain(path: str, engine: Engine, calls: ModelCalls) -> float:
    """Gives how long to pause. The lock keeps out another daemon, and `memo summarize`."""
    try:
        lock = await trio.to_thread.run_sync(acquire, f"{path}/.summarize.lock", 0)
        try:
            await engine.drain()
        finally:
            os.close(lock)
    except Halted:
        until_resumed = calls.resumes_at - trio.current_time()
        return until_resumed if until_resumed > 0 else RETRY_SECONDS
    except Busy:
        return PUT_OFF_SECONDS
    except (MemoError, OSError):
        return RETRY_SECONDS
    return 0
