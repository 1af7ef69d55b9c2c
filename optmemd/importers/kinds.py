"""The formats that `import` reads, by the name that `--from` takes."""

from importlib import import_module
from typing import cast

from optmemd.importers.items import Format

# KIND and its module in `formats/`. The first that recognises a path reads it, so the most
# specific come first.
MODULES: dict[str, str] = {
    # Databases and JSON
    "mcp": "mcp",
    "claude-mem": "claude_mem",
    "engram": "engram",
    "mem0": "mem0",
    #
    # Tools that write Markdown
    "codex": "codex",
    "gemini": "gemini",
    "claude": "claude",
    "openclaw": "openclaw",
    "chatgpt": "chatgpt",
    # Any table
    "csv": "csv",
    #
    # Any Markdown
    "markdown": "markdown",
    # `sources.py` tries this before all others, by reading the whole file
    "lines": "dated_lines",
}


def format_of(kind: str) -> Format:
    return cast("Format", import_module(f"optmemd.importers.formats.{MODULES[kind]}"))
