"""hook pre-tool-use: deny a subagent's writes, and refuse a command once for its notes."""

import json
import os
import sys
from contextlib import suppress
from typing import TypedDict

from optmem_client import MAX_GUARDED_BYTES
from optmemd.commands.arguments import HelpWanted, parse
from optmemd.commands.checkouts import plea_to_correct
from optmemd.commands.context import Context
from optmemd.commands.hooks.held import held_notes
from optmemd.commands.reply import Wording, labelled
from optmemd.commands.table import COMMANDS, writing_tools
from optmemd.core.errors import MemoError
from optmemd.core.results import Line
from optmemd.harnesses.events import SETTING_FOR, event_of
from optmemd.harnesses.guard import is_our_tool, memo_calls
from optmemd.machine.settings import load_settings


class Verdict(TypedDict):
    denied: str | None  # the write that a subagent may not make
    held: list[Line]
    reply: str


def pre_tool_use(context: Context, reply: str = "json") -> Verdict:
    sent = context.request.stdin or sys.stdin.buffer.read(MAX_GUARDED_BYTES)
    verdict = Verdict(denied=_subagents_write(sent), held=[], reply=reply)
    with suppress(Exception):  # whatever fails, the command runs, and its notes come afterwards
        event, is_writable = event_of(sent), os.access(context.library.root, os.W_OK)
        may_hold = is_writable and load_settings().flag(SETTING_FOR["command"])
        if event and event.session and may_hold and not verdict["denied"]:
            verdict["held"] = held_notes(context, event, must_be_remembered=True)
    return verdict


def _subagents_write(sent: bytes) -> str | None:
    """What a subagent may not run, if the event is such a call."""
    try:
        event = json.loads(sent)
        if not event.get("agent_id"):
            return None
        if is_our_tool(tool := event["tool_name"], writing_tools()):
            return str(tool)
        is_shell = tool in ("Bash", "run_shell_command")
        calls = memo_calls(event["tool_input"]["command"]) if is_shell else ()
        return next((f"memo {_name_in(argv)}" for argv in calls if _is_writing(argv)), None)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _name_in(argv: list[str]) -> str:
    return name if (name := " ".join(argv[:2])) in COMMANDS else argv[0]


def _is_writing(argv: list[str]) -> bool:
    try:
        call = parse(argv)
    except HelpWanted:
        return len(argv) > 2 and _is_writing([word for word in argv if not word.startswith("-")])
    except MemoError:  # the shell may yet make sense of it
        command = COMMANDS.get(_name_in(argv))
        return bool(command and command.writes)
    return call.is_writing


def render(result: Verdict, wording: Wording) -> str:
    if denied := result["denied"]:
        reason = (
            f"Subagents may read the memory but not write it, so {denied} was denied. Put what is "
            "worth keeping in your report to the main agent."
        )
    elif result["held"]:
        notes = labelled(result["held"], "are to be read before this command")
        reason = "\n".join([notes, *plea_to_correct(result["held"], wording)])
        reason += "\nNothing was run. If the command is still right, run it again: it will pass."
    else:
        return ""
    if result["reply"] == "text":
        return reason
    if result["reply"] == "gemini":
        return json.dumps({"decision": "deny", "reason": reason})
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    nested = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
    return json.dumps(nested | decision if result["reply"] == "copilot" else nested)
