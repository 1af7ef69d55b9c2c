"""Codex's sessions: sessions/YEAR/MONTH/DAY/rollout-*.jsonl. Each turn names its folder."""

import json
import re
from collections.abc import Iterator
from urllib.parse import unquote

from optmem_client import absolute, harness_folder
from optmemd.lessons.steps import Moment, Session, Step, moment
from optmemd.lessons.transcripts.files import Record, files_in, head_of, session_in, texts_in

_PATTERNS = ("sessions/*/*/*/rollout-*.jsonl", "archived_sessions/rollout-*.jsonl")
_SHELLS = ("exec_command", "shell", "shell_command")
_EXIT = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d+)$")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)")


def sessions() -> Iterator[Session]:
    for path in files_in(absolute(harness_folder("codex")), *_PATTERNS):
        head = head_of(path, lambda record: record["payload"]["cwd"]).get("payload", {})
        is_subagents = head.get("parent_thread_id") or "subagent" in str(head.get("source"))
        if not is_subagents:
            yield from session_in(path, "codex", head.get("id"), head.get("cwd"), _Reader)


class _Reader:
    """Newer releases record a call's end twice: as an item, and as the output for the model."""

    def __init__(self, folder: str) -> None:
        self._folder, self._turns_start = folder, 0
        self._calls: dict[str, tuple[Moment, Record]] = {}
        self._ended = ""  # the latest call whose output told how it ended

    def __call__(self, record: Record, offset: int) -> Iterator[Step]:
        payload = record["payload"]
        if record["type"] == "turn_context":
            self._folder, self._turns_start = payload["cwd"], offset
            return
        kind, now = payload["type"], moment(record["timestamp"], self._folder, self._turns_start)
        if kind == "message":
            for text in texts_in(payload["content"]):
                if payload["role"] == "assistant":
                    yield from now.agent(text)
                elif payload["role"] == "user" and not text.startswith("# AGENTS.md instructions"):
                    yield from now.user(text)
        elif kind in ("function_call", "custom_tool_call"):
            self._calls[payload["call_id"]] = now, payload
        elif kind in ("function_call_output", "custom_tool_call_output"):
            then, call = self._calls.pop(payload["call_id"])
            if steps := list(_outcome(then, call, "\n".join(texts_in(payload["output"])))):
                self._ended = payload["call_id"]
                yield from steps
        elif kind == "item_completed":
            item = payload["item"]
            if item["id"] != self._ended and (steps := list(_item(now, item))):
                self._calls.pop(item["id"], None)
                yield from steps


def _item(now: Moment, item: Record) -> Iterator[Step]:
    if item["type"] == "FileChange" and item["status"] == "completed":
        yield from now.edit(item["changes"])
    elif item["type"] == "CommandExecution" and item["exit_code"] is not None:
        there = now.within(unquote(item.get("cwd", "").removeprefix("file://")))
        output = item.get("aggregated_output") or ""
        yield from there.command(_script(item["command"]), output, item["exit_code"] != 0)


def _outcome(then: Moment, call: Record, output: str) -> Iterator[Step]:
    if call["name"] == "apply_patch":
        yield from then.edit(_PATCHED.findall(call["input"]))
        return
    if call["name"] not in _SHELLS:
        name = f"{call.get('namespace', '')}_{call['name']}"
        yield from then.other_tool(name, call.get("arguments") or call.get("input"), output)
        return
    given = json.loads(call["arguments"])
    script = _script(given.get("cmd") or given["command"])
    there = then.within(given.get("workdir"))
    if files := _PATCHED.findall(script):
        yield from there.edit(files)
    elif output.startswith("{"):
        result = json.loads(output)
        yield from there.command(script, result["output"], result["metadata"]["exit_code"] != 0)
    elif status := _EXIT.search(output[:300]):
        yield from there.command(script, output.partition("Output:\n")[2], status[1] != "0")


def _script(command: str | list[str]) -> str:
    if isinstance(command, str):
        return command
    return command[2] if command[1:2] in (["-c"], ["-lc"]) else " ".join(command)
