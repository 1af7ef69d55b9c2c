"""What was withdrawn stays so, when an older log gets its notes back at other ids."""

from pathlib import Path

import pytest

from tests.support.faults import restore, snapshot
from tests.support.inprocess import ok, opened
from tests.support.leaks import assert_erased, assert_never_unmarked, write_export

LONG = "x" * 200


@pytest.mark.parametrize("files", [["LOG.txt"], ["LOG.txt", "STATE.db"], ["LOG.txt", "MARKS.txt"]])
@pytest.mark.parametrize("argv", [["retract", 1], ["amend", 1, "new"], ["redact", 1, "--yes"]])
def test_an_import_does_not_revive_a_note(store, tmp_path, files, argv):
    empty = snapshot(store)
    ok(store, "note", f"[s0] {LONG}")
    ok(store, "note", f"[s1] {LONG}")
    ok(store, "nap", "0-1", "[s0] and [s1]")
    with opened(store) as memory:
        write_export(memory, tmp_path / "export")
    ok(store, *argv)

    restore(store, empty, files)
    ok(store, "note", f"these shift {LONG}")
    ok(store, "note", f"the ids {LONG}")
    ok(store, "import", tmp_path / "export")

    redacted = {"[s1]"} if argv[0] == "redact" else set()
    with opened(store) as memory:
        assert memory.log.count == 4
        assert_never_unmarked(lambda *read: ok(store, *read), memory, {"[s1]"}, redacted)
    assert_erased(store, redacted)


def test_a_redaction_reaches_a_note_that_took_the_place_of_a_redacted_one(pair):
    first, second = pair
    empty = (first.store / "LOG.txt").read_bytes()
    first("sync", "off"), first("note", "an early secret"), first("redact", 0, "--yes")
    (first.store / "LOG.txt").write_bytes(empty)
    second("note", "a later secret"), second("sync", "now")
    folder = second.json("sync", "status")["folder"]
    first("sync", "join", folder)
    second("redact", 0, "--yes")
    for bulletin in Path(folder, "bulletins-1").iterdir():  # so that only the mark tells of it
        bulletin.unlink()
    first("sync", "now")
    assert b"secret" not in (first.store / "LOG.txt").read_bytes()
