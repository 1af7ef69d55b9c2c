"""Machines that correct, restore and let notes expire at random end up agreeing."""

import random

import pytest

from optmemd.memory.lines import marked_line
from optmemd.sync.format.folder import Marker, write_marker
from tests.support.leaks import tags_in
from tests.support.scenes import blocks_of
from tests.sync.machine import MEMORY, Machine, MortalDisk

SEEDS = 6


def notes_of(machine):
    machine.store.refresh()
    return [marked_line(machine.store, note_id) for note_id in range(machine.count)]


def standing(notes):
    return {n["text"] for n in notes if not n.keys() & {"replaced_by", "retracted", "redacted"}}


def assert_summaries_hold_what_stands(machine):
    notes = notes_of(machine)
    for block in blocks_of(len(notes)):
        if summary := machine.store.summaries.get(block):
            assert tags_in(summary) <= standing(notes), f"{block} has a withdrawn note"
            assert tags_in(summary) >= standing(notes[block.first : block.end]), (
                f"{block} lacks one"
            )


def act(choose, machine, serial):
    one, other = (choose.randrange(max(machine.count, 1)) for _ in range(2))
    argv = choose.choice(
        [
            ["note", f"[s{serial}]"],
            ["note", f"[s{serial}]", "--until", f"2026-01-{serial // 4 + 3:02}"],
            ["amend", one, f"[s{serial}]"],
            ["replace", one, other],
            ["retract", one],
            ["restore", one],
            ["restore", other],
            ["nap"],
        ]
    )
    if machine.reply(*argv).code == 0 and argv[0] == "restore":
        notes = notes_of(machine)
        is_past = notes[argv[1]].get("until", "9") < machine.today
        assert is_past or notes[argv[1]]["text"] in standing(notes)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_machines_agree_and_their_summaries_hold_what_stands(tmp_path, seed):
    choose, shared = random.Random(seed), tmp_path / "shared"
    machines = [Machine(tmp_path, name, MortalDisk()) for name in "abc"]
    shared.mkdir()
    write_marker(str(shared), Marker(MEMORY, None), machines[0].disk)
    for machine in machines:
        machine.path.mkdir()
        machine.folder = shared
    for serial in range(60):
        for machine in machines:
            machine.today = machine.library.today = f"2026-01-{serial // 4 + 1:02}"
        machine = choose.choice(machines)
        act(choose, machine, serial)
        if choose.random() < 0.4:
            machine.sync(serial)
        if serial % 10 == 0:
            assert_summaries_hold_what_stands(machine)
    for machine in machines * 3:
        machine.run("nap")
        assert machine.sync(100)["problems"] == []
    first, *others = [standing(notes_of(machine)) for machine in machines]
    assert first and others == [first, first]
    for machine in machines:
        assert_summaries_hold_what_stands(machine)
        machine.library.close()
