"""OpenCode. It has no command hooks, so a plugin calls ours."""

import os

from optmem_client import home
from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.instructions import INSTRUCTIONS
from optmemd.harnesses.plan import Plan, script_file


def plan(store: str, folder: str = "") -> Plan:
    config_home = os.environ.get("XDG_CONFIG_HOME") or f"{home()}/.config"
    folder = folder or f"{config_home}/opencode"
    plugin = script_file(
        f"{folder}/plugins/optmem.js",
        "the plugin that brings the wake and notes, and guards against subagents' writes",
        "opencode.js",
        store,
        instructions=INSTRUCTIONS,
    )
    # A new AGENTS.md would hide ~/.claude/CLAUDE.md. Without one, the plugin brings the block.
    path = f"{folder}/AGENTS.md"
    instructions = path if read_if_possible(path).strip() else None
    left_to_do = ["Restart OpenCode. If it asks before shell commands, it asks before memo too."]
    return Plan(folder, instructions, [plugin], left_to_do)
