"""What a harness's module provides. Its variables and its folder are in the client's table."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from optmem_client import absolute, harness_folder
from optmemd.harnesses.plan import Access, Plan


class Event(NamedTuple):
    """What a hook is told, in the same words for every harness."""

    prompt: str = ""  # empty if no person wrote it
    command: str = ""  # that a shell ran, or is about to
    output: str = ""  # of that command
    has_failed: bool = False  # by its exit code
    files: Sequence[str] = ()  # that a tool read or edited


class WakeReply(NamedTuple):
    """How `hook session-start` answers."""

    most_bytes: int = 9400  # Claude Code takes 10,000 characters, and Codex about 10,000 bytes
    wrap: Callable[[str], str] = str
    is_kept: bool = False  # a session that is resumed still has it


def as_hook_output(wake: str) -> str:
    """Wraps a wake in Claude Code's JSON, which other harnesses have adopted."""
    output = {"hookEventName": "SessionStart", "additionalContext": wake}
    return json.dumps({"hookSpecificOutput": output})


class Harness(NamedTuple):
    name: str  # of its program too
    mcp_client: str  # a glob for the name that it gives an MCP server
    plan: Callable[[Access, str], Plan]  # what setup writes into a folder of its
    # An event does not name its harness, so this gives None for any shape but its own.
    read_event: Callable[[Any], Event | None] = lambda event: None
    wake_reply: WakeReply | None = None  # for `--reply NAME`, if plain text will not do
    wrap_notes: Callable[[str, str], str] | None = None  # likewise; it gets the event's name too

    @property
    def folder(self) -> str:
        return absolute(harness_folder(self.name))

    @property
    def is_installed(self) -> bool:
        """Whether it has a folder or, if it has never been started, a program on PATH."""
        from shutil import which

        return os.path.isdir(self.folder) or bool(which(self.name))
