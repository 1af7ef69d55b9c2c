"""Reads what a harness sends to a hook, and tells whether a note may help there."""

import json
import os
import re
import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from optmemd.harnesses.registry import HARNESSES
from optmemd.harnesses.wrappers import users_words
from optmemd.machine.settings import Settings
from optmemd.memory.triggers.shell import Command, commands_in, readings

Kind = Literal["prompt", "error", "file", "command"]
SETTING_FOR = {
    "prompt": "hooks.prompt",
    "error": "hooks.errors",
    "file": "hooks.files",
    "command": "hooks.commands",
}

_LONGEST_PATH = 4096  # no system opens a longer one
_MOST_FILES = 20
# Gemini CLI tells no hook that it has compacted, so what it was given counts only for a while.
_SECONDS_IN_CONTEXT = dict.fromkeys(["BeforeAgent", "BeforeTool", "AfterTool"], 1800)
_SCRIPT_RUNNERS = (["run"], ["compose"])  # as in `npm run build`
_PRINTERS = ("cat", "head", "tail", "nl", "sed")
# Whatever these print, it is not their own failure.
_ONLY_SHOWING = re.compile(
    rf"(?:{'|'.join(_PRINTERS)}|cd|echo|printf|ls|find|e?grep|rg|awk|jq|sort|uniq|cut|tr|wc|tee"
    r"|diff|less|true|export|set|memo|git (?:log|show|diff|grep|blame|status))(?: |$)"
)
_FAILURE = re.compile(
    r"(?m)(?:Error|Exception)(?::| \[| \d)|^\W{0,4}(?:E  |FAIL|Traceback \(|npm ERR)"
    r"|\b[1-9]\d* failed"
    r"|(?i:\b(?:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?:|command not found|no such file or|"
    r"permission denied|connection refused|segmentation fault|^cannot )|\bERROR\b"
)
_SAVED = re.compile(r"(?m)^Saved as #((?:[\w.@-]+:)?\d+)\.")
_PLAIN_PATH = re.compile(r"(?![-+])(?!\d+\Z)[^$`*?]+")


class Event(NamedTuple):
    """A point in a session at which a note may help."""

    kind: Kind
    text: str  # the prompt, or a failed command with its output
    files: tuple[str, ...]  # that the agent reads or edits; absolute if the folder is known
    session: str  # one for each context: a subagent has its own. Empty if unknown
    folder: str  # empty if unknown
    name: str  # for the reply
    command: str = ""  # that a shell ran, or is about to. An event of any kind may have one
    saved: tuple[str, ...] = ()  # the ids of the notes that the command saved
    has_failed: bool = False  # the command, by its exit code or by its output
    may_save: bool = True  # it is neither a subagent's, nor in a mode that only reads

    @property
    def context_since(self) -> float:
        """What the session was given before this time, it may no longer have."""
        return time.time() - _SECONDS_IN_CONTEXT.get(self.name, time.time())

    def is_wanted(self, settings: Settings) -> bool:
        return bool(self.command) or settings.flag(SETTING_FOR[self.kind]) or self.reminds(settings)

    def reminds(self, settings: Settings) -> bool:
        return self.may_save and settings.flag("hooks.reminders")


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


def working_commands(script: str) -> list[str]:
    """The first words of each of its commands that does more than show something."""
    return _working(commands_in(script))


def _event(sent: Any) -> Event | None:
    # Claude Code's reader takes any event, so it is asked last.
    told = next(filter(None, (each.read_event(sent) for each in reversed(HARNESSES.values()))))
    usual_name = "PostToolUseFailure" if told.has_failed else "PostToolUse"
    name = sent.get("hook_event_name") or (
        usual_name if "tool_name" in sent else "UserPromptSubmit"
    )
    folder = sent.get("cwd") or next(iter(sent.get("workspace_roots", ())), "")  # Cursor's
    event = Event("prompt", "", (), _session(sent), str(folder), str(name))
    if sent.get("agent_id") or sent.get("is_subagent") or sent.get("permission_mode") == "plan":
        event = event._replace(may_save=False)
    if "tool_name" not in sent:
        return event._replace(text=text) if (text := users_words(told.prompt)) else None

    commands = commands_in(told.command)
    event = event._replace(
        command=told.command,
        saved=_notes_saved_by(commands, told.output),
        has_failed=told.has_failed or hides_a_failure(commands, told.output),
    )
    # With no output, as from a grep without a match, there is nothing for a note to explain.
    if told.output.strip() and event.has_failed:
        return event._replace(kind="error", text=f"{told.command}\n{told.output}")
    printed = () if told.has_failed else _files_printed_by(commands)
    paths = (_absolute(name, event.folder) for name in [*told.files, *printed] if name)
    if files := [path for path in dict.fromkeys(paths) if len(path) <= _LONGEST_PATH]:
        return event._replace(kind="file", files=tuple(files[:_MOST_FILES]))
    return event._replace(kind="command") if told.command else None


def _session(event: Any) -> str:
    session = event.get("session_id") or event.get("conversation_id")  # the second is Cursor's
    return " ".join(map(str, filter(None, [session, event.get("agent_id")])))


def _absolute(name: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name)))


def hides_a_failure(commands: Sequence[Command], output: str) -> bool:
    """Whether the output tells of one, from a program whose exit code is not the script's."""
    hiding = [at for at, each in enumerate(commands[:-1]) if each.operator != "&&"]
    hidden = commands[: max(hiding, default=-1) + 1]
    return bool(_working(hidden) and _FAILURE.search(output))


def _working(commands: Sequence[Command]) -> list[str]:
    programs = (words for each in commands for words in list(readings(each.words))[-1:])
    runs = (" ".join(words[: 3 if words[1:2] in _SCRIPT_RUNNERS else 2]) for words in programs)
    return [each for each in runs if not _ONLY_SHOWING.match(each)]


def _notes_saved_by(commands: Sequence[Command], output: str) -> tuple[str, ...]:
    is_memo = any(words[0] == "memo" for each in commands for words in readings(each.words))
    return tuple(_SAVED.findall(output)) if is_memo else ()


def _files_printed_by(commands: Sequence[Command]) -> list[str]:
    """Those that `cat FILE` or `sed -n 1,80p FILE` show. Codex has no other tool for reading."""
    names, folder = list[str](), ""
    for (program, *words), _ in commands:
        if program == "cd" and words:
            folder = os.path.join(folder, words[0])
        elif program in _PRINTERS and (program != "sed" or words[:1] == ["-n"]):
            operands = filter(_PLAIN_PATH.fullmatch, words[2:] if program == "sed" else words)
            names += [os.path.join("" if name[0] == "~" else folder, name) for name in operands]
    return names
