"""What a harness needs in which file. An edit takes a file's text and gives the new one.

Several homes may share a harness's folder. So an entry is either the same in every home, or is
one home's own and stands beside those of the others.
"""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

from optmem_client import home
from optmemd.core.text import shell_path
from optmemd.harnesses.instructions import PORTABLE_PATH
from optmemd.harnesses.jsonedit import has_comments, value_at, with_item, with_member, without_items
from optmemd.machine import paths

WAKE_SECONDS = 20
RECALL_SECONDS = 5  # a prompt or a tool's result waits for these hooks
SIGNATURE = "Written by `memo setup`, which replaces or removes the whole file."
_WORD = r"""(?:'[^']*'|\\'|[^\s;&|'"])*"""
_IF_INSTALLED = f"test ! -x {PORTABLE_PATH} || "
OUR_HOOK = re.compile(  # earlier releases named the store and the client by their full paths
    rf"({re.escape(_IF_INSTALLED)}OPTMEM_SETUP=\w+ exec |MEMORY_DIR={_WORD} )?"
    rf"{_WORD}/memo hook [a-z-]+( --reply \w+)?"
)
_HOME_PART = re.compile(r'^\S+ For the home (".*")\n((?:(?!\S+ For the home ").*\n)*)', re.M)
_HOME_PERMISSION = re.compile(r"""(?<!~)/\.optmem'?/memo(?: wake \*\)|", \["wake", "note")""")

Edit = Callable[[str], str]


class Access(NamedTuple):
    """What a setup gives to agents."""

    store: str  # its real path
    commands: Sequence[str]  # that they may run without asking
    writing_tools: Sequence[str]  # the MCP tools that a subagent is denied
    harness: str = ""  # whose plan it is for
    wants_server: bool = False  # `memo mcp` is to be registered

    @property
    def command_lines(self) -> list[str]:
        """The commands with their program, as the instructions and `Run:` lines write it."""
        programs = (PORTABLE_PATH, shell_path(paths.client()))
        return [f"{program} {command}" for program in programs for command in self.commands]


class FilePlan(NamedTuple):
    path: str
    purpose: str
    add: Edit
    remove: Edit
    allows_bom: bool = True
    has_edits: Callable[[str], bool] = lambda text: False  # the user's, in what `remove` takes out
    leave: Edit = lambda text: text  # takes out only this home's own entries


class Finding(NamedTuple):
    level: Literal["ok", "advice", "problem"]
    message: str
    fix: str | None


class Plan(NamedTuple):
    folder: str
    instructions: str | None  # the file that the harness reads them from
    files: Sequence[FilePlan]
    left_to_do: Sequence[str]
    hidden_instructions: Sequence[str] = ()  # files that it would read without that one
    needs_full_path: bool = False  # its permission does not match `~/`
    limits: Sequence[Finding] = ()  # what only the user can change
    harms: Sequence[str] = ()  # in its files, which the next setup removes
    own_memory: str = ""  # if the harness has one switched on, how to switch it off
    server: FilePlan | None = None  # registers `memo mcp`


def is_default_store(store: str) -> bool:
    return store == os.path.realpath(f"{paths.base()}/memory")


def hook_command(arguments: str, access: Access) -> str:
    """Runs the hook with the client and the store of whichever home it is in, if that has any."""
    return f"{_IF_INSTALLED}OPTMEM_SETUP={access.harness} exec {PORTABLE_PATH} hook {arguments}"


def hook(arguments: str, access: Access, timeout: int, matcher: str = "") -> dict[str, object]:
    """An entry of an event's list. `timeout` is in the harness's unit."""
    hooks = [{"type": "command", "command": hook_command(arguments, access), "timeout": timeout}]
    return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}


def flat_hook(arguments: str, access: Access, timeout: int, matcher: str = "") -> dict[str, object]:
    """An entry in the form of Copilot CLI and Cursor, which holds just one command."""
    entry = {"type": "command", "command": hook_command(arguments, access), "timeout": timeout}
    return {**entry, "matcher": matcher} if matcher else entry


def common_hooks(access: Access) -> dict[str, Sequence[object]]:
    """The hooks of Claude Code and Codex. With no matcher, the wake also follows a compaction."""
    return {
        "hooks.SessionStart": [hook("session-start", access, WAKE_SECONDS)],
        "hooks.PreToolUse": [hook("pre-tool-use", access, WAKE_SECONDS, "Bash|mcp__.*")],
        "hooks.UserPromptSubmit": [hook("prompt", access, RECALL_SECONDS)],
    }


def hooks_are_off(setting: str, path: str) -> Finding:
    return Finding(
        "advice",
        f"{setting} in {path} turns memo's hooks off, so the agent has to wake by itself.",
        "remove that setting",
    )


def with_entries(lists: Mapping[str, Sequence[object]], text: str) -> str:
    """Adds items to lists in a JSON text. Each key is the dotted path of a list."""
    for key, items in lists.items():
        text = without_items(text, key.split("."), partial(_is_outdated_hook, items))
        for item in items:
            text = with_item(text, key.split("."), item)
    return text


def without_entries(lists: Mapping[str, Sequence[object]], text: str) -> str:
    for key, items in lists.items():
        text = without_items(text, key.split("."), items.__contains__)
        text = without_items(text, key.split("."), partial(_is_outdated_hook, items))
    return text


def without_own_entries(lists: Mapping[str, Sequence[object]], text: str) -> str:
    """Removes the items that hold a full path, and so serve only this home."""
    for key, items in lists.items():
        own = [item for item in items if isinstance(item, str) and PORTABLE_PATH not in item]
        text = without_items(text, key.split("."), own.__contains__)
    return text


def strict_json_file(
    path: str, purpose: str, lists: Mapping[str, Sequence[object]], harness: str
) -> FilePlan:
    """A JSON file that may hold no comments. Taking any out would turn on the rest of the file."""

    def add(text: str) -> str:
        if has_comments(text):
            raise ValueError(f"it has comments, so {harness} ignores the whole file")
        return with_entries(lists, text)

    remove, leave = partial(without_entries, lists), partial(without_own_entries, lists)
    return FilePlan(path, purpose, add, remove, leave=leave)


def versioned_hooks_file(
    path: str, purpose: str, lists: Mapping[str, Sequence[object]]
) -> FilePlan:
    """A JSON file of hooks that has to name its version. That goes with its last hook."""

    def remove(text: str) -> str:
        rest = without_entries(lists, text)
        return "" if rest != text and value_at(rest, []) == {"version": 1} else rest

    return FilePlan(
        path, purpose, lambda text: with_entries(lists, with_member(text, ["version"], 1)), remove
    )


def own_file(
    path: str, purpose: str, comment_sign: str, content: str, for_this_home: str = ""
) -> FilePlan:
    """A file that holds nothing of the user's. It ends with a part for each home that uses it."""
    first_line = f"{comment_sign} {SIGNATURE}"

    def add(text: str) -> str:
        if text.strip() and not text.startswith(first_line):
            raise ValueError("memo setup did not write it, and needs its name")
        parts = dict(_HOME_PART.findall(text)) | {json.dumps(home()): for_this_home}
        ending = [f"{comment_sign} For the home {name}\n{parts[name]}" for name in sorted(parts)]
        return "".join([f"{first_line}\n{content}", *ending])

    def remove(text: str) -> str:
        return "" if text.startswith(first_line) else text

    def has_edits(text: str) -> bool:
        parts = {part.replace(json.loads(name), home()) for name, part in _HOME_PART.findall(text)}
        is_as_written = _HOME_PART.sub("", text) == f"{first_line}\n{content}"
        return text.startswith(first_line) and not (is_as_written and parts <= {for_this_home})

    def leave(text: str) -> str:
        return _HOME_PART.sub(lambda part: "" if part[1] == json.dumps(home()) else part[0], text)

    return FilePlan(path, purpose, add, remove, has_edits=has_edits, leave=leave)


def homes_file(folder: str) -> FilePlan:
    """For a folder whose other files name no home, so that it too is known to be shared."""
    return own_file(f"{folder}/optmem-homes.txt", "the list of homes that use this setup", "#", "")


def script_file(path: str, purpose: str, name: str, access: Access, **more: str) -> FilePlan:
    """One of `scripts/`, after `hook.js` and the constant `setup`, which holds their settings."""
    timeouts = {"wakeTimeout": WAKE_SECONDS * 1000, "recallTimeout": RECALL_SECONDS * 1000}
    setup = {"harness": access.harness, **timeouts, **more}
    parts = [f"const setup = {json.dumps(setup, indent=2)};\n"]
    for script in ("hook.js", name):
        with open(f"{os.path.dirname(__file__)}/scripts/{script}", encoding="utf-8") as file:
            parts.append(file.read())
    return own_file(path, purpose, "//", "\n".join(parts))


def names_another_home(file: FilePlan, text: str) -> bool:
    """Whether a setup in another home has left its part, or its permission, in a file's text."""
    if any(name != json.dumps(home()) for name, _ in _HOME_PART.findall(text)):
        return True
    with suppress(ValueError, RecursionError):  # the edits report a malformed file
        return bool(_HOME_PERMISSION.search(file.remove(text)))
    return False


def _is_outdated_hook(current: Sequence[object], item: Any) -> bool:
    """Whether an entry runs nothing but our hook, from another place or release."""
    hooks = item.get("hooks", [item]) if isinstance(item, dict) else None
    if item in current or not isinstance(hooks, list) or len(hooks) != 1:
        return False
    command = str(hooks[0].get("command")) if isinstance(hooks[0], dict) else ""
    return bool(OUR_HOOK.fullmatch(command.removeprefix("(").removesuffix(") || true")))
