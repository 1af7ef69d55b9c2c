"""Claude Code. Our scripts for other harnesses send events of its shapes."""

import os
import re
from typing import Any

from optmem_client import home
from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.harness import Event, Harness, WakeReply, as_hook_output
from optmemd.harnesses.jsonedit import value_at
from optmemd.harnesses.plan import (
    RECALL_SECONDS,
    WAKE_SECONDS,
    Access,
    Plan,
    common_hooks,
    hook,
    hooks_are_off,
    strict_json_file,
)
from optmemd.harnesses.servers import json_server

_HOOKED_TOOLS = "Read|Edit|Write|NotebookEdit|Bash"
_NO_MEMORY = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_PEOPLE = ("user", "sdk")  # its other sources are turns that it starts by itself


def plan(access: Access, folder: str) -> Plan:
    store = access.store
    settings = strict_json_file(
        f"{folder}/settings.json",
        "hooks, permission to run memo, and the store as a writable folder",
        {
            **common_hooks(access),
            # VS Code and Cursor run these hooks too, and discard a reply that is not JSON.
            "hooks.SessionStart": [hook("session-start --reply claude", access, WAKE_SECONDS)],
            "hooks.PostToolUse": [hook("tool", access, RECALL_SECONDS, _HOOKED_TOOLS)],
            "hooks.PostToolUseFailure": [hook("tool", access, RECALL_SECONDS, "Bash")],
            "permissions.allow": [f"Bash({command} *)" for command in access.command_lines],
            "sandbox.filesystem.allowWrite": [store],
        },
        "Claude Code",
    )
    limits = []
    text = read_if_possible(settings.path)
    if value_at(text, ["disableAllHooks"]) is True:
        limits.append(hooks_are_off("disableAllHooks", settings.path))
    left_to_do = ["Start a new Claude Code session."]
    is_moved = folder != f"{home()}/.claude" or os.getenv("CLAUDE_CONFIG_DIR")
    server = json_server(f"{folder if is_moved else home()}/.claude.json", access, type="stdio")
    found = Plan(
        folder, f"{folder}/CLAUDE.md", [settings], left_to_do, limits=limits, server=server
    )
    variable = os.getenv(_NO_MEMORY) or value_at(text, ["env", _NO_MEMORY])
    if value_at(text, ["autoMemoryEnabled"]) is False or str(variable).lower() in ("1", "true"):
        return found
    return found._replace(own_memory=f'set "autoMemoryEnabled": false in {settings.path}')


def read_event(event: Any) -> Event:
    if "tool_name" not in event:
        is_machine_made = event["prompt"].startswith("<task-notification>")
        is_typed = not is_machine_made and event.get("source", "user") in _PEOPLE
        return Event(prompt=event["prompt"] if is_typed else "")
    given = event["tool_input"]
    if event["tool_name"] != "Bash":
        return Event(files=[given.get("file_path") or given.get("notebook_path")])
    if not event.get("error"):
        streams = event.get("tool_response") or {}
        output = "\n".join(streams.get(name) or "" for name in ("stdout", "stderr"))
        return Event(command=given["command"], output=output.strip())
    output = "" if event.get("is_interrupt") else re.sub(r"\AExit code \d+\n?", "", event["error"])
    return Event(command=given["command"], output=output, has_failed=True)


HARNESS = Harness(
    "claude", "claude-code", plan, read_event, WakeReply(wrap=as_hook_output, is_kept=True)
)
