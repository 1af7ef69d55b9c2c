"""pi's sessions: sessions/FOLDER/TIME_ID.jsonl. The first record names the folder."""

import re
from collections.abc import Iterator

from optmem_client import absolute, harness_folder, variable
from optmemd.lessons.steps import Moment, Session, Step, moment
from optmemd.lessons.transcripts.files import Record, files_in, head_of, session_in, texts_in

_EXIT = re.compile(r"(?m)^(?:Command exited with code \d+$|(?=Command timed out))")


def sessions() -> Iterator[Session]:
    folder = variable("PI_CODING_AGENT_SESSION_DIR") or f"{harness_folder('pi')}/sessions"
    for path in files_in(absolute(folder), "*/*.jsonl", "*.jsonl"):
        head = head_of(path, lambda record: record["type"] == "session")
        yield from session_in(path, "pi", head.get("id"), head.get("cwd"), _Reader)


class _Reader:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._calls: dict[str, tuple[Moment, str, Record]] = {}

    def __call__(self, record: Record, offset: int) -> Iterator[Step]:
        if record["type"] != "message":
            return
        message, now = record["message"], moment(record["timestamp"], self._folder, offset)
        text = "\n".join(texts_in(message["content"]))
        if message["role"] == "user":
            yield from now.user(text)
        elif message["role"] == "assistant":
            yield from now.agent(text)
            for block in message["content"]:
                if block["type"] == "toolCall":
                    self._calls[block["id"]] = now, block["name"], block["arguments"]
        elif message["role"] == "toolResult":
            then, tool, given = self._calls.pop(message["toolCallId"])
            was_blocked = message["isError"] and not _EXIT.search(text)
            if tool == "bash" and not was_blocked:
                yield from then.command(given["command"], _EXIT.sub("", text), message["isError"])
            elif not message["isError"]:
                yield from then.other_tool(tool, given, text)
                yield from then.edit([given["path"]] if tool in ("edit", "write") else [])
