"""summarize: run the summarizer in the foreground."""

from contextlib import suppress
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.scope import other_projects
from optmemd.commands.setup.daemon import hand_over_key
from optmemd.core.errors import MemoError, Unavailable, explained
from optmemd.core.text import counted
from optmemd.machine import approved_key
from optmemd.machine.settings import Settings, load_settings
from optmemd.machine.summarizer_health import read_health
from optmemd.memory.memory import Memory
from optmemd.projects.privacy import may_leave
from optmemd.summarizer.backlog import require_sendable
from optmemd.summarizer.foreground import try_sample, work_off


class Summarized(TypedDict):
    sample: str | None
    settled: int
    pending: int
    cued: int  # notes
    problem: str | None
    private: list[str]  # the projects that were left to agents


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
        return Summarized(sample=sample, settled=0, pending=0, cued=0, problem=None, private=[])
    memory.refresh()
    require_sendable(memory)
    backlogs, private, unreadable = _backlogs(context)
    before = sum(backlogs.values())
    with progress("Summarizing", before, " blocks") as advance:
        cued, problem = work_off(list(backlogs), settings, advance)
    for each in backlogs:
        with suppress(MemoError, OSError):  # `work_off` has named it
            backlogs[each] = _pending(each)
    pending = sum(backlogs.values())
    settled = max(before - pending, 0)
    problem = problem or (read_health(settings).last_rejection if pending else None) or unreadable
    return Summarized(
        sample=None, settled=settled, pending=pending, cued=cued, problem=problem, private=private
    )


def _backlogs(context: Context) -> tuple[dict[Memory, int], list[str], str | None]:
    """How many summaries each memory lacks, the projects left out, and why one cannot be read."""
    pending, private, problem = {context.memory: _pending(context.memory)}, [], None
    try:
        projects = other_projects(context)
    except (MemoError, OSError) as error:
        return pending, [], str(explained(error, context.library.root))
    for project in projects:
        memory = context.library.open(project)
        try:
            if not may_leave(memory.path, memory.root):
                private.append(project.name)
            else:
                pending[memory] = _pending(memory)
        except (MemoError, OSError) as error:
            problem = f"{project.name}: {explained(error, memory.path)}"
    return pending, private, problem


def _pending(memory: Memory) -> int:
    with memory:  # closes its files
        memory.refresh()
        return memory.summaries.count_missing()


def _require_key_in_daemon(context: Context, settings: Settings) -> None:
    """Refuses if the daemon lacks this shell's key, on which the test would wrongly pass."""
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


def render(result: Summarized, wording: Wording) -> str | Reply:
    if result["sample"]:
        return f"The summarizer works. Its line for the sample:\n  {result['sample']}"
    text = f"Settled {counted(result['settled'], 'block')}; {result['pending']} still due."
    if result["cued"]:
        text += f" Wrote cues for {counted(result['cued'], 'note')}."
    if private := len(result["private"]):
        text += f" Left {counted(private, 'private project')} to agents."
    if not result["problem"]:
        return text
    return Reply(1, text + "\n", f"The summarizer stopped: {result['problem']}\n")
