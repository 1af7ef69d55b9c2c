"""Reads what a harness sends to a hook. Our OpenCode and pi scripts send Claude Code's shapes."""

import json
import os
import re
from typing import Any, Literal, NamedTuple

from optmemd.harnesses import shell

Kind = Literal["prompt", "error", "file"]

_SHELL_TOOLS = ("Bash", "run_shell_command")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", re.MULTILINE)
# Without a terminal, Gemini CLI puts the wake before the prompt, with its `<` escaped.
_GEMINIS_WAKE = re.compile(r"\A<hook_context>[^<]*</hook_context>\s*")
_PEOPLE = ("user", "sdk")  # Claude Code's other sources are turns that it starts by itself


class Moment(NamedTuple):
    """A point in a session at which a note may help."""

    kind: Kind
    text: str  # the prompt, or a failed command with its output
    files: tuple[str, ...]  # that the agent reads or edits; absolute if the folder is known
    session: str  # one for each context: a subagent has its own. Empty if unknown
    folder: str  # empty if unknown
    event_name: str  # for the reply


def moment_of(event: bytes) -> Moment | None:
    """None for an event that calls for no note, or cannot be read."""
    try:
        return _moment(json.loads(event))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def session_of(event: bytes) -> str:
    """For an event of any kind."""
    try:
        return _session(json.loads(event))
    except (ValueError, AttributeError, RecursionError):
        return ""


def _moment(event: Any) -> Moment | None:
    folder = str(event.get("cwd") or "")

    def moment(kind: Kind, text: str, files: tuple[str, ...], usual_name: str) -> Moment | None:
        name = str(event.get("hook_event_name") or usual_name)
        return Moment(kind, text, files, _session(event), folder, name) if text or files else None

    if "tool_name" not in event:
        return moment("prompt", _prompt(event), (), "UserPromptSubmit")
    if event["tool_name"] in _SHELL_TOOLS and (output := shell.failure_in(event)) is not None:
        # With no output, as from a grep without a match, there is nothing for a note to explain.
        text = f"{event['tool_input']['command']}\n{output}" if output.strip() else ""
        return moment("error", text, (), "PostToolUseFailure")
    paths = (os.path.normpath(os.path.join(folder, name)) for name in _files(event) if name)
    return moment("file", "", tuple(dict.fromkeys(paths)), "PostToolUse")


def _prompt(event: Any) -> str:
    prompt = _GEMINIS_WAKE.sub("", event["prompt"])
    is_machine_made = prompt.startswith("<task-notification>")
    return "" if is_machine_made or event.get("source", "user") not in _PEOPLE else prompt


def _files(event: Any) -> list[str]:
    tool, given = event["tool_name"], event["tool_input"]
    if tool in _SHELL_TOOLS:
        return shell.files_printed_by(given["command"])
    if tool == "apply_patch":
        return _PATCHED_FILE.findall(given["command"])
    return [given.get("file_path") or given.get("notebook_path")]


def _session(event: Any) -> str:
    return " ".join(str(event[name]) for name in ("session_id", "agent_id") if event.get(name))
