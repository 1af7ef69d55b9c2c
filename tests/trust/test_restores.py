"""What was withdrawn stays so, when an older log gets its notes back at other ids."""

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
