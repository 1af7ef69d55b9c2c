"""Fails each I/O step of each write in turn."""

import random

import pytest

from optmemd.core.blocks import Block
from tests.support.fakedisk import FakeDisk, PowerCut, each_fault
from tests.support.inprocess import ok, opened, run, summaries_of
from tests.support.scenes import blocks_of

AFTERMATHS = pytest.mark.parametrize("aftermath", ["power cut", "zero fill", "kill", "error"])
LONG = "x" * 200


def texts(path):
    with opened(path) as store:
        return [note.text for _, note in store.log.notes(0, store.log.count)]


def assert_no_holes(path):
    for level in path.glob("TREE/*"):
        assert all(line.strip(b" \0") for line in level.read_bytes().splitlines())


def summarised(store, count):
    for number in range(count):
        ok(store, "note", f"{number} {LONG}")
    for block in blocks_of(count):
        ok(store, "nap", block, f"about {block}")
    return summaries_of(store)


@AFTERMATHS
@pytest.mark.parametrize("start", ["empty folder", "notes", "torn tail"])
def test_a_retried_note_is_stored_exactly_once(store, tmp_path, aftermath, start):
    before = [] if start == "empty folder" else ["a", "b", "c"]
    for text in before:
        ok(store, "note", text)
    if start == "torn tail":
        (store / "LOG.txt").write_bytes((store / "LOG.txt").read_bytes() + b"#3 2026")

    def note(folder, disk=None):
        return run(folder, "note", "new", disk=disk, seen=len(before))

    for folder, reply in each_fault(store, tmp_path, note, aftermath):
        if reply and reply.code == 0:
            assert texts(folder) == [*before, "new"]
        assert note(folder).out.startswith(f"Saved as #{len(before)}.")
        assert texts(folder) == [*before, "new"]


def test_a_repeat_is_synced_before_it_is_acknowledged(store):
    disk = FakeDisk(store, fail_at=3)  # killed after its origin and its record, before the fsync
    with pytest.raises(PowerCut):
        run(store, "note", "new", disk=disk, seen=0)
    assert texts(store) == ["new"]
    disk.fired = False
    ok(store, "note", "new", disk=disk, seen=0)
    disk.lose_unsynced()
    disk.close()
    assert texts(store) == ["new"]


@AFTERMATHS
@pytest.mark.parametrize("block", ["2-3", "14-15"])
def test_a_forget_loses_no_other_summary(store, tmp_path, aftermath, block):
    before = summarised(store, 16)
    chain = {block, *map(str, Block.parse(block).ancestors(16))}

    def forget(folder, disk):
        return run(folder, "forget", block, disk=disk)

    for folder, reply in each_fault(store, tmp_path, forget, aftermath):
        seen_by_readers = summaries_of(folder)
        ok(folder, "note", f"recovers {LONG}")
        assert summaries_of(folder) == seen_by_readers
        lost = before.keys() - seen_by_readers.keys()
        assert lost == chain if block in lost or (reply and reply.code == 0) else lost <= chain
        assert_no_holes(folder)


@AFTERMATHS
def test_closing_a_gap_loses_no_summary(store, tmp_path, aftermath):
    summarised(store, 16)
    ok(store, "forget", "2-3")
    before = summaries_of(store)

    def nap(folder, disk=None):
        return run(folder, "nap", "2-3", "again", disk=disk)

    for folder, reply in each_fault(store, tmp_path, nap, aftermath):
        assert summaries_of(folder).items() >= before.items()
        if reply and reply.code == 0:
            assert summaries_of(folder)["2-3"] == "again"
        assert nap(folder).code == 0
        assert summaries_of(folder) == before | {"2-3": "again"}
        assert (folder / "TREE/2").stat().st_size == 8 * 288
        assert_no_holes(folder)


@pytest.mark.parametrize("seed", range(5))
def test_summaries_follow_a_model_through_any_order_of_naps_and_forgets(store, seed):
    choose, model = random.Random(seed), {}
    blocks = blocks_of(16)
    for number in range(16):
        ok(store, "note", f"{number} {LONG}")
    for step in range(80):
        block = choose.choice(blocks)
        if str(block) not in model:
            model[str(block)] = f"step {step}"
            ok(store, "nap", block, f"step {step}")
        elif choose.random() < 0.4:
            ok(store, "forget", block)
            for dropped in (block, *block.ancestors(16)):
                model.pop(str(dropped), None)
        assert summaries_of(store) == model
        assert_no_holes(store)
