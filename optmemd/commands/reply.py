"""What renderers share: a reply, its request for summaries, and how it names a command to run."""

from typing import NamedTuple

from optmemd.commands.context import Request
from optmemd.commands.table import COMMANDS
from optmemd.core.names import GLOBAL
from optmemd.core.results import Compression
from optmemd.core.text import counted, harmless, shell_path

_NAME_NO_MEMORY = ("nap", "config", "conflicts", "export", "search WORDS", "check --repair")
_CORRECT_BY_ID = ("amend", "retract", "restore", "replace", "redact", "pin", "unpin")
_SCOPE_FLAGS = {"--here", "--project", "--global"}
_FREE_TEXT = ("TEXT", "WORDS")


class Reply(NamedTuple):
    code: int
    out: str = ""
    err: str = ""


class Wording(NamedTuple):
    request: Request
    project: str | None = None  # the one that the call was on
    notice: str = ""
    is_here_by_default: bool = False

    def id(self, note_id: int | None) -> str:
        return f"#{self.project}:{note_id}" if self.project else f"#{note_id}"

    def with_notice(self, line: str) -> str:
        return f"{line} {self.notice}" if self.notice else line

    @property
    def has_tools(self) -> bool:
        return self.request.voice == "tools"

    @property
    def memo(self) -> str:
        return shell_path(self.request.memo)

    def last_day(self, day: str) -> str:
        return f"It expired on {day}." if day < self.request.today else f"It holds until {day}."

    def scope(self, name: str) -> str:
        """How the caller asks for `here` or `global`."""
        return f'scope="{name}"' if self.has_tools else f"--{name}"

    def run(self, command: str) -> str:
        """Tells the caller to run a command on the memory that the call was on."""
        return self.offer(command) if self.has_tools else f"Run: {self.offer(command)}"

    def offer(self, command: str) -> str:
        """The same without `Run:`, which programs and agents take for an order."""
        name, *words = command.split(" ")
        scope = self._scope_to_add(command)
        if self.request.is_agent_call and name in _CORRECT_BY_ID:
            words = [f"{GLOBAL}:{word}" if word.isdigit() else word for word in words]
        if self.has_tools and (call := _tool_call(name, words, scope)):
            return call
        if self.request.is_agent_call:
            words = [f"'{word}'" if word in _FREE_TEXT else word for word in words]
        if scope:
            words += ["--global"] if scope == GLOBAL else ["--project", scope]
        line = " ".join([self.memo, name, *words])
        return f"The user can run: {line}" if self.has_tools else line

    def _scope_to_add(self, command: str) -> str | None:
        name, *words = command.split()
        if name in COMMANDS and COMMANDS[name].agents_mean_here and not _SCOPE_FLAGS & set(words):
            return self.project or (GLOBAL if self.request.is_agent_call else None)
        return self.project if command in _NAME_NO_MEMORY else None


def _tool_call(name: str, words: list[str], scope: str | None) -> str | None:
    if name == "nap" and words:
        pairs = ", ".join(f'"{block}": "<your line>"' for block in words[::3])
        return f"Call the nap tool with summaries={{{pairs}}}"
    if name == "replace":
        return f'Call the replace tool with old="{words[0]}" and new="{words[1]}".'
    if name == "log":
        options = zip(words[::2], words[1::2], strict=True)
        given = [f'{flag[2:]}="{value}"' for flag, value in options]
        given += [f'scope="{scope}"'] if scope else []
        return f"Call the log tool with {' and '.join(given)}."
    if name == "review":
        what = (
            f"page={words[1]}" if "--page" in words else "replace=[[OLD, NEW]], fine=[[OLD, NEW]]"
        )
        return f"Call the review tool with {what}" + (f' and scope="{scope}".' if scope else ".")
    if name not in ("wake", "nap", "search"):
        return None
    numbers = zip(("part", "as_of", "global_as_of"), words if name == "wake" else (), strict=False)
    arguments = [f"{parameter}={number}" for parameter, number in numbers]
    if scope:
        arguments.append(f'scope="{scope}"')
    return f"Call the {name} tool{' with ' if arguments else ''}{' and '.join(arguments)}."


def _request_text(request: Compression, wording: Wording) -> str:
    from optmemd.memory.summaries import prompt

    lines = [prompt.task(request)]
    if remaining := request["remaining"]:
        count = counted(remaining, "compression remains", "compressions remain")
        only = " You will be asked only for what a wake needs." if request["rest_can_wait"] else ""
        lines.append(f"{count} after this.{only}")
    blank = wording.request.blank("your line")
    pairs = " ".join(f"{asked['block']} {blank}" for asked in request["blocks"])
    return "\n".join([*lines, wording.run(f"nap {pairs}")])


def with_request(text: str, request: Compression | None, wording: Wording) -> str:
    return f"{text}\n\n{_request_text(request, wording)}" if request else text


def render_lines(result: list[str], wording: Wording) -> str:
    return "\n".join(result)


def shown_value(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(
            f"{key} {shown_value(item)}" for key, item in value.items() if item is not None
        )
    return str(value).lower() if isinstance(value, bool) else harmless(str(value)) or '""'
