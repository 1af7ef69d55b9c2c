"""Claude Code's sessions: projects/FOLDER/ID.jsonl. Each record names its own folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from optmem_client import absolute, harness_folder
from optmemd.lessons.steps import Moment, Session, Step, moment
from optmemd.lessons.transcripts.files import Record, files_in, head_of, session_in, texts_in

_NOT_TYPED = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_EXIT = re.compile(r"\A(?:Error: )?(?:Exit code \d+\n?|(?=Command timed out))")
_REFUSAL = re.compile(r"(?s)The user doesn't want to proceed.*?(?:the user said:\s*(.*))?\Z")


def sessions() -> Iterator[Session]:
    for path in files_in(absolute(harness_folder("claude")), "projects/*/*.jsonl"):
        head = head_of(path, lambda record: record["cwd"])
        if not head.get("isSidechain"):
            yield from session_in(path, "claude", Path(path).stem, head.get("cwd"), _Reader)


class _Reader:
    def __init__(self, folder: str) -> None:
        self._calls: dict[str, tuple[Moment, str, Record]] = {}

    def __call__(self, record: Record, offset: int) -> Iterator[Step]:
        kind = record.get("type")
        if kind not in ("user", "assistant", "attachment") or any(map(record.get, _NOT_TYPED)):
            return
        now = moment(record["timestamp"], record["cwd"], offset)
        if kind == "attachment":
            if record["attachment"]["type"] == "queued_command":  # typed while the agent worked
                yield from now.user("\n".join(texts_in(record["attachment"]["prompt"])))
            return
        content = record["message"]["content"]
        for text in texts_in(content):
            if not text.startswith("[Request interrupted"):
                yield from now.user(text) if kind == "user" else now.agent(text)
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                self._calls[block["id"]] = now, block["name"], block["input"]
            elif block["type"] == "tool_result" and block["tool_use_id"] in self._calls:
                yield from _outcome(*self._calls.pop(block["tool_use_id"]), block)


def _outcome(then: Moment, tool: str, given: Record, result: Record) -> Iterator[Step]:
    output, has_failed = "\n".join(texts_in(result.get("content"))), bool(result.get("is_error"))
    if has_failed and (refusal := _REFUSAL.match(output)):
        yield from then.user(refusal[1] or "")
    elif tool == "Bash" and (not has_failed or _EXIT.match(output)):  # else it was not let run
        yield from then.command(given["command"], _EXIT.sub("", output), has_failed)
    elif tool in _EDITS and not has_failed:
        yield from then.edit([given.get("file_path") or given["notebook_path"]])
    elif not has_failed:
        yield from then.other_tool(tool, given, output)
