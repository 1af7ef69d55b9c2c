"""What each kind of session is given at its start."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.hooks import session as hooks
from optmemd.commands.hooks.session import render_session_start
from optmemd.commands.lookup import wake
from optmemd.commands.lookup.wake import render_wake
from optmemd.commands.reply import Wording
from optmemd.core.lines import format_line
from optmemd.core.results import Line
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
    lines, notices = [line for part in parts for line in part["lines"]], parts[-1]["notices"]
    text = "".join(f"{line}\n" for line in [*map(format_line, lines), *notices])
    return {
        "reader": "alone",
        "lines": lines,
        "notices": notices,
        "text": text,
        "bytes": len(text.encode(errors="replace")),
        "parts": 1,
    }


def _by_command(context: Context) -> Given:
    parts = [first := wake.wake(context)]
    for part in range(2, first["parts"] + 1):
        parts.append(wake.wake(context, part, first["memories"], first.get("global_memories")))
    text = "".join(f"{render_wake(part, _wording(context))}\n" for part in parts)
    return {
        "reader": "wake",
        "lines": [line for part in parts for line in part["lines"]],
        "notices": parts[-1]["notices"],
        "text": text,
        "bytes": len(text.encode(errors="replace")),
        "parts": len(parts),
    }


def _by_hook(context: Context, reply: str) -> Given:
    unrecorded = context._replace(request=context.request._replace(readonly=True))
    result = hooks.session_start(unrecorded, reply)
    text = render_session_start({**result, "reply": "text"}, _wording(context)) + "\n"
    notices = result["wake"]["notices"] if result["wake"] else []
    return {
        "reader": reply,
        "lines": result["wake"]["lines"] if result["wake"] else [],
        "notices": [*notices, *filter(None, [result["problem"]])],
        "text": text,
        "bytes": len(text.encode(errors="replace")),
        "parts": 1,
    }


def _wording(context: Context) -> Wording:
    return Wording(context.request, context.memory.project)
