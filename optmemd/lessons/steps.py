"""What every harness's transcript is read into: a session, and its steps."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple
from zlib import crc32

from optmemd.core.progress import Advance
from optmemd.harnesses.events import hides_a_failure
from optmemd.harnesses.guard import is_our_tool, memo_calls
from optmemd.harnesses.wrappers import users_words
from optmemd.lessons.masks import bounded
from optmemd.memory.triggers.shell import commands_in

# "saved" is a call that wrote to the memory. It has no text.
# "look" is any other call. Its text only tells where it looked, and is never shown.
Kind = Literal["user", "agent", "command", "edit", "saved", "look", "revert"]

_SAVING = ("note", "amend", "redact")
_ADDED = re.compile(  # by our hooks, or by a harness around what they said
    r"(?s:<(hook_context|system-reminder)>.*?(?:</\1>|\Z))"
    r"|(?s:Below is this session's wake from OptMem.*?(?:You are awake\.|\Z))"
    r"|Notes from OptMem, the long-term memory.*(?:\n#.*)*"
    r"|(?m:^Worth a note\?.*)"
)
_NOTES_ID = re.compile(r"#[\w.@-]+:\d")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_CHANGE_OF_FOLDER = re.compile(r"""(?:^|[;&(\n])\s*cd\s+(?:"([^"]+)"|'([^']+)'|([^\s;&|)]+))""")


class Step(NamedTuple):
    kind: Kind
    text: str
    date: str
    folder: str
    start: int  # reading the session from here gives this step again
    error: str | None = None  # what a command printed, if it failed
    paths: tuple[str, ...] = ()  # that it changed, or went to

    @property
    def checksum(self) -> int:
        return crc32(ascii((self.kind, self.text, self.date, self.error)).encode())


class Session(NamedTuple):
    harness: str  # or "git", for a repository's reverts
    id: str
    folder: str  # where it began
    size: int  # about how many bytes there are to read
    changed: float  # when it was last written
    read: Callable[[int, Advance], Iterator[Step]]  # from a step's start, or from 0


class Moment(NamedTuple):
    """When and where steps were taken. Its methods leave out whatever is ours or the harness's."""

    date: str
    folder: str
    start: int

    def user(self, prompt: str) -> Iterator[Step]:
        if text := users_words(_cleaned(prompt)):
            yield Step("user", text, *self)

    def agent(self, reply: str) -> Iterator[Step]:
        if text := _cleaned(reply):
            yield Step("agent", text, *self)

    def command(self, command: str, output: str, has_failed: bool) -> Iterator[Step]:
        command = _cleaned(command)
        if calls := list(memo_calls(command)):
            if not has_failed and any(call and call[0] in _SAVING for call in calls):
                yield Step("saved", "", *self)
            yield self._look(command, output)
        elif command:
            has_failed = has_failed or hides_a_failure(commands_in(command), output[-4000:])
            folders = self._paths("".join(each) for each in _CHANGE_OF_FOLDER.findall(command))
            yield Step("command", command, *self, _cleaned(output) if has_failed else None, folders)

    def edit(self, files: Iterable[str]) -> Iterator[Step]:
        for path in self._paths(files):
            name = _cleaned(path.removeprefix(f"{self.folder}/"))
            yield Step("edit", name, *self, paths=(os.path.dirname(path),))

    def other_tool(self, name: str, given: object, output: object) -> Iterator[Step]:
        """Harnesses join an MCP server's name and its tool's in several ways."""
        server, _, tool = name.rpartition("_")
        if is_our_tool(f"mcp__{server}__{tool}", _SAVING):
            yield Step("saved", "", *self)
        yield self._look(str(given), str(output) if server else "")

    def _look(self, given: str, notes: str) -> Step:
        return Step("look", " ".join([bounded(given), *_NOTES_ID.findall(notes)]), *self)

    def within(self, folder: str | None) -> "Moment":
        """For a tool that was told where to run."""
        return self._replace(folder=self._paths([folder])[0]) if folder else self

    def _paths(self, names: Iterable[str]) -> tuple[str, ...]:
        expanded = (os.path.expanduser(name.replace("$HOME", "~")) for name in names)
        return tuple(os.path.normpath(os.path.join(self.folder, name)) for name in expanded)


def moment(time: str | float, folder: str, start: int) -> Moment:
    """`time` is in ISO 8601, or in Unix seconds. The date is the local one, as a note's is."""
    when = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time)
    return Moment(when.astimezone().date().isoformat(), os.path.normpath(folder), start)


def _cleaned(text: str) -> str:
    text = bounded(_ADDED.sub("", text) if _may_have_additions(text) else text)
    return _COLOUR.sub("", text).encode(errors="replace").decode().strip()


def _may_have_additions(text: str) -> bool:
    return any(sign in text for sign in ("OptMem", "Worth a note?", "_context>", "-reminder>"))
