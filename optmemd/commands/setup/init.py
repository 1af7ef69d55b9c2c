"""init: create the store and install the client."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.core.text import counted, shell_path
from optmemd.harnesses.instructions import INSTRUCTIONS
from optmemd.machine import paths
from optmemd.machine.install import Reach, install_client, put_on_path


class Initialised(TypedDict):
    store: str
    created: bool
    memories: int
    client: str
    client_backup: str | None
    command: Reach  # of a plain `memo` in the user's shell


def init(context: Context) -> Initialised:
    memory = context.memory
    created = memory.store.create()
    return {
        "store": memory.path,
        "created": created,
        "memories": memory.log.count,
        "client": paths.client(),
        "client_backup": install_client(),
        "command": put_on_path(),
    }


def render(result: Initialised, wording: Wording) -> str:
    held = counted(result["memories"], "memory", "memories")
    lines = [
        f"Created a memory at {result['store']}."
        if result["created"]
        else f"Found {held} at {result['store']}.",
        f"The client is {result['client']}.",
    ]
    if result["client_backup"]:
        lines.append(f"The different file that was there is now {result['client_backup']}.")
    lines.append(_reach(result["command"], shell_path(result["client"])))
    lines.append(f"To connect the agents on this machine, run: {wording.memo} setup")
    lines.append("Paste this at the top of your agent's AGENTS.md, if setup does not know it:")
    return "\n".join([*lines, "", INSTRUCTIONS])


def _reach(command: Reach, client: str) -> str:
    path = command["path"]
    if command["state"] == "on PATH":
        return f"memo is on your PATH, as {path}."
    if command["state"] == "taken":
        return (
            f"{path} belongs to another program or installation, and was left alone. "
            f"Call this one as {client}, or link that under another name."
        )
    if command["state"] == "failed":
        return f"The link {path} could not be made: {command['cause']}. Call memo as {client}."
    return (
        f"memo is at {path}, but that folder is not on your PATH. Run this, and add it to your "
        'shell\'s profile: export PATH="$HOME/.local/bin:$PATH"'
    )
