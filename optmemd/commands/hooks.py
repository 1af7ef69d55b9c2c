"""The commands that a harness runs as hooks. Neither ever fails a session."""

import json
import sys
from typing import TypedDict

from optmemd.commands.arguments import HelpWanted, parse
from optmemd.commands.context import Context
from optmemd.commands.table import COMMANDS
from optmemd.core.errors import MemoError
from optmemd.memory.layout import remember_hook_lines
from optmemd.memory.wake import Wake, wake

# Claude Code takes 10,000 characters and Codex about 10,000 bytes; Gemini CLI takes more.
WAKE_BYTES = {"text": 9400, "cursor": 9400, "gemini": 24_000}
_MAX_EVENT_BYTES = 1 << 24


class SessionStart(TypedDict):
    reply: str
    wake: Wake | None
    problem: str | None


def session_start(context: Context, reply: str = "text") -> SessionStart:
    memory = context.memory
    if reply not in WAKE_BYTES:
        problem = f"--reply takes one of {', '.join(WAKE_BYTES)}."
        return {"reply": "text", "wake": None, "problem": problem}
    try:
        memory.refresh()
        result = wake(memory, context.session, max_bytes=WAKE_BYTES[reply])
        if not context.request.readonly:
            remember_hook_lines(memory, result["lines"])
    except Exception as error:
        cause = str(error) if isinstance(error, MemoError | OSError) else type(error).__name__
        return {"reply": reply, "wake": None, "problem": cause}
    return {"reply": reply, "wake": result, "problem": None}


def pre_tool_use(context: Context) -> str | None:
    """What a Claude Code or Codex subagent may not run, if the event on stdin is such a call."""
    from optmemd.harnesses.guard import is_writing_tool, memo_calls

    try:
        event = json.loads(sys.stdin.buffer.read(_MAX_EVENT_BYTES))
        if not event.get("agent_id"):
            return None
        if is_writing_tool(tool := event["tool_name"]):
            return str(tool)
        calls = memo_calls(event["tool_input"]["command"]) if tool == "Bash" else ()
        return next((f"memo {argv[0]}" for argv in calls if _is_writing(argv)), None)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _is_writing(argv: list[str]) -> bool:
    try:
        call = parse(argv)
    except HelpWanted:
        return len(argv) > 2 and _is_writing([word for word in argv if not word.startswith("-")])
    except MemoError:  # the shell may yet make sense of it
        names = (name for name in (argv[0], " ".join(argv[:2])) if name in COMMANDS)
        return any(COMMANDS[name].writes for name in names)
    return call.is_writing
