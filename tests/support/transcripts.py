"""Writes a session as each harness would, with the fields that it is known by.

A step is {"user": TEXT}, {"agent": TEXT}, {"command": TEXT, "output": TEXT, "exit": N},
{"read": PATH, "content": TEXT} or {"edit": PATH, "content": TEXT}.
"""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import datetime
from hashlib import sha256
from pathlib import Path


def write_session(harness, home, folder, date, steps, name=None):
    """Gives the transcript's path. The session takes place at noon, local time."""
    time = datetime.fromisoformat(f"{date}T12:00").astimezone()
    return WRITERS[harness](Path(home), str(folder), time, steps, name or str(uuid.uuid4()))


def _write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return path


def _call(step, tools, path_field):
    """The tool's name, its arguments and its output. `tools` run, read and write."""
    if "command" in step:
        return tools[0], {"command": step["command"]}, step.get("output", "")
    if "read" in step:
        return tools[1], {path_field: step["read"]}, step.get("content", "")
    return tools[2], {path_field: step["edit"], "content": step.get("content", "")}, "Done."


def _claude(home, folder, time, steps, name):
    def record(role, content):
        when = {"isSidechain": False, "timestamp": time.isoformat(), "cwd": folder}
        return {"type": role, "message": {"role": role, "content": content}, **when}

    def records():
        yield {"type": "queue-operation", "operation": "dequeue"}
        for number, step in enumerate(steps):
            if "user" in step:
                yield record("user", step["user"])
            elif "agent" in step:
                yield record("assistant", [{"type": "text", "text": step["agent"]}])
            else:
                tool, given, output = _call(step, ("Bash", "Read", "Write"), "file_path")
                use = {"type": "tool_use", "id": f"t{number}", "name": tool, "input": given}
                result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output}
                if status := step.get("exit"):
                    result |= {"is_error": True, "content": f"Exit code {status}\n{output}"}
                yield record("assistant", [use])
                yield record("user", [result])

    return _write(home / f".claude/projects/{folder.replace('/', '-')}/{name}.jsonl", records())


def _codex(home, folder, time, steps, name):
    def record(kind, **payload):
        return {"timestamp": time.isoformat(), "type": kind, "payload": payload}

    def message(role, text):
        return record("response_item", type="message", role=role, content=[{"text": text}])

    def records():
        yield record("session_meta", id=name, cwd=folder, source="cli")
        yield message("user", "# AGENTS.md instructions\n\nNever do that again, I told you.")
        for number, step in enumerate(steps):
            if "user" in step:
                yield record("turn_context", cwd=folder)
                yield message("user", step["user"])
            elif "agent" in step:
                yield message("assistant", step["agent"])
            else:
                script = step.get("command") or f"cat {step.get('read')}"
                output = step.get("output") or step.get("content", "")
                if "edit" in step:
                    script, output = f"apply_patch\n*** Add File: {step['edit']}\n{output}", ""
                call = {"call_id": f"c{number}", "name": "exec_command"}
                call["arguments"] = json.dumps({"cmd": script})
                yield record("response_item", type="function_call", **call)
                report = f"Process exited with code {step.get('exit', 0)}\nOutput:\n{output}"
                end = {"call_id": f"c{number}", "output": report}
                yield record("response_item", type="function_call_output", **end)

    return _write(home / f".codex/sessions/{time:%Y/%m/%d}/rollout-{name}.jsonl", records())


def _gemini(home, folder, time, steps, name):
    def records():
        yield {"sessionId": name, "kind": "main"}
        for number, step in enumerate(steps):
            record = {"id": f"m{number}", "timestamp": time.isoformat(), "type": "gemini"}
            if "user" in step:
                yield record | {"type": "user", "content": [{"text": step["user"]}]}
                continue
            yield (record := record | {"content": step.get("agent", "")})
            if "agent" not in step:
                tools = ("run_shell_command", "read_file", "write_file")
                tool, given, output = _call(step, tools, "file_path")
                status = f"Exit Code: {step['exit']}\n" if step.get("exit") else ""
                report = {"output": f"Output: {output}\n{status}Process Group PGID: 1"}
                call = {"id": f"c{number}", "name": tool, "args": given, "status": "success"}
                call["result"] = [{"functionResponse": {"response": report}}]
                yield record | {"toolCalls": [call]}
            yield {"$set": {"lastUpdated": time.isoformat()}}

    top = home / f".gemini/tmp/{sha256(folder.encode()).hexdigest()}"
    path = _write(top / f"chats/session-{name}.jsonl", records())
    (top / ".project_root").write_text(folder)
    return path


def _pi(home, folder, time, steps, name):
    def record(role, block, **more):
        message = {"role": role, "content": [block], **more}
        return {"type": "message", "timestamp": time.isoformat(), "message": message}

    def records():
        yield {"type": "session", "id": name, "timestamp": time.isoformat(), "cwd": folder}
        for number, step in enumerate(steps):
            if "user" in step:
                yield record("user", {"type": "text", "text": step["user"]})
            elif "agent" in step:
                yield record("assistant", {"type": "text", "text": step["agent"]})
            else:
                tool, given, output = _call(step, ("bash", "read", "write"), "path")
                call = {"type": "toolCall", "id": f"t{number}", "name": tool, "arguments": given}
                end = {"toolCallId": f"t{number}", "isError": bool(step.get("exit"))}
                output += f"\n\nCommand exited with code {step['exit']}" if end["isError"] else ""
                yield record("assistant", call)
                yield record("toolResult", {"type": "text", "text": output}, **end)

    slug = folder.replace("/", "-")
    return _write(home / f".pi/agent/sessions/-{slug}--/{name}.jsonl", records())


_OPENCODES_TABLES = """
CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, time_updated);
CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);
CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, data);
CREATE INDEX IF NOT EXISTS by_time ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS by_message ON part (message_id, id);
CREATE INDEX IF NOT EXISTS by_session ON part (session_id);
"""


def _opencode(home, folder, time, steps, name):
    path, start = home / ".local/share/opencode/opencode.db", int(time.timestamp() * 1000)
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_OPENCODES_TABLES)
        database.execute("REPLACE INTO session VALUES (?, NULL, ?, ?)", [name, folder, start])
        for number, step in enumerate(steps):
            part = {"type": "text", "text": step.get("user") or step.get("agent")}
            if not step.keys() & {"user", "agent"}:
                tool, given, output = _call(step, ("bash", "read", "write"), "filePath")
                state = {"status": "completed", "input": given, "output": output}
                state["metadata"] = {"exit": step.get("exit", 0)}
                part = {"type": "tool", "tool": tool, "state": state}
            key = f"{name}-{number}"
            message = json.dumps({"role": "user" if "user" in step else "assistant"})
            rows = {
                "message": [key, name, start + number, message],
                "part": [key, key, name, json.dumps(part)],
            }
            for table, row in rows.items():
                database.execute(f"REPLACE INTO {table} VALUES (?, ?, ?, ?)", row)
    return path


WRITERS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode, "pi": _pi}
