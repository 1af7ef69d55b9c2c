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
_PLAIN_ARGUMENTS = r"""(?:[\w@%+=:,./ -]|'[^']*'|"[^"$`\\!]*")*"""
_LONGEST_PLAIN_CALL = 16_000
# OpenCode's plugin uses this as well, so it is valid in JavaScript.
MEMO_MCP = r"""\bmemo['"]?\s+mcp\b"""  # in the command that starts our MCP server


def memo_calls(script: str) -> Iterator[list[str]]:
    """The arguments of each call of memo in a script, without redirections."""
    for call in _CALL.finditer(script.replace("\\\n", " ")) if "memo" in script else ():
        yield [word.strip("\"'") for word in _WORD.findall(call[1]) if word]


def is_plain_call(script: str, command_lines: Sequence[str]) -> bool:
    """Whether a script is one of those and its arguments, with nothing for a shell to act on."""
    calls = "|".join(map(re.escape, command_lines))
    is_whole = len(script) <= _LONGEST_PLAIN_CALL  # the client cuts the middle from huge events
    return is_whole and bool(re.fullmatch(rf"(?:{calls})(?: {_PLAIN_ARGUMENTS})?", script))


def is_our_tool(name: str, tools: Sequence[str]) -> bool:
    """Whether a harness's name for an MCP tool stands for one of those."""
    server = "mcp__.*(?:memo|optmem).*__|.*(?:memo|optmem)-"  # the second is Copilot CLI's form
    return bool(re.fullmatch(rf"(?i)(?:{server})(?:{'|'.join(tools)})", name))
