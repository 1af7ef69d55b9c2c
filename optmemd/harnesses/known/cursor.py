"""Cursor. This follows its documentation, and has never been run against it."""

import json
from typing import Any

from optmemd.harnesses.harness import Event, Harness, WakeReply
from optmemd.harnesses.instructions import INSTRUCTIONS
from optmemd.harnesses.plan import (
    RECALL_SECONDS,
    SIGNATURE,
    WAKE_SECONDS,
    Access,
    FilePlan,
    Plan,
    flat_hook,
    homes_file,
    versioned_hooks_file,
)
from optmemd.harnesses.servers import json_server


def plan(access: Access, folder: str) -> Plan:
    after_tool = flat_hook("tool --reply cursor", access, RECALL_SECONDS, "Shell|Read|Write")
    hooks = versioned_hooks_file(
        f"{folder}/hooks.json",
        "the hooks that bring the wake and notes",
        {  # its hook at a prompt can add no text
            "hooks.sessionStart": [flat_hook("session-start --reply cursor", access, WAKE_SECONDS)],
            "hooks.postToolUse": [after_tool],
        },
    )
    # A plugin's rule is the one kind of file that reaches all projects.
    plugin = f"{folder}/plugins/local/optmem"
    manifest = _signed_file(
        f"{plugin}/.cursor-plugin/plugin.json",
        "the plugin that holds the rule",
        json.dumps({"name": "optmem", "description": SIGNATURE}, indent=2),
    )
    rule = _signed_file(
        f"{plugin}/rules/optmem.mdc",
        "the rule with the instruction block",
        f"---\ndescription: {SIGNATURE}\nalwaysApply: true\n---\n\n{INSTRUCTIONS}",
    )
    left_to_do = [
        "Restart Cursor. This setup follows its documentation and has never been run with it, so "
        "ask its agent what its memory holds. If it knows of none, paste the block that "
        "`memo init` prints into User Rules. Cursor asks before it runs memo."
    ]
    server = json_server(f"{folder}/mcp.json", access)
    return Plan(folder, None, [hooks, manifest, rule, server, homes_file(folder)], left_to_do)


def _signed_file(path: str, purpose: str, content: str) -> FilePlan:
    """A file of ours whose format allows no comment in the first line."""

    def add(text: str) -> str:
        if text.strip() and SIGNATURE not in text:
            raise ValueError("memo setup did not write it, and needs its name")
        return f"{content}\n"

    def remove(text: str) -> str:
        return "" if SIGNATURE in text else text

    def has_edits(text: str) -> bool:
        return SIGNATURE in text and text != add(text)

    return FilePlan(path, purpose, add, remove, has_edits=has_edits)


def read_event(event: Any) -> Event | None:
    if event.get("tool_name") != "Shell":
        return None
    result = json.loads(event.get("tool_output") or "{}")
    output = "\n".join(result.get(name) or "" for name in ("output", "stdout", "stderr")).strip()
    command = event["tool_input"]["command"]
    return Event(command=command, output=output, has_failed=bool(result.get("exitCode")))


def _wrap(text: str, event_name: str = "") -> str:
    return json.dumps({"additional_context": text})


HARNESS = Harness("cursor", "[Cc]ursor*", plan, read_event, WakeReply(wrap=_wrap), _wrap)
