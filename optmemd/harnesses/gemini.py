"""Gemini CLI."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import tomlkit

from optmem_client import harness_folder
from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.jsonedit import value_at, without_items
from optmemd.harnesses.plan import (
    AGENT_COMMANDS,
    RECALL_SECONDS,
    WAKE_SECONDS,
    FilePlan,
    Finding,
    Plan,
    command_lines,
    hook,
    hooks_are_off,
    own_file,
    with_entries,
    without_entries,
)

_SHELL = "run_shell_command"
_HOOKED_TOOLS = f"^({_SHELL}|read_file|replace|write_file)$"
# In tools.allowed, an entry that names a command denies all that no entry names, whatever our
# policy says. So ours belong there only beside the user's own. Release 0.1.0 always wrote them.
_OUR_ENTRY = re.compile(rf"run_shell_command\(.*/memo (?:{'|'.join(AGENT_COMMANDS)})\)")


def plan(store: str, folder: str = "") -> Plan:
    folder = folder or harness_folder("gemini")
    lists: Mapping[str, Sequence[object]] = {
        "hooks.SessionStart": [hook("session-start --reply gemini", store, WAKE_SECONDS * 1000)],
        "hooks.BeforeAgent": [hook("prompt", store, RECALL_SECONDS * 1000)],
        "hooks.AfterTool": [hook("tool", store, RECALL_SECONDS * 1000, _HOOKED_TOOLS)],
        "tools.sandboxAllowedPaths": [store],
    }
    settings = FilePlan(
        f"{folder}/settings.json",
        "hooks, and the store as a writable folder",
        lambda text: with_entries(lists, _with_fitting_entries(text)),
        lambda text: without_entries(lists, _without_our_entries(text)),
        allows_bom=False,
    )
    policy = own_file(f"{folder}/policies/optmem.toml", "permission to run memo", "#", _policy())
    left_to_do = [
        "Start a new Gemini CLI session. No wake follows a compaction.",
        "A container sandbox needs ~/.optmem and Python mounted (SANDBOX_MOUNTS), or use memo mcp.",
    ]
    harms, limits = _harms(settings.path), list(_limits(settings.path))
    return Plan(
        folder, f"{folder}/GEMINI.md", [settings, policy], left_to_do, limits=limits, harms=harms
    )


def _policy() -> str:
    rule = {
        "toolName": _SHELL,
        "commandPrefix": tomlkit.item(command_lines()).multiline(True),
        "decision": "allow",
        "priority": 0,  # the user's own rules come first
        # Plan mode is to change nothing. In yolo mode, a rule would make a redirection ask.
        "modes": ["default", "autoEdit"],
    }
    return tomlkit.dumps({"rule": [rule]})


def _tools(text: str, key: str) -> list[str]:
    entries = value_at(text, ["tools", key])
    return list(map(str, entries)) if isinstance(entries, list) else []


def _user_lists_commands(text: str) -> bool:
    own = [entry for entry in _tools(text, "allowed") if not _OUR_ENTRY.fullmatch(entry)]
    return any(entry.startswith((f"{_SHELL}(", "ShellTool(")) for entry in own)


def _core_leaves_memo_out(text: str) -> bool:
    core = _tools(text, "core")
    has_memo = any(entry in (_SHELL, "ShellTool") or "/memo" in entry for entry in core)
    return bool(core) and not has_memo


def _with_fitting_entries(text: str) -> str:
    # Our entries would outrank tools.core, which is the user's to widen.
    if not _user_lists_commands(text) or _core_leaves_memo_out(text):
        return _without_our_entries(text)
    return with_entries({"tools.allowed": [f"{_SHELL}({line})" for line in command_lines()]}, text)


def _without_our_entries(text: str) -> str:
    return without_items(
        text, ["tools", "allowed"], lambda item: bool(_OUR_ENTRY.fullmatch(str(item)))
    )


def _limits(path: str) -> Iterator[Finding]:
    text = read_if_possible(path)
    if value_at(text, ["hooksConfig", "enabled"]) is False:
        yield hooks_are_off("hooksConfig.enabled", path)
    if _core_leaves_memo_out(text):
        yield Finding(
            "problem",
            f"tools.core in {path} leaves memo out, so Gemini CLI cannot save a note.",
            f'add "{_SHELL}" to that list, then memo setup gemini',
        )


def _harms(path: str) -> list[str]:
    text = read_if_possible(path)
    with suppress(ValueError, RecursionError):  # the edits report a malformed file
        if _without_our_entries(text) != text and not _user_lists_commands(text):
            return [f"The entries for memo in {path} make Gemini CLI deny other shell commands."]
    return []
