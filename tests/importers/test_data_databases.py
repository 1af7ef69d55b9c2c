import shutil
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager

import pytest

from optmemd.core.errors import MemoError
from optmemd.importers.formats import claude_mem, engram
from tests.support.inprocess import ok
from tests.support.tool_data import CLAUDE_MEM, ENGRAM, database, found, kind_of, written

WRITER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for statement in sys.stdin:
    connection.execute(statement)
    print("done", flush=True)
"""


@contextmanager
def running_tool(path):
    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as tool:

        def execute(statement):
            print(statement, file=tool.stdin, flush=True)
            assert tool.stdout.readline() == "done\n"

        execute.kill = tool.kill
        yield execute


def insert(text):
    return f"INSERT INTO observations (content, project) VALUES ('{text}', 'shop')"


def texts(path):
    return [item.text for item in found("engram", path)[0]]


def files_in(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / "a b?mode=rw#%20'é"
    return database(folder / "engram.db", ENGRAM, observations=[{"content": "old"}] * 2)


def test_a_closed_database_gains_no_files_and_needs_no_writable_folder(path):
    before = files_in(path.parent)
    assert list(before) == ["engram.db"]
    path.parent.chmod(0o555)
    try:
        assert texts(path) == ["old", "old"]
    finally:
        path.parent.chmod(0o755)
    assert files_in(path.parent) == before


def test_rows_in_the_log_are_read_while_the_tool_writes_and_after_it_is_killed(path, tmp_path):
    with running_tool(path) as tool:
        tool(insert("logged"))
        tool("BEGIN IMMEDIATE")
        tool(insert("uncommitted"))
        before = files_in(path.parent)
        assert b"logged" in before["engram.db-wal"][0] and b"logged" not in before["engram.db"][0]
        (tmp_path / "link").symlink_to(path)
        assert texts(path) == texts(tmp_path / "link") == ["old", "old", "logged"]
        tool.kill()
    assert texts(path) == ["old", "old", "logged"]
    assert files_in(path.parent) == before

    backup = shutil.copytree(path.parent, tmp_path / "backup", ignore=lambda *_: ["engram.db-shm"])
    before = files_in(backup)
    assert texts(backup) == ["old", "old", "logged"]
    assert files_in(backup) == before


def test_a_reader_keeps_its_snapshot_and_does_not_stop_the_tool(path):
    with running_tool(path) as tool:
        tool(insert("logged"))
        items = engram.read(path)
        next(items)
        tool("DELETE FROM observations")
        tool("PRAGMA wal_checkpoint")
        assert [item.text for item in items] == ["old", "logged"]


def test_a_tool_that_starts_and_rewrites_the_file_is_noticed(path):
    items = engram.read(path)
    next(items)
    with running_tool(path) as tool:
        tool("DELETE FROM observations")
    with pytest.raises(MemoError, match="changed while it was read"):
        list(items)


def test_damaged_and_foreign_databases_are_named(path, tmp_path):
    cut = written(tmp_path / "cut.db", path.read_bytes()[:5000])
    with pytest.raises(MemoError, match="cut.db: this SQLite database cannot be read"):
        list(engram.read(cut))
    with pytest.raises(MemoError, match="not claude-mem's"):
        list(claude_mem.read(path))
    assert kind_of(database(tmp_path / "birds.db", {"observations": "bird, count"})) is None


def test_a_damaged_database_in_a_folder_is_skipped_as_that(path, store, tmp_path):
    written(tmp_path / "mixed/cut.db", path.read_bytes()[:5000])
    written(tmp_path / "mixed/notes.md", "Tea")
    output = ok(store, "import", tmp_path / "mixed")
    assert "cut.db: this SQLite database cannot be read" in output


def test_rows_stream(tmp_path):
    row = {"project": "shop", "facts": '["' + "word " * 1000 + '"]'}
    path = database(tmp_path / "big.db", CLAUDE_MEM, observations=[row] * 1000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in claude_mem.read(path)) == 1000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()
