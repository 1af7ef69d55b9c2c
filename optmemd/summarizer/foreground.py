"""Runs the summarizer in the foreground."""

import time

import trio

from optmemd.core.errors import Busy, MemoError
from optmemd.core.lines import note_line
from optmemd.core.progress import Advance
from optmemd.core.records import Note
from optmemd.machine import environment
from optmemd.machine.lock import locked
from optmemd.machine.settings import Settings
from optmemd.machine.summarizer_health import changing_health, read_health
from optmemd.memory.memory import Memory
from optmemd.memory.requests import Compression
from optmemd.summarizer.backends import model_from
from optmemd.summarizer.backlog import Backlog
from optmemd.summarizer.calls import Halted, ModelCalls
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
}


def try_sample(settings: Settings) -> str:
    return trio.run(_try_sample, settings)


def work_off(memory: Memory, settings: Settings, advance: Advance) -> str | None:
    """Writes every summary that is due. Gives the reason if some are left."""
    with changing_health(settings) as health:
        health.given_up.clear()
    halted = _drain(memory, settings, advance)
    memory.refresh()
    if halted or not memory.summaries.count_missing():
        return halted
    return read_health(settings).last_rejection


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


def _drain(memory: Memory, settings: Settings, advance: Advance) -> str | None:
    """While the daemon is at it, only follows its progress."""

    async def drain() -> None:
        backlog = Backlog(memory, lambda block: True, overrides_agents=True)
        calls = ModelCalls(settings, model_from(settings))
        await Engine(backlog, calls, keeps_reserve=False, advance=advance).drain()

    while True:
        pending = memory.summaries.count_missing()
        try:
            with locked(f"{memory.path}/.summarize.lock", 0):
                trio.run(drain)
            return None
        except Halted as reason:
            return str(reason)
        except Busy:
            time.sleep(0.2)
            memory.refresh()
            advance(pending - memory.summaries.count_missing())
