"""Finds the memo calls in a shell command. It catches accidents; it is no shell parser.

The client's `may_be_denied` must hold for every event in which these patterns find something.
"""

import re
from collections.abc import Iterator, Sequence

_COMMAND_START = r"""(?:^|[;&|(`{!\n]|(?<=\s)-l?c\s+['"]|\beval\s+['"]?)\s*"""
_WRAPPER = (
    r"""(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*|-[\w-]+|\d+\w?|(?:\S*/)?python[\d.]*"""
    r"|env|sudo|exec|time|timeout|nice|nohup|xargs|command|then|else|do|if|while)\s+"
)
_PROGRAM = r"""(?:"[^"\n]*"/?|'[^'\n]*'/?|"[^"\n]*/|'[^'\n]*/|[^\s"']*/|["'])?memo["']?"""
_CALL = re.compile(
    rf"{_COMMAND_START}(?:{_WRAPPER}){{0,12}}{_PROGRAM}[ \t]+(?=([^;&|)`\n]{{0,999}}))"
)
_WORD = re.compile(r"""\d?[<>]+\s*\S*|("[^"]*"|'[^']*'|\S+)""")
# OpenCode's plugin uses this as well, so it is valid in JavaScript.
MEMO_MCP = r"""\bmemo['"]?\s+mcp\b"""  # in the command that starts our MCP server


def memo_calls(script: str) -> Iterator[list[str]]:
    """The arguments of each call of memo in a script, without redirections."""
    for call in _CALL.finditer(script.replace("\\\n", " ")) if "memo" in script else ():
        yield [word.strip("\"'") for word in _WORD.findall(call[1]) if word]


def is_our_tool(name: str, tools: Sequence[str]) -> bool:
    """Whether a harness's name for an MCP tool stands for one of those."""
    return bool(re.fullmatch(rf"(?i)mcp__.*(?:memo|optmem).*__(?:{'|'.join(tools)})", name))
