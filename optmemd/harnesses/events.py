"""Reads what a harness sends to a hook."""

import json
from typing import Any, Literal, NamedTuple

Kind = Literal["prompt", "error", "file"]


class Moment(NamedTuple):
    """A point in a session at which a note may help."""

    kind: Kind
    text: str  # the prompt, or a failed command with its output
    files: tuple[str, ...]  # that the agent reads or edits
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
    def moment(kind: Kind, text: str, files: tuple[str, ...], usual_name: str) -> Moment:
        name = str(event.get("hook_event_name") or usual_name)
        return Moment(kind, text, files, _session(event), str(event.get("cwd") or ""), name)

    if "tool_name" not in event:
        prompt = event["prompt"]
        return moment("prompt", prompt, (), "UserPromptSubmit") if isinstance(prompt, str) else None
    given = event["tool_input"]
    if event["tool_name"] == "Bash" and event.get("error"):
        return moment("error", f"{given['command']}\n{event['error']}", (), "PostToolUseFailure")
    if isinstance(given.get("file_path"), str):
        return moment("file", "", (given["file_path"],), "PostToolUse")
    return None


def _session(event: Any) -> str:
    return " ".join(str(event[name]) for name in ("session_id", "agent_id") if event.get(name))
