"""Every kind of write meets a fault at each of its steps."""

import shutil

import pytest

from optmemd.core.errors import MemoError
from optmemd.machine.disk import Disk
from optmemd.memory.identity import digest_at
from optmemd.memory.lines import marked_line
from optmemd.sync.format.folder import Folder, Marker, write_marker
from optmemd.sync.replica.replica import Replica
from tests.support.economy import extent
from tests.support.fakedisk import LASTING, each_fault
from tests.support.faults import TroubledDisk, short_waits
from tests.support.inprocess import ok, opened, run, summaries_of
from tests.support.leaks import assert_erased, assert_never_unmarked, tags_in, write_export
from tests.support.scenes import blocks_of

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("alone")]

MEMORY = "0" * 32
LONG = "x" * 200
WRITES = {
    "note": ["note", f"new {LONG}"],
    "nap": ["nap", "0-1", "again"],
    "forget": ["forget", "4-5"],
    "amend": ["amend", 4, f"better {LONG}"],
    "retract": ["retract", 4],
    "pin": ["pin", 4],
    "redact": ["redact", 4, "--yes"],
    "import": ["import", "../export"],
    "repair": ["check", "--repair"],
    "round": None,
}
IN_STEPS = ("import", "repair", "round")  # what is left undone is done by running them again


def sync(store, disk=None):
    """Each store has its own copy of the folder, inside it, so that a power cut hits both."""
    disk = disk or TroubledDisk()
    with opened(store, disk) as memory:
        Replica(memory, Folder(str(store / "synced"), MEMORY, None, disk), "here").run()


def write(store, name, disk=None):
    """True if it was acknowledged."""
    if name == "round":
        try:
            sync(store, disk)
        except (MemoError, OSError):
            return False
        return True
    argv = [store / word if word == "../export" else word for word in WRITES[name]]
    reply = run(store, *argv, disk=disk or TroubledDisk())
    assert "Internal" not in reply.err, reply.err
    return reply.code == 0


def prepare(store, name, syncs):
    """Eight summarised notes, with #1 retracted. Elsewhere, #4 is redacted and #6 amended."""
    disk = TroubledDisk()
    for number in range(8):
        ok(store, "note", f"[s{number}] {LONG}", disk=disk)
    for block in blocks_of(8):
        tags = "".join(f"[s{number}]" for number in range(block.first, block.end))
        ok(store, "nap", block, tags, disk=disk)
    if syncs:
        (store / "synced").mkdir()
        write_marker(str(store / "synced"), Marker(MEMORY, None), Disk())
        sync(store)
    other = shutil.copytree(store, store.with_name("other"))
    ok(other, "redact", 4, "--yes", disk=disk)
    ok(other, "amend", 6, f"elsewhere {LONG}", disk=disk)
    with opened(other) as memory:
        write_export(memory, store.with_name("export"))
    if syncs:
        (other / "STATE.db").unlink()  # so that it publishes under a name of its own
        (other / ".subfolders").unlink()
        sync(other)
        shutil.copytree(other / "synced", store / "synced", dirs_exist_ok=True)
    ok(store, "retract", 1, disk=disk)
    ok(store, "nap", "--batch")
    if name == "repair":
        for path in (store / "LOG.txt", store / "TREE/2"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def lines_of(store):
    with opened(store) as memory:
        return [marked_line(memory, note_id) for note_id in range(memory.log.count)]


def view(store):
    return lines_of(store), summaries_of(store)


def last(ids):
    return ids[-1:]


def check_withdrawals(store, syncs):
    ok(store, "pins")  # any call finishes an erasure that ERASED.txt has recorded
    lines = lines_of(store)[:8]
    redacted = {f"[s{line['first']}]" for line in lines if "redacted" in line}
    marked = [line["text"] for line in lines if "retracted" in line or "replaced_by" in line]
    withdrawn = {"[s1]", *redacted, *tags_in("".join(marked))}
    with opened(store) as memory:
        assert_never_unmarked(lambda *argv: ok(store, *argv), memory, withdrawn, redacted, last)
    ok(store, "note", f"the next write {LONG}", disk=TroubledDisk())
    assert lines_of(store)[:8] == lines, "the next write undid something"
    if syncs:
        sync(store)
        shutil.rmtree(store / "synced")  # the simulation looks there
    assert_erased(store, redacted)


def check_every_step(store, scratch, name, fault, syncs):
    prepare(store, name, syncs)
    unfaulted = shutil.copytree(store, scratch / "unfaulted")
    assert write(unfaulted, name)
    after = view(unfaulted)
    before = None if name == "repair" else view(store)
    assert before != after

    def action(folder, disk):
        return write(folder, name, disk)

    every = extent(3, long=1) if syncs or name not in ("note", "redact") else 1
    for folder, is_acknowledged in each_fault(store, scratch, action, fault, every):
        if name in IN_STEPS and not is_acknowledged:
            if name == "import" and fault in LASTING:  # a crash may leave a part
                assert lines_of(folder) in (before[0], after[0]), "half of a command is left"
            assert write(folder, name)
        allowed = [after] if is_acknowledged or name in IN_STEPS else [before, after]
        if name == "repair":  # it may cost summaries, which are then due again
            assert lines_of(folder) == after[0]
            assert summaries_of(folder).items() <= after[1].items()
        else:
            assert view(folder) in allowed, "half of a command is left"
        check_withdrawals(folder, syncs)
        shutil.rmtree(folder)


@pytest.mark.parametrize("fault", ["power cut", "kill", "full disk", "reader", "exclusive"])
@pytest.mark.parametrize("name", WRITES)
def test_a_write_happens_whole_or_not_at_all(store, tmp_path, name, fault):
    check_every_step(store, tmp_path, name, fault, syncs=name == "round")


@pytest.mark.parametrize("fault", ["power cut", "full disk"])
@pytest.mark.parametrize("name", ["forget", "amend", "redact"])
def test_so_it_does_in_a_memory_that_syncs(store, tmp_path, name, fault):
    check_every_step(store, tmp_path, name, fault, syncs=True)


def test_a_redaction_that_cannot_be_finished_is_still_reported(store):
    prepare(store, "redact", syncs=False)
    disk, outcomes = TroubledDisk(), set()
    for step in range(1, 12):
        folder = shutil.copytree(store, store.with_name(f"step-{step}"))
        with short_waits(), disk.troubled(folder, "exclusive", step):
            reply = run(folder, *WRITES["redact"], disk=disk)
        assert bool(reply.out) == ("redacted" in lines_of(folder)[4])
        outcomes.add(reply.code)
    assert 1 in outcomes


def test_a_torn_erasure_that_loses_its_mark_is_caught(store, tmp_path, monkeypatch):
    def has_whole_note(log, note_id, digest):
        return digest_at(log, note_id) == digest

    monkeypatch.setattr("optmemd.memory.marks.reconcile.has_note", has_whole_note)
    with pytest.raises(AssertionError, match="half of a command is left"):
        check_every_step(store, tmp_path, "redact", "full disk", syncs=False)
