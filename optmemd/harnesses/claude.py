"""Claude Code."""

from optmem_client import harness_folder
from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.jsonedit import value_at
from optmemd.harnesses.plan import (
    RECALL_SECONDS,
    Plan,
    command_lines,
    common_hooks,
    hook,
    hooks_are_off,
    strict_json_file,
)

_FILE_TOOLS = "Read|Edit|Write|NotebookEdit"


def plan(store: str, folder: str = "") -> Plan:
    folder = folder or harness_folder("claude")
    settings = strict_json_file(
        f"{folder}/settings.json",
        "hooks, permission to run memo, and the store as a writable folder",
        {
            **common_hooks(store),
            "hooks.PostToolUse": [hook("tool", store, RECALL_SECONDS, _FILE_TOOLS)],
            "hooks.PostToolUseFailure": [hook("tool", store, RECALL_SECONDS, "Bash")],
            "permissions.allow": [f"Bash({command} *)" for command in command_lines()],
            "sandbox.filesystem.allowWrite": [store],
        },
        "Claude Code",
    )
    limits = []
    if value_at(read_if_possible(settings.path), ["disableAllHooks"]) is True:
        limits.append(hooks_are_off("disableAllHooks", settings.path))
    left_to_do = ["Start a new Claude Code session."]
    return Plan(folder, f"{folder}/CLAUDE.md", [settings], left_to_do, limits=limits)
