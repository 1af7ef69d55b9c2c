"""summarize: run the summarizer in the foreground."""

from contextlib import suppress
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.daemon import hand_over_key
from optmemd.core.errors import MemoError, Unavailable
from optmemd.machine import approved_key
from optmemd.machine.settings import Settings, load_settings
from optmemd.summarizer.foreground import try_sample, work_off


class Summarized(TypedDict):
    sample: str | None
    settled: int
    pending: int
    problem: str | None


def summarize(context: Context, test: bool = False) -> Summarized:
    settings, memory = load_settings(), context.memory
    if not settings.summarizer_backend:
        raise settings.problem or MemoError(
            "No summarizer is set. Set summarizer.url and summarizer.model, or summarizer.command.",
            "settings",
        )
    if test:
        sample = try_sample(settings)
        _require_key_in_daemon(context, settings)
        return {"sample": sample, "settled": 0, "pending": 0, "problem": None}
    memory.refresh()
    before = memory.summaries.count_missing()
    with progress("Summarizing", before, " blocks") as advance:
        problem = work_off(memory, settings, advance)
    pending = memory.summaries.count_missing()
    settled = max(before - pending, 0)
    return {"sample": None, "settled": settled, "pending": pending, "problem": problem}


def _require_key_in_daemon(context: Context, settings: Settings) -> None:
    """The test must not pass on a key that the daemon lacks."""
    if settings.text("summarizer.key_file") or not approved_key.in_this_process(settings):
        return
    with suppress(Unavailable):
        if hand_over_key(context.host.servers):
            return
    raise MemoError(
        f"The summarizer works with this shell's {settings.text('summarizer.key_env')}, but the "
        "daemon does not take it, as a service never does. Use summarizer.key_file.",
        "settings",
    )
