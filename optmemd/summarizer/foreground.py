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
from optmemd.machine.lock import locked
from optmemd.machine.settings import Settings
from optmemd.machine.summarizer_health import changing_health, read_health
from optmemd.memory.memory import Memory
from optmemd.summarizer.backlog import Backlog, lock_path
from optmemd.summarizer.calls import Halted, ModelCalls, model_from
from optmemd.summarizer.cues import write_cues
from optmemd.summarizer.engine import Engine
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
    return trio.run(_try_sample, settings)


def work_off(memories: Sequence[Memory], settings: Settings, advance: Advance) -> str | None:
    """Writes every summary that is due. Gives the reason if some are left."""
    with changing_health(settings) as health:
        health.given_up.clear()
    try:
        return trio.run(_work_off, memories, settings, advance)
    except Halted as reason:
        return str(reason)


def work_off_cues(memories: Sequence[Memory], settings: Settings) -> int:
    """Writes missing cues, as far as the day's calls allow. Gives for how many notes."""
    return trio.run(_work_off_cues, memories, settings) if settings.flag("summarizer.cues") else 0


async def _work_off_cues(memories: Sequence[Memory], settings: Settings) -> int:
    calls, total = ModelCalls(settings, model_from(settings)), 0
    for memory in memories:
        # If the daemon has the lock, it does this. What else may stop it, status tells.
        with suppress(Halted, MemoError, OSError), locked(lock_path(memory.path), 0), memory:
            backlog = Backlog(memory, lambda block: True)
            while (count := await write_cues(backlog, calls)) is not None:
                total += count
    return total


async def _try_sample(settings: Settings) -> str:
    try:
        return await ModelCalls(settings, model_from(settings)).line_for(_SAMPLE)
    except (Halted, Rejected) as error:
        message = f"The summarizer does not work: {error}"
        if names := environment.left_out_of_summarizer(settings):
            message += (
                f"\nIt does not get this shell's {', '.join(names)}. "
                "Set any that it needs as summarizer.env.NAME."
            )
        raise MemoError(message, "settings") from None


async def _work_off(memories: Sequence[Memory], settings: Settings, advance: Advance) -> str | None:
    """What any wake lacks goes first, in case the day's calls run out."""
    calls = ModelCalls(settings, model_from(settings))
    problem, is_any_left = None, False
    for only_needed, memory in product((True, False), memories):
        try:
            with memory:  # closes its files
                await _drain(memory, calls, only_needed, advance)
                memory.refresh()
                if not only_needed and memory.summaries.count_missing():
                    is_any_left = True
        except (MemoError, OSError) as error:
            if not memory.project or len(memories) == 1:
                raise
            problem = f"{memory.project}: {explained(error, memory.path)}"
    return problem or (read_health(settings).last_rejection if is_any_left else None)


async def _drain(memory: Memory, calls: ModelCalls, only_needed: bool, advance: Advance) -> None:
    """Works off the backlog. While the daemon is at it, this only follows its progress."""
    backlog = Backlog(memory, lambda block: True, overrides_agents=True)
    engine = Engine(backlog, calls, keeps_reserve=False, advance=advance)
    memory.refresh()
    while True:
        pending = memory.summaries.count_missing()
        try:
            with locked(lock_path(memory.path), 0):
                return await engine.drain(only_needed)
        except Busy:
            await trio.sleep(0.2)
            memory.refresh()
            advance(pending - memory.summaries.count_missing())
