"""GitHub Copilot CLI. It keeps no permission for all folders, so a hook gives ours."""

import json
import re
from typing import Any

from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.harness import Event, Harness, WakeReply
from optmemd.harnesses.jsonedit import value_at
from optmemd.harnesses.known.codex import PATCHED_FILE
from optmemd.harnesses.plan import (
    RECALL_SECONDS,
    WAKE_SECONDS,
    Access,
    Plan,
    flat_hook,
    homes_file,
    versioned_hooks_file,
)
from optmemd.harnesses.servers import json_server

_RESULT = r"(?s)(.*?)\n?(?:<[^<>\n]*exit code (\d+)>)?"


def plan(access: Access, folder: str) -> Plan:
    tools = "Bash|.*(memo|optmem)-.*"
    guard = flat_hook("pre-tool-use --reply copilot", access, WAKE_SECONDS, tools)
    permission = flat_hook("permission", access, RECALL_SECONDS, "Bash")
    # If either fails, the command is denied, so a broken memo would stop all work.
    for entry in guard, permission:
        entry["command"] = f"({entry['command']}) || true"
    hooks = versioned_hooks_file(
        f"{folder}/hooks/optmem.json",
        "hooks, and permission to run memo",
        {  # with these capitals, events have Claude Code's fields
            "hooks.SessionStart": [
                flat_hook("session-start --reply copilot", access, WAKE_SECONDS)
            ],
            "hooks.UserPromptSubmit": [flat_hook("prompt --reply copilot", access, RECALL_SECONDS)],
            "hooks.PreToolUse": [guard],
            "hooks.PermissionRequest": [permission],
            "hooks.PostToolUse": [flat_hook("tool --reply copilot", access, RECALL_SECONDS)],
        },
    )
    path = f"{folder}/settings.json"
    has_memory = value_at(read_if_possible(path), ["memory"]) is not False
    return Plan(
        folder,
        f"{folder}/copilot-instructions.md",
        [hooks, homes_file(folder)],
        ["Start a new Copilot CLI session. No wake follows a compaction."],
        own_memory=f'set "memory": false in {path}' * has_memory,
        server=json_server(f"{folder}/mcp-config.json", access, type="local", tools=["*"]),
    )


def read_event(event: Any) -> Event | None:
    if "tool_result" not in event:
        return None
    tool, given = event["tool_name"], event["tool_input"]
    if tool == "Bash":
        result = re.fullmatch(_RESULT, event["tool_result"]["text_result_for_llm"])
        output, exit_code = result.groups("0") if result else ("", "0")
        return Event(command=given["command"], output=output, has_failed=exit_code != "0")
    if tool not in ("Read", "Write", "Edit"):
        return Event()
    return Event(
        files=re.findall(PATCHED_FILE, given) if isinstance(given, str) else [given["path"]]
    )


def _wrap(text: str, event_name: str = "SessionStart") -> str:
    """VS Code runs these hooks too, and reads only the nested form."""
    nested = {"hookEventName": event_name, "additionalContext": text}
    return json.dumps({"additionalContext": text, "hookSpecificOutput": nested})


HARNESS = Harness("copilot", "copilot-cli", plan, read_event, WakeReply(wrap=_wrap), _wrap)
