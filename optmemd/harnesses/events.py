"""Reads what a harness sends to a hook, and tells whether a note may help there."""

import json
import os
import re
import shlex
from itertools import groupby
from typing import Any, Literal, NamedTuple

from optmemd.harnesses.registry import HARNESSES

Kind = Literal["prompt", "error", "file"]
SETTING_FOR = {"prompt": "hooks.prompt", "error": "hooks.errors", "file": "hooks.files"}

_LONGEST_COMMAND = 2000
_PRINTERS = ("cat", "head", "tail", "nl", "sed")
_SEPARATORS = (";", "&&", "||", "|", "\n")
_PLAIN_PATH = re.compile(r"(?![-+])(?!\d+\Z)[^$`*?~]+")


class Event(NamedTuple):
    """A point in a session at which a note may help."""

    kind: Kind
    text: str  # the prompt, or a failed command with its output
    files: tuple[str, ...]  # that the agent reads or edits; absolute if the folder is known
    session: str  # one for each context: a subagent has its own. Empty if unknown
    folder: str  # empty if unknown
    name: str  # for the reply


def event_of(sent: bytes) -> Event | None:
    """Reads a hook's event. None if it calls for no note, or cannot be read."""
    try:
        return _event(json.loads(sent))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def session_of(event: bytes) -> str:
    """The session that an event of any kind belongs to. Empty if unknown."""
    try:
        return _session(json.loads(event))
    except (ValueError, AttributeError, RecursionError):
        return ""


def _event(event: Any) -> Event | None:
    folder = str(event.get("cwd") or "")

    def found(kind: Kind, text: str, files: tuple[str, ...], usual_name: str) -> Event | None:
        name = str(event.get("hook_event_name") or usual_name)
        return Event(kind, text, files, _session(event), folder, name) if text or files else None

    # Claude Code's reader takes any event, so it is asked last.
    told = next(filter(None, (each.read_event(event) for each in reversed(HARNESSES.values()))))
    if "tool_name" not in event:
        return found("prompt", told.prompt, (), "UserPromptSubmit")
    if told.failure is not None:
        # With no output, as from a grep without a match, there is nothing for a note to explain.
        text = f"{told.command}\n{told.failure}" if told.failure.strip() else ""
        return found("error", text, (), "PostToolUseFailure")
    names = [*told.files, *_files_printed_by(told.command)]
    paths = (os.path.normpath(os.path.join(folder, name)) for name in names if name)
    return found("file", "", tuple(dict.fromkeys(paths)), "PostToolUse")


def _session(event: Any) -> str:
    return " ".join(str(event[name]) for name in ("session_id", "agent_id") if event.get(name))


def _files_printed_by(script: str) -> list[str]:
    """Those that `cat FILE` or `sed -n 1,80p FILE` show. Codex has no other tool for reading."""
    if len(script) > _LONGEST_COMMAND or "<<" in script:  # a heredoc's lines are no commands
        return []
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split = " \t", True
    commands = [list(words) for _, words in groupby(lexer, _SEPARATORS.__contains__)]
    return [name for command in commands for name in _operands(*command)]


def _operands(program: str, *words: str) -> list[str]:
    if program not in _PRINTERS or (program == "sed" and words[:1] != ("-n",)):
        return []
    names = []
    for word in words[2:] if program == "sed" else words:
        if word[:1] in "<>&()":
            break
        if _PLAIN_PATH.fullmatch(word):
            names.append(word)
    return names
