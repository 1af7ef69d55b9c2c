"""What each kind of session is given at its start."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.hooks.session import render_session_start, session_start
from optmemd.commands.lookup.wake import render_wake, wake
from optmemd.commands.reply import Wording
from optmemd.core.lines import format_line
from optmemd.core.results import Line, Wake
from optmemd.memory.wake import wake as waking


class Given(TypedDict):
    reader: str  # "wake", "alone", or the hook's --reply
    lines: list[Line]
    notices: list[str]
    text: str
    bytes: int
    parts: int


def wakes(context: Context) -> list[Given]:
    """What an agent gets from the command and the hook. The command first: it may join blocks."""
    by_command = _by_command(context)
    return [_by_hook(context, "text"), _by_hook(context, "gemini"), by_command]


def wake_alone(context: Context) -> Given:
    """The wake of this memory without the global one, which is never read."""
    alone, session = [waking.AsOf(context.memory, context.memory.log.count)], context.session
    parts = [first := waking.wake(alone, session)]
    parts += [waking.wake(alone, session, part) for part in range(2, first["parts"] + 1)]
    lines = [format_line(line) for part in parts for line in part["lines"]]
    return {**_given("alone", parts, [*lines, *parts[-1]["notices"]]), "parts": 1}


def _by_command(context: Context) -> Given:
    parts = [first := wake(context)]
    for part in range(2, first["parts"] + 1):
        others = first.get("global_memories"), first.get("team_memories")
        parts.append(wake(context, part, first["memories"], *others))
    wording = Wording(context.request, context.memory.project)
    return _given("wake", parts, [render_wake(part, wording) for part in parts])


def _by_hook(context: Context, reply: str) -> Given:
    unrecorded = context._replace(request=context.request._replace(readonly=True))
    result = session_start(unrecorded, reply)
    wording = Wording(context.request, context.memory.project)
    text = render_session_start({**result, "reply": "text"}, wording)
    given = _given(reply, [result["wake"]] if result["wake"] else [], [text])
    return {**given, "notices": [*given["notices"], *filter(None, [result["problem"]])], "parts": 1}


def _given(reader: str, parts: list[Wake], printed: list[str]) -> Given:
    text = "".join(f"{each}\n" for each in printed)
    return {
        "reader": reader,
        "lines": [line for part in parts for line in part["lines"]],
        "notices": parts[-1]["notices"] if parts else [],
        "text": text,
        "bytes": len(text.encode(errors="replace")),
        "parts": len(parts),
    }
