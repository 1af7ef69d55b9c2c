"""OpenCode. It has no command hooks, so a plugin calls ours."""

from optmem_client import harness_folder
from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.guard import MEMO_MCP, WRITING_TOOLS
from optmemd.harnesses.instructions import INSTRUCTIONS
from optmemd.harnesses.plan import Plan, script_file


def plan(store: str, folder: str = "") -> Plan:
    folder = folder or harness_folder("opencode")
    plugin = script_file(
        f"{folder}/plugins/optmem.js",
        "the plugin that brings the wake and notes, and guards against subagents' writes",
        "opencode.js",
        store,
        instructions=INSTRUCTIONS,
        serverCommand=MEMO_MCP,
        writingTools=WRITING_TOOLS,
    )
    # A new AGENTS.md would hide ~/.claude/CLAUDE.md. Without one, the plugin brings the block.
    path = f"{folder}/AGENTS.md"
    instructions = path if read_if_possible(path).strip() else None
    left_to_do = ["Restart OpenCode. If it asks before shell commands, it asks before memo too."]
    return Plan(folder, instructions, [plugin], left_to_do)
