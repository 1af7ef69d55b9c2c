"""What each call adds to the counts that `stats` shows."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from optmemd.commands.arguments import Call
from optmemd.commands.context import Context, Request
from optmemd.commands.scope import here_if_any, memory_named
from optmemd.core.names import GLOBAL
from optmemd.core.results import Line
from optmemd.machine.usage import CALLER, NOTE, SESSION, Entry, Usage, short_hash

_MOST_RECALLED = 20  # by one call. A regex that lists more has not singled them out


class Answered(NamedTuple):
    call: Call
    context: Context
    result: Any
    output: str = ""


def count(calls: Sequence[Answered]) -> None:
    """Counts successful calls on one store, in one write. It never fails."""
    with suppress(Exception):
        if entries := [entry for each in calls for entry in _entries(*each)]:
            request = calls[0].context.request
            Usage(request.store).add(request.today, entries)


def _entries(call: Call, context: Context, result: Any, output: str) -> Iterator[Entry]:
    request = context.request
    if call.name == "note":
        saver = {_saver(request): 1} if _is_an_agents(request) else {}
        yield _project_of(context, result), {"notes": 1, **saver}
    elif call.as_json or not output:  # a program reads it
        return
    elif call.name.startswith("hook "):
        yield from _of_hook(call, context, result, output)
    elif not (_is_an_agents(request) and "agents" in call.command.open_to):
        return
    elif call.name == "wake":
        # In a harness that is set up, the hook has counted the session, under an id unknown here.
        session = _session(request) or ("" if request.agent else _caller(request))
        yield _project_of(context, result), {"wake": _size(output), **_present(session)}
    elif call.command.writes and call.name != "learn":
        saver = {_saver(request): 1} if call.name == "amend" else {}
        yield _project_of(context, result), {"upkeep": 1, **saver}
    else:
        reader = context if context.project else here_if_any(context)
        yield _project_of(reader), {"lookup": _size(output)}
        if call.name in ("search", "recall") and len(result["lines"]) <= _MOST_RECALLED:
            yield from _recalled(context, result["lines"])


def _of_hook(call: Call, context: Context, result: Any, output: str) -> Iterator[Entry]:
    import json

    event = json.loads(context.request.stdin)  # without one, no harness has called
    size = _size(_longest_text(json.loads(output)) if output.startswith("{") else output)
    if call.name == "hook session-start":
        session = str(event.get("session_id") or _session(context.request))
        yield _project_of(context, result), {"wake": size, **_present(session)}
        return
    if os.path.isabs(folder := str(event.get("cwd"))) and os.path.isdir(folder):
        context = context._replace(request=context.request._replace(cwd=folder))
    yield _project_of(here_if_any(context)), {result.get("kind") or "command": size}
    yield from _recalled(context, [*result["held"], *result.get("lines", [])])


def _recalled(context: Context, lines: list[Line]) -> Iterator[Entry]:
    for line in lines:
        if line["kind"] == "note":
            memory = memory_named(context, line["project"]).id if "project" in line else GLOBAL
            yield memory, {f"{NOTE}{line['first']}": 1}


def _project_of(context: Context, result: object = None) -> str:
    """The result names a project that the call has started, or has found for itself."""
    if context.project:
        return context.project.own.id
    name = result.get("project") if isinstance(result, dict) else None
    return memory_named(context, name).own.id if name else GLOBAL


def _is_an_agents(request: Request) -> bool:
    return request.may_be_an_agents or request.voice == "tools"


def _session(request: Request) -> str:
    return request.harness.partition(" ")[2]


def _caller(request: Request) -> str:
    """Stands in for a session's id. It is a process or a folder, so it holds only for a day."""
    return f"{request.today} {request.caller}"


def _present(session: str) -> dict[str, int]:
    return {SESSION + short_hash(session[:64]): 0} if session else {}


def _saver(request: Request) -> str:
    if session := _session(request):
        return SESSION + short_hash(session)
    return CALLER + short_hash(_caller(request)[:64])


def _longest_text(reply: object) -> str:
    """The part of a hook's JSON that the model gets, whatever the harness calls it."""
    if isinstance(reply, dict):
        return max(map(_longest_text, reply.values()), key=len, default="")
    return str(reply)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
