"""The harnesses that `setup` can recognise but not set up."""

import os
from shutil import which

from optmem_client import home, variable
from optmemd.harnesses.instructions import PORTABLE_PATH

# Its folders, and its programs. A program is left out if a common tool has the same name.
_SIGNS = {
    "Aider": ("", "aider"),
    "Amp": ("{config}/amp", ""),
    "Cline": ("{home}/.cline {home}/Documents/Cline", "cline"),
    "Continue": ("{home}/.continue", ""),
    "Crush": ("{config}/crush", "crush"),
    "Droid": ("{home}/.factory", "droid"),
    "Goose": ("{config}/goose", ""),
    "Kiro": ("{home}/.kiro", "kiro kiro-cli"),
    "VS Code": ("{home}/.vscode {home}/.vscode-server", "code"),
    "Windsurf": ("{home}/.codeium/windsurf", "windsurf"),
    "Zed": ("{config}/zed", "zeditor"),
}
BY_HAND = (
    "paste the block that `memo init` prints into the agent's global instructions, or a project's "
    f"AGENTS.md. If it has MCP, also register this command: sh -c 'exec {PORTABLE_PATH} mcp'"
)


def other_harnesses() -> list[str]:
    """Those that are on this machine."""
    places = {"home": home(), "config": variable("XDG_CONFIG_HOME") or f"{home()}/.config"}
    return [
        name
        for name, (folders, programs) in _SIGNS.items()
        if any(os.path.isdir(folder.format(**places)) for folder in folders.split())
        or any(map(which, programs.split()))
    ]
