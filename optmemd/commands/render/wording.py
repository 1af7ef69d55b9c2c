"""A reply, and how it tells the caller to run something: as a shell command, or as a tool."""

from optmemd.commands.context import Request
from optmemd.core.structs import Struct
from optmemd.core.text import shell_path

_NAME_NO_MEMORY = ("wake", "nap", "config", "conflicts", "export", "search WORDS", "check --repair")


class Reply(Struct):
    code: int
    out: str = ""
    err: str = ""


class Wording(Struct):
    request: Request
    project: str | None = None  # the one that the call was on
    notice: str = ""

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

    def run(self, command: str) -> str:
        if self.project and command in _NAME_NO_MEMORY:
            command += f" --project {self.project}"
        if not self.has_tools:
            return f"Run: {self.memo} {command}"
        name, *words = command.split()
        project = self.project if "--project" in words else None
        call = _tool_call(name, words[:-2] if project else words, project)
        return call or f"The user can run: {self.memo} {command}"


def _tool_call(name: str, words: list[str], project: str | None) -> str | None:
    if name == "nap" and words:
        pairs = ", ".join(f'"{block}": "<your line>"' for block in words[::3])
        return f"Call the nap tool with summaries={{{pairs}}}"
    if name == "replace":
        return f'Call the replace tool with old="{words[0]}" and new="{words[1]}".'
    if name == "log":
        options = zip(words[::2], words[1::2], strict=True)
        given = [f'{flag[2:]}="{value}"' for flag, value in options]
        given += [f'scope="{project}"'] if project else []
        return f"Call the log tool with {' and '.join(given)}."
    if name == "review":
        what = (
            f"page={words[1]}" if "--page" in words else "replace=[[OLD, NEW]], fine=[[OLD, NEW]]"
        )
        return f"Call the review tool with {what}" + (
            f' and scope="{project}".' if project else "."
        )
    if name not in ("wake", "nap", "search"):
        return None
    numbers = zip(("part", "as_of", "global_as_of"), words if name == "wake" else (), strict=False)
    arguments = [f"{parameter}={number}" for parameter, number in numbers]
    if project:
        arguments.append(f'scope="{project}"')
    return f"Call the {name} tool{' with ' if arguments else ''}{' and '.join(arguments)}."
