"""A reply, and how it tells the caller to run something: as a shell command, or as a tool."""

from typing import NamedTuple

from optmemd.commands.context import Request
from optmemd.commands.table import COMMANDS
from optmemd.core.names import GLOBAL
from optmemd.core.text import shell_path

_NAME_NO_MEMORY = ("nap", "config", "conflicts", "export", "search WORDS", "check --repair")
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
