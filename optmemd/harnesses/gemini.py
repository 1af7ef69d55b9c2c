"""Gemini CLI."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import tomlkit

from optmem_client import home
from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.jsonedit import without_items
from optmemd.harnesses.plan import (
    AGENT_COMMANDS,
    HOOK_SECONDS,
    FilePlan,
    Plan,
    command_lines,
    hook,
    own_file,
    with_entries,
    without_entries,
)

# Release 0.1.0 put these in tools.allowed, where they deny every other use of the tool.
_DENYING_ENTRY = re.compile(rf"run_shell_command\(.*/memo (?:{'|'.join(AGENT_COMMANDS)})\)")


def plan(store: str) -> Plan:
    folder = f"{os.environ.get('GEMINI_CLI_HOME') or home()}/.gemini"
    wake = hook("session-start --reply gemini", store) | {"timeout": HOOK_SECONDS * 1000}
    lists: Mapping[str, Sequence[object]] = {
        "hooks.SessionStart": [{"hooks": [wake]}],
        "tools.sandboxAllowedPaths": [store],
    }
    settings = FilePlan(
        f"{folder}/settings.json",
        "the hook, and the store as a writable folder",
        lambda text: with_entries(lists, _without_denying_entries(text)),
        lambda text: without_entries(lists, _without_denying_entries(text)),
        allows_bom=False,
    )
    policy = own_file(f"{folder}/policies/optmem.toml", "permission to run memo", "#", _policy())
    left_to_do = [
        "Start a new Gemini CLI session. Its hook does not fire after compaction.",
        "A container sandbox needs ~/.optmem and Python mounted (SANDBOX_MOUNTS), or use memo mcp.",
    ]
    harms = _harms(settings.path)
    return Plan(folder, f"{folder}/GEMINI.md", [settings, policy], left_to_do, harms=harms)


def _policy() -> str:
    rule = {
        "toolName": "run_shell_command",
        "commandPrefix": tomlkit.item(command_lines()).multiline(True),
        "decision": "allow",
        "priority": 0,  # the user's own rules come first
        # Plan mode is to change nothing. In yolo mode, a rule would make a redirection ask.
        "modes": ["default", "autoEdit"],
    }
    return tomlkit.dumps({"rule": [rule]})


def _without_denying_entries(text: str) -> str:
    return without_items(
        text, ["tools", "allowed"], lambda item: bool(_DENYING_ENTRY.fullmatch(str(item)))
    )


def _harms(path: str) -> list[str]:
    text = read_if_possible(path)
    with suppress(ValueError, RecursionError):  # the edits report a malformed file
        if _without_denying_entries(text) != text:
            return [f"The entries for memo in {path} make Gemini CLI deny other shell commands."]
    return []
