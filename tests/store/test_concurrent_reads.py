"""Commands read without the lock, so another process can write between any two of their reads."""

import os
import shutil
from itertools import count

import pytest

from optmemd.core.errors import Busy
from optmemd.machine.lock import locked
from tests.support.inprocess import ok, run

WRITES = {
    "note": ["note", "written meanwhile"],
    "nap": ["nap", "4-5", "summarised meanwhile"],
    "forget": ["forget", "2-3"],
}
COMMANDS = [
    ["wake"],
    ["zoom", "0-3"],
    ["recall", "fact"],
    ["search", "fact"],
    ["status"],
    ["note", "mine"],
    ["nap", "6-7", "mine"],
]


def is_unlocked(store):
    try:
        with locked(f"{store}/.lock", 0):
            return True
    except Busy:
        return False


def run_with_a_write_before_read(number, store, command, write):
    """Gives the reply, whether there was such a read, and whether the write was made."""
    reads, written, pread = count(), [], os.pread

    def interrupted(*arguments):
        if next(reads) == number:
            patch.undo()
            written.append(is_unlocked(store) and ok(store, *write, caller="other"))
        return pread(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "pread", interrupted)
        reply = run(store, *command)
    return reply, bool(written), any(written)


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_write_between_two_reads_is_not_taken_for_damage(store, tmp_path, command, write):
    ok(store, "settings", "naps=eager")
    for number in range(8):
        ok(store, "note", f"fact {number}")
    ok(store, "nap", "0-1", "first", "2-3", "second")
    writes = 0
    for number in count():
        copy = shutil.copytree(store, tmp_path / str(number))
        reply, reached, wrote = run_with_a_write_before_read(number, copy, command, WRITES[write])
        assert (reply.code, reply.err) == (0, "") and "repair" not in reply.out, number
        writes += wrote
        if not reached:
            break
    assert writes
