"""What a shell command did, going by the harness's event after it."""

import json
import os
import re
import shlex
from contextlib import suppress
from itertools import groupby
from typing import Any

_CLAUDES_EXIT_CODE = re.compile(r"\AExit code \d+\n?")
_GEMINIS_FAILURE = re.compile(
    r"(?:<untrusted_context>\n)?Output: (?:\(empty\))?(.*)\nExit Code: [1-9]\d*"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): [^\n]*){0,3}(?:\n</untrusted_context>)?",
    re.DOTALL,
)
_TRANSCRIPT_TAIL_BYTES = 1 << 21  # a command's record holds up to 1 MiB of its output
_LONGEST_COMMAND = 2000
_PRINTERS = ("cat", "head", "tail", "nl", "sed")
_SEPARATORS = (";", "&&", "||", "|", "\n")
_PLAIN_PATH = re.compile(r"(?![-+])(?!\d+\Z)[^$`*?~]+")


def failure_in(event: Any) -> str | None:
    """The output of a command that failed. None if it did not, or if that cannot be told."""
    response = event.get("tool_response")
    if event.get("error"):  # Claude Code
        return "" if event.get("is_interrupt") else _CLAUDES_EXIT_CODE.sub("", event["error"])
    if isinstance(response, str):  # Codex
        return response if _codex_exit_code(event) else None
    failure = _GEMINIS_FAILURE.fullmatch((response or {}).get("llmContent", ""))
    return failure[1] if failure else None


def _codex_exit_code(event: Any) -> int | None:
    """Codex leaves it out of the event, and writes it to the transcript."""
    path, call = event.get("transcript_path"), event.get("tool_use_id")
    if not (call and isinstance(path, str) and os.path.isfile(path)):
        return None
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_TAIL_BYTES))
        wanted = call.encode()
        for line in reversed(file.read(_TRANSCRIPT_TAIL_BYTES).split(b"\n")):
            if wanted in line:
                with suppress(ValueError, LookupError, TypeError):
                    item = json.loads(line)["payload"]["item"]
                    if item["id"] == call:
                        return int(item["exit_code"])
    return None


def files_printed_by(script: str) -> list[str]:
    """Codex has no tool for reading, and runs `cat FILE` or `sed -n 1,80p FILE` instead."""
    if len(script) > _LONGEST_COMMAND or "<<" in script:  # a heredoc's lines are no commands
        return []
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split = " \t", True
    commands = [list(words) for _, words in groupby(lexer, _SEPARATORS.__contains__)]
    return [name for command in commands for name in _operands(*command)]


def _operands(program: str, *words: str) -> list[str]:
    if program not in _PRINTERS or (program == "sed" and words[:1] != ("-n",)):
        return []
    names = []
    for word in words[2:] if program == "sed" else words:
        if word[:1] in "<>&()":
            break
        if _PLAIN_PATH.fullmatch(word):
            names.append(word)
    return names
