"""The sessions of OpenCode and Kilo, in SQLite. A step's start is the time of its message."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from optmem_client import absolute, home, variable
from optmemd.core.progress import Advance
from optmemd.importers.input.databases import opened
from optmemd.lessons.steps import Moment, Session, Step, moment
from optmemd.lessons.transcripts.files import MOST_LINE_BYTES, Record, files_in, steps_of

_PART_BYTES = 1000  # a guess, since to add up their sizes is to read them all
_SESSIONS = """
SELECT id, directory, (SELECT count(*) FROM part WHERE session_id = session.id), time_updated
FROM session WHERE parent_id IS NULL ORDER BY id
"""
_MESSAGES = """
SELECT id, time_created, iif(length(data) < ?, data, '{"role": "user"}') FROM message
WHERE session_id = ? AND time_created >= ? ORDER BY time_created, id
"""  # only a user's can be huge: it holds the turn's diffs
_PARTS = "SELECT data FROM part WHERE message_id = ? AND length(data) < ? ORDER BY id"


def sessions(harness: str = "opencode") -> Iterator[Session]:
    folder = absolute(variable("XDG_DATA_HOME") or f"{home()}/.local/share")
    for path in map(Path, files_in(folder, f"{harness}/{harness}*.db")):
        with opened(path) as database:
            rows = database.connection.execute(_SESSIONS).fetchall()
        for name, directory, parts, changed in rows:
            read = partial(_steps, path, name, directory)
            yield Session(harness, name, directory, parts * _PART_BYTES, changed / 1000, read)


def _steps(path: Path, session: str, folder: str, start: int, advance: Advance) -> Iterator[Step]:
    with opened(path) as database:
        query = database.connection.execute
        for name, time, message in query(_MESSAGES, [MOST_LINE_BYTES, session, start]):
            for (part,) in query(_PARTS, [name, MOST_LINE_BYTES]):
                advance(_PART_BYTES)
                yield from steps_of(partial(_read, folder), (message, part), time)


def _read(folder: str, texts: tuple[str, str], time: int) -> Iterator[Step]:
    part = json.loads(texts[1])
    if part["type"] not in ("text", "tool") or part.get("synthetic") or part.get("ignored"):
        return
    message = json.loads(texts[0])
    now = moment(time / 1000, message.get("path", {}).get("cwd") or folder, time)
    if part["type"] == "tool":
        yield from _outcome(now, part["tool"], part["state"])
    elif message["role"] == "user":
        yield from now.user(part["text"])
    elif not message.get("summary"):  # of a compaction
        yield from now.agent(part["text"])


def _outcome(now: Moment, tool: str, state: Record) -> Iterator[Step]:
    given = state["input"]
    if state["status"] != "completed":
        return
    if tool == "bash":
        has_failed = state["metadata"].get("exit", 0) != 0
        there = now.within(given.get("workdir"))
        yield from there.command(given["command"], state["output"], has_failed)
    elif tool in ("edit", "write", "multiedit"):
        yield from now.edit([given["filePath"]])
    elif tool == "apply_patch":
        yield from now.edit(file["filePath"] for file in state["metadata"]["files"])
    else:
        yield from now.other_tool(tool, given, state.get("output"))
