"""pi. It has no command hooks, so an extension calls ours. It asks no permission for commands."""

import os

from optmemd.harnesses.harness import Harness
from optmemd.harnesses.plan import Access, Plan, script_file
from optmemd.harnesses.servers import json_server

# It reads only the first that exists.
_INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def plan(access: Access, folder: str) -> Plan:
    extension = script_file(
        f"{folder}/extensions/optmem.js",
        "the extension that brings the wake and notes",
        "pi.js",
        access,
    )
    existing = [path for name in _INSTRUCTION_FILES if os.path.isfile(path := f"{folder}/{name}")]
    instructions, *hidden = existing or [f"{folder}/AGENTS.md"]
    left_to_do = ["Start a new pi session."]
    server = json_server(f"{folder}/mcp.json", access, exposure="direct")  # not behind scripts
    return Plan(folder, instructions, [extension], left_to_do, hidden, server=server)


HARNESS = Harness("pi", "pi", plan)
