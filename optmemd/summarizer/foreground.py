"""Runs the summarizer in the foreground."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import trio

from optmemd.core.errors import Busy, MemoError, explained
from optmemd.core.lines import note_line
from optmemd.core.progress import Advance
from optmemd.core.records import Note
from optmemd.core.results import Compression
from optmemd.machine import environment
from optmemd.machine.settings import Settings
from optmemd.machine.summarizer_health import changing_health
from optmemd.memory.memory import Memory
from optmemd.summarizer.backlog import Backlog
from optmemd.summarizer.calls import Halted, ModelCalls, model_from
from optmemd.summarizer.engine import Engine, Task
from optmemd.summarizer.grounding import Rejected

_SAMPLE_NOTES = [
    Note(0, "2026-03-02", "Uploads over 8 MB fail on staging, because of the nginx body limit."),
    Note(1, "2026-03-03", "Raised the nginx body limit to 50 MB; uploads on staging work again."),
]
_SAMPLE: Compression = {
    "blocks": [{"block": "0-1", "halves": [note.date for note in _SAMPLE_NOTES]}],
    "sources": [note_line(note.id, note) for note in _SAMPLE_NOTES],
    "max_bytes": 280,
    "remaining": 0,
    "rest_can_wait": False,
}


def try_sample(settings: Settings) -> str:
    try:
        return trio.run(ModelCalls(settings, model_from(settings)).line_for, _SAMPLE)
    except (Halted, Rejected) as error:
        message = f"The summarizer does not work: {error}"
        if names := environment.left_out_of_summarizer(settings):
            message += (
                f"\nIt does not get this shell's {', '.join(names)}. "
                "Set any that it needs as summarizer.env.NAME."
            )
        raise MemoError(message, "settings") from None


def work_off(
    memories: Sequence[Memory], settings: Settings, advance: Advance
) -> tuple[int, str | None]:
    """Writes every summary that is due, then cues as far as the day's calls allow.

    Gives how many notes got cues, and what held up the summaries. Raises what ails the first
    memory, which is the one that the call means.
    """
    with changing_health(settings) as health:
        health.given_up.clear()
    try:
        return trio.run(_work_off, memories, ModelCalls(settings, model_from(settings)), advance)
    except Halted as reason:
        return 0, str(reason)


async def _work_off(
    memories: Sequence[Memory], calls: ModelCalls, advance: Advance
) -> tuple[int, str | None]:
    def engine_for(memory: Memory) -> Engine:
        backlog = Backlog(memory, lambda block: True, overrides_agents=True)
        return Engine(backlog, calls, keeps_reserve=False, advance=advance)

    cued, problem = 0, None
    for task, memory in product((Task.NEEDED, Task.OTHERS), memories):
        try:
            with memory:  # closes its files
                await _work_or_follow(engine_for(memory), task, memory, advance)
        except (MemoError, OSError) as error:
            if memory is memories[0]:
                raise
            problem = f"{memory.project}: {explained(error, memory.path)}"
    for memory in memories if calls.settings.flag("summarizer.cues") else ():
        engine = engine_for(memory)
        # If the daemon has the lock, it does this. What else may stop it, status tells.
        with suppress(Halted, MemoError, OSError), memory:
            await engine.work(Task.CUES)
        cued += engine.cued
    return cued, problem


async def _work_or_follow(engine: Engine, task: Task, memory: Memory, advance: Advance) -> None:
    """Does the task. While the daemon is at it, this only follows its progress."""
    memory.refresh()
    while True:
        pending = memory.summaries.count_missing()
        try:
            return await engine.work(task)
        except Busy:
            await trio.sleep(0.2)
            memory.refresh()
            advance(pending - memory.summaries.count_missing())
