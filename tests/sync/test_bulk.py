"""Notes and first summaries are taken in many at a time."""

import shutil
from itertools import count

import pytest

from optmemd.core.blocks import Block
from optmemd.memory.change import changing
from optmemd.sync.format.folder import Marker, write_marker
from optmemd.sync.replica import capture
from tests.support.scenes import blocks_of
from tests.sync.machine import MEMORY, Killed, Machine, MortalDisk

pytestmark = pytest.mark.usefixtures("alone")


@pytest.fixture
def new_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    machines = []

    def new(like=None):
        machine = Machine(tmp_path, f"m{len(machines)}", MortalDisk())
        machines.append(machine)
        machine.path.mkdir()
        if like:
            shutil.copytree(like.folder, machine.folder)
        else:
            machine.folder.mkdir()
            write_marker(str(machine.folder), Marker(MEMORY, None), machine.disk)
        return machine

    yield new
    for machine in machines:
        machine.store.close()


def summarised(machine, notes):
    """Each text comes several times. A summary that was written twice breaks the run of firsts."""
    with changing(machine.store) as change:
        change.append([b"2026-01-01 note %d" % (number % 97) for number in range(notes)])
    for blocks in (blocks_of(notes), blocks_of(notes)[3:4]):
        with changing(machine.store) as change:
            change.summarise({block: f"{block}, one of {len(blocks)}" for block in blocks})
        machine.sync(0)
    return machine


def everything(machine):
    state = machine.store.state
    keys = [state.rows(f"SELECT * FROM {table}") for table in ("note_keys", "block_keys")]
    versions = state.rows("SELECT id FROM versions ORDER BY id")
    return machine.log(), list(machine.blocks()), keys, versions


def test_keys_do_not_depend_on_the_size_of_a_step(new_machine, monkeypatch):
    source = summarised(new_machine(), 300)
    monkeypatch.setattr(capture, "LONGEST_STEP", 37)
    joiner = new_machine(source)
    joiner.sync(0)
    assert everything(joiner) == everything(source)


def test_a_join_that_dies_at_any_write_ends_with_the_same_versions(new_machine):
    source = summarised(new_machine(), 12)
    versions_without_summaries = 0
    for writes in count():
        joiner = new_machine(source)
        joiner.disk.steps_left = writes
        try:
            joiner.sync(0)
            break
        except Killed:
            joiner.disk.steps_left = None
            joiner.store.close()
        is_shown = any(text for _, _, text in joiner.blocks())
        has_versions = bool(joiner.store.state.versions.last_seq())
        assert has_versions or not is_shown
        versions_without_summaries += has_versions and not is_shown
        joiner.sync(0)
        assert everything(joiner) == everything(source)
    assert versions_without_summaries


def test_a_summary_that_is_forgotten_after_a_join_died_stays_away(new_machine):
    source, block, forgets = summarised(new_machine(), 12), Block(2, 0), 0
    for writes in count():
        joiner = new_machine(source)
        joiner.disk.steps_left = writes
        try:
            joiner.sync(0)
            break
        except Killed:
            joiner.disk.steps_left = None
            joiner.store.close()
        joiner.store.refresh()
        if joiner.store.summaries.get(block):
            forgets += bool(joiner.run("forget", block))
            joiner.sync(0)
            assert not joiner.store.summaries.get(block)
    assert forgets


def test_our_own_notes_coming_back_cost_no_further_hold_of_the_lock(new_machine, monkeypatch):
    source = summarised(new_machine(), 12)
    source.run("note", "with an origin")
    source.sync(0)
    joiner = new_machine(source)
    joiner.sync(0)
    source.folder, holds = joiner.folder, []
    real = capture.changing
    monkeypatch.setattr(capture, "changing", lambda memory: holds.append(1) or real(memory))
    source.sync(0)
    assert len(source.store.state.folder.peers()) == 1 and len(holds) == 1
