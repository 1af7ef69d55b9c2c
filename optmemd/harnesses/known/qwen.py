"""Qwen Code. It has Claude Code's hooks and permissions, and Gemini CLI's tools."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.harness import Event, Harness, WakeReply, as_hook_output
from optmemd.harnesses.jsonedit import value_at
from optmemd.harnesses.known.gemini import HOOKED_TOOLS, SHELL
from optmemd.harnesses.plan import (
    RECALL_SECONDS,
    WAKE_SECONDS,
    Access,
    FilePlan,
    Plan,
    hook,
    hooks_are_off,
    with_entries,
    without_entries,
    without_own_entries,
)
from optmemd.harnesses.servers import json_server

_HOOKED_TOOLS = HOOKED_TOOLS.replace("replace", "edit")
_RESULT = (
    r"(?s)Command: .*?\nDirectory: [^\n]*\nOutput: (?:\(empty\))?(.*)\nError: .*?\nExit Code: "
)


def plan(access: Access, folder: str) -> Plan:
    lists: Mapping[str, Sequence[object]] = {
        "hooks.SessionStart": [hook("session-start --reply qwen", access, WAKE_SECONDS)],
        "hooks.UserPromptSubmit": [hook("prompt", access, RECALL_SECONDS)],
        "hooks.PreToolUse": [hook("pre-tool-use", access, WAKE_SECONDS, f"^({SHELL}|mcp__.*)$")],
        "hooks.PostToolUse": [hook("tool", access, RECALL_SECONDS, _HOOKED_TOOLS)],
        "hooks.PostToolUseFailure": [hook("tool", access, RECALL_SECONDS, f"^{SHELL}$")],
        # Without a terminal, it offers no shell unless a rule has the tool's own name.
        "permissions.allow": [f"{SHELL}({command} *)" for command in access.command_lines],
    }
    path = f"{folder}/settings.json"
    edits = partial(with_entries, lists), partial(without_entries, lists)
    leave = partial(without_own_entries, lists)
    setting = partial(value_at, read_if_possible(path))
    has_memory = setting(["memory", "enableManagedAutoMemory"]) is not False
    return Plan(
        folder,
        f"{folder}/QWEN.md",
        [FilePlan(path, "hooks, and permission to run memo", *edits, leave=leave)],
        ["Start a new Qwen Code session."],
        limits=[hooks_are_off("disableAllHooks", path)] * (setting(["disableAllHooks"]) is True),
        own_memory=f"set memory.enableManagedAutoMemory to false in {path}" * has_memory,
        server=json_server(path, access),
    )


def read_event(event: Any) -> Event | None:
    if event.get("tool_name") != SHELL:
        return None
    text = event.get("error") or (event.get("tool_response") or {}).get("llmContent", "")
    result = re.match(_RESULT, text)
    if not result and "error" not in event:  # Gemini CLI's, or one from before the command
        return None
    output = "" if event.get("is_interrupt") else result[1] if result else text
    return Event(command=event["tool_input"]["command"], output=output, has_failed="error" in event)


HARNESS = Harness("qwen", "qwen-cli-mcp-client*", plan, read_event, WakeReply(wrap=as_hook_output))
