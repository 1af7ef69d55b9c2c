"""memo summarize: runs the summarizer in the foreground."""

import time
from contextlib import suppress
from typing import TypedDict

import trio

from optmemd.commands import daemon as control
from optmemd.commands.context import Context, progress
from optmemd.core.errors import Busy, MemoError
from optmemd.core.lines import note_line
from optmemd.core.records import Note
from optmemd.frontends import launch
from optmemd.machine import approved_key, environment
from optmemd.machine.lock import locked
from optmemd.machine.settings import Settings, load_settings
from optmemd.machine.summarizer_health import changing_health, read_health
from optmemd.memory.requests import Compression
from optmemd.store.store import Store
from optmemd.summarizer.backlog import Backlog
from optmemd.summarizer.calls import Halted, ModelCalls
from optmemd.summarizer.engine import Engine
from optmemd.summarizer.grounding import Rejected
from optmemd.summarizer.model import model_from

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


class Summarized(TypedDict):
    sample: str | None
    settled: int
    pending: int
    problem: str | None


def summarize(context: Context, test: bool = False) -> Summarized:
    settings = load_settings()
    if not settings.summarizer_backend:
        raise settings.problem or MemoError(
            "No summarizer is set. Set summarizer.url and summarizer.model, or summarizer.command.",
            "settings",
        )
    if test:
        sample = trio.run(_try_sample, settings)
        _require_key_in_daemon(settings)
        return {"sample": sample, "settled": 0, "pending": 0, "problem": None}
    store = context.store
    store.refresh()
    before = store.summaries.missing_count()
    with changing_health(settings) as health:
        health.given_up.clear()
    problem = _work_off(store, settings, before)
    store.refresh()
    pending = store.summaries.missing_count()
    if pending and not problem:
        problem = read_health(settings).last_rejection
    return {
        "sample": None,
        "settled": max(before - pending, 0),
        "pending": pending,
        "problem": problem,
    }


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


def _require_key_in_daemon(settings: Settings) -> None:
    """The test must not pass on a key that the daemon lacks."""
    if settings.text("summarizer.key_file") or not approved_key.in_this_process(settings):
        return
    with suppress(launch.Unavailable):
        if control.hand_over_key():
            return
    raise MemoError(
        f"The summarizer works with this shell's {settings.text('summarizer.key_env')}, but the "
        "daemon does not take it, as a service never does. Use summarizer.key_file.",
        "settings",
    )


def _work_off(store: Store, settings: Settings, pending: int) -> str | None:
    """While the daemon is at it, only shows its progress."""

    async def drain() -> None:
        backlog = Backlog(store, lambda block: True, overrides_agents=True)
        await Engine(backlog, ModelCalls(settings, model_from(settings)), False, advance).drain()

    with progress("Summarizing", pending, " blocks") as advance:
        while True:
            try:
                with locked(f"{store.path}/.summarize.lock", 0):
                    trio.run(drain)
                return None
            except Halted as reason:
                return str(reason)
            except Busy:
                time.sleep(0.2)
                store.refresh()
                advance(pending - (pending := store.summaries.missing_count()))
