"""OpenCode. It has no command hooks, so a plugin calls ours."""

from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.guard import MEMO_MCP
from optmemd.harnesses.harness import Harness
from optmemd.harnesses.instructions import INSTRUCTIONS
from optmemd.harnesses.plan import Access, Plan, script_file
from optmemd.harnesses.servers import PURPOSE, server_script


def plan(access: Access, folder: str) -> Plan:
    plugin = script_file(
        f"{folder}/plugins/optmem.js",
        "the plugin that brings the wake and notes, and guards against subagents' writes",
        "opencode.js",
        access,
        instructions=INSTRUCTIONS,
        serverCommand=MEMO_MCP,
        writingTools="|".join(access.writing_tools),
    )
    # A new AGENTS.md would hide ~/.claude/CLAUDE.md. Without one, the plugin brings the block.
    path = f"{folder}/AGENTS.md"
    instructions = path if read_if_possible(path).strip() else None
    left_to_do = ["Restart OpenCode. If it asks before shell commands, it asks before memo too."]
    server = script_file(  # a plugin, since its settings may be in any of several files
        f"{folder}/plugins/optmem-server.js",
        PURPOSE,
        "opencode-server.js",
        access,
        serverCommand=MEMO_MCP,
        script=server_script(access),
    )
    return Plan(folder, instructions, [plugin], left_to_do, server=server)


HARNESS = Harness("opencode", "opencode", plan)
