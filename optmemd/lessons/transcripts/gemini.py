"""Gemini CLI's sessions: tmp/NAME/chats/session-*.jsonl, and in older releases session-*.json."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path

from optmem_client import absolute, content, harness_folder
from optmemd.core.progress import Advance
from optmemd.lessons.steps import Moment, Session, Step, moment
from optmemd.lessons.transcripts.files import (
    MISSHAPEN,
    MOST_LINE_BYTES,
    Record,
    files_in,
    head_of,
    session_in,
    steps_of,
    texts_in,
)

_MOST_DOCUMENT_BYTES = 8 * MOST_LINE_BYTES
_EXIT = re.compile(r"(?m)^Exit Code: (-?\d+)")
_OUTPUT = re.compile(r"(?ms)^Output: (.*?)(?:^(?:Error: \(none\)|Exit Code: |Process Group )|\Z)")


def sessions(known_folders: Iterable[str]) -> Iterator[Session]:
    """Older releases kept only a hash of a session's folder, so it must be a known one."""
    by_hash = {sha256(os.fsencode(folder)).hexdigest(): folder for folder in known_folders}
    for path in files_in(absolute(harness_folder("gemini")), "tmp/*/chats/session-*.json*"):
        top = Path(path).parents[1]
        folder = os.fsdecode(content(f"{top}/.project_root")).strip() or by_hash.get(top.name)
        if path.endswith(".json"):
            for session in session_in(path, "gemini", None, folder, _Reader):
                yield session._replace(read=partial(_steps_of_document, path, session.folder))
        elif (head := head_of(path, bool)).get("kind", "main") == "main":
            yield from session_in(path, "gemini", head.get("sessionId"), folder, _Reader)


def _steps_of_document(path: str, folder: str, start: int, advance: Advance) -> Iterator[Step]:
    advance(size := os.path.getsize(path))
    try:
        document = json.loads(content(path)) if size <= _MOST_DOCUMENT_BYTES else {}
        messages = list(document["messages"]) if document.get("kind", "main") == "main" else []
    except MISSHAPEN:
        return
    reader = _Reader(folder)
    for message in messages:
        yield from steps_of(reader, message, 0)


class _Reader:
    """A message is written again whenever one of its calls gets further."""

    def __init__(self, folder: str) -> None:
        self._folder, self._message = folder, ""
        self._seen: set[str] = set()  # that message's texts and finished calls

    def __call__(self, record: Record, offset: int) -> Iterator[Step]:
        if record.get("type") not in ("user", "gemini"):
            return
        if record["id"] != self._message:
            self._message, self._seen = record["id"], set()
        now = moment(record["timestamp"], self._folder, offset)
        if (text := "\n".join(texts_in(record.get("content")))) not in self._seen:
            self._seen.add(text)
            yield from now.user(text) if record["type"] == "user" else now.agent(text)
        for call in record.get("toolCalls") or ():
            if call.get("result") and call["id"] not in self._seen:
                self._seen.add(call["id"])
                yield from _outcome(now, call)


def _outcome(now: Moment, call: Record) -> Iterator[Step]:
    given = call["args"]
    if call["status"] != "success":  # a command that ran and failed counts as a success
        return
    if call["name"] == "run_shell_command":
        report = call["result"][0]["functionResponse"]["response"]["output"]
        output, statuses = _OUTPUT.search(report), _EXIT.findall(report)
        there = now.within(given.get("dir_path") or given.get("directory"))
        has_failed = statuses[-1:] not in ([], ["0"])
        yield from there.command(given["command"], output[1] if output else report, has_failed)
    elif call["name"] in ("write_file", "replace"):
        yield from now.edit([given["file_path"]])
    else:
        yield from now.other_tool(call["name"], given, call["result"])
