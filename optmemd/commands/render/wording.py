"""A reply, and how it tells the caller to run something: as a shell command, or as a tool."""

from typing import NamedTuple

from optmemd.commands.context import Request
from optmemd.core.text import shell_path


class Reply(NamedTuple):
    code: int
    out: str = ""
    err: str = ""


class Wording(NamedTuple):
    request: Request

    @property
    def has_tools(self) -> bool:
        return self.request.voice == "tools"

    @property
    def memo(self) -> str:
        return shell_path(self.request.memo)

    def run(self, command: str) -> str:
        if not self.has_tools:
            return f"Run: {self.memo} {command}"
        name, *words = command.split()
        if name == "wake" and words:
            return f"Call the wake tool with part={words[0]} and as_of={words[1]}."
        if name == "nap" and words:
            pairs = ", ".join(f'"{block}": "<your line>"' for block in words[::3])
            return f"Call the nap tool with summaries={{{pairs}}}"
        if name in ("wake", "nap", "search"):
            return f"Call the {name} tool."
        return f"The user can run: {self.memo} {command}"
