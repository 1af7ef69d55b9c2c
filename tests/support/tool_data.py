"""Databases and JSON in the shapes that other memory tools write. The samples are model-written."""

import sqlite3
import time
from contextlib import closing

import pytest

from optmemd.importers.items import Item, Skip
from optmemd.importers.sources import GENERAL, TOOLS, format_of, recognised_kind

# The tools' columns, as their first and their recent versions have them.
OLD_CLAUDE_MEM = {
    "observations": "sdk_session_id, project, text, type, created_at, created_at_epoch",
}
CLAUDE_MEM = {
    "observations": "memory_session_id, project, text, type, title, subtitle, facts, narrative, "
    "concepts, files_read, files_modified, prompt_number, created_at, created_at_epoch, "
    "discovery_tokens, content_hash, merged_into_project, metadata, sync_rev",
    "session_summaries": "memory_session_id, project, request, investigated, learned, completed, "
    "next_steps, files_read, files_edited, notes, created_at, created_at_epoch, "
    "merged_into_project",
    "user_prompts": "content_session_id, prompt_number, prompt_text, created_at, created_at_epoch",
    "tool_uses": "tool_use_id, project, tool_name, tool_input, tool_response, cwd, created_at",
}
OLD_ENGRAM = {
    "sessions": "id TEXT PRIMARY KEY, project, directory, started_at, ended_at, summary",
    "observations": "session_id, type, title, content, tool_name, project, created_at",
}
ENGRAM = OLD_ENGRAM | {
    "observations": "sync_id, session_id, type, title, content, tool_name, project, scope, "
    "topic_key, normalized_hash, revision_count, duplicate_count, last_seen_at, created_at, "
    "updated_at, deleted_at",
    "user_prompts": "session_id, content, project, created_at",
}


@pytest.fixture(autouse=True)
def at_home_in_tokyo(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path))
        patch.setenv("TZ", "JST-9")
        for name in ("CLAUDE_MEM_DATA_DIR", "ENGRAM_DATA_DIR", "MEMORY_FILE_PATH"):
            patch.delenv(name, raising=False)
        time.tzset()
        yield
    time.tzset()


def database(path, schema, **tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA journal_mode = WAL")
        for table, columns in schema.items():
            key = "" if columns.startswith("id ") else "id INTEGER PRIMARY KEY AUTOINCREMENT, "
            connection.execute(f"CREATE TABLE {table} ({key}{columns})")
            for row in tables.get(table, ()):
                names, marks = ", ".join(row), ", ".join("?" * len(row))
                connection.execute(
                    f"INSERT INTO {table} ({names}) VALUES ({marks})", [*row.values()]
                )
    return path


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def kind_of(path):
    return recognised_kind(path, (*TOOLS, *GENERAL))


def found(kind, path):
    """The items, and each skip as its spot and reason. `path` must be recognised."""
    assert kind_of(path) == kind
    everything = list(format_of(kind).read(path))
    skips = [(skip.place.spot, skip.reason) for skip in everything if isinstance(skip, Skip)]
    return [item for item in everything if isinstance(item, Item)], skips


def said(items):
    return [(item.subject, item.text) for item in items]
