"""A note is the same note wherever it lies: corrections follow it, and no move loses it."""

import shutil
from contextlib import contextmanager

import pytest

from tests.release.test_stored_4af56e9 import DISMISSED, as_released
from tests.support.leaks import SECRET, standing, start, traces
from tests.support.pairs import settle

pytestmark = pytest.mark.usefixtures("alone")
OLD, NEW = "Use Alpha for web search.", "Use Beta for web search."


@contextmanager
def offline(machine):
    """The folder that all share is unmounted meanwhile."""
    folder = machine.json("sync", "status")["folder"]
    shutil.move(folder, f"{folder}.away")
    yield
    shutil.move(f"{folder}.away", folder)


def with_copies(machine):
    for date in ("2026-01-01", "2026-02-01", "2026-03-01"):
        machine.fill([OLD], date)


@pytest.mark.parametrize("argv", [["retract", 1], ["amend", 1, NEW]], ids=lambda argv: argv[0])
def test_a_correction_takes_earlier_copies_and_names_later_ones(pair, argv):
    first, second = pair
    with_copies(first)
    answer = first(*argv)
    assert "#0" in answer and "#2" in answer
    settle(*pair)
    for machine in pair:
        current = machine("export", "--current").splitlines()
        assert [line[:10] for line in current if "Alpha" in line] == ["2026-03-01"]


def test_replace_takes_earlier_copies(direct):
    with_copies(direct), direct("note", NEW), direct("replace", 2, 3)
    assert standing(direct) == [("global", NEW)]


CORRECTIONS = {  # what comes before the machines part, what one does then, and what stands
    "retract": ([], [["retract", "old:0"]], []),
    "amend": ([], [["amend", "old:0", NEW]], [NEW]),
    "amend twice": ([], [["amend", "old:0", "Use Gamma."], ["amend", "old:1", NEW]], [NEW]),
    "restore": ([["retract", "old:0"]], [["restore", "old:0"]], [OLD]),
    "retract and restore": ([], [["retract", "old:0"], ["restore", "old:0"]], [OLD]),
}
JOURNEYS = {
    "move": [["move", "old:0", "--project", "new"]],
    "two moves": [["move", "old:0", "--global"], ["move", 0, "--project", "new"]],
    "merge": [["projects", "merge", "old", "new"]],
}


@pytest.mark.parametrize("journey", JOURNEYS)
@pytest.mark.parametrize("correction", CORRECTIONS)
def test_a_correction_at_the_old_place_follows_the_note(pair, correction, journey):
    mover, corrector = pair
    before, meanwhile, stands = CORRECTIONS[correction]
    start(mover, "old", OLD), start(mover, "new")
    for argv in before:
        mover(*argv)
    mover("sync", "now"), corrector("sync", "now")
    for machine, steps in (corrector, meanwhile), (mover, JOURNEYS[journey]):
        for argv in steps:
            machine(*argv)
    settle(corrector, mover)
    assert standing(mover) == standing(corrector) == [("new", text) for text in stands]


def test_a_third_machine_has_the_correction_though_the_mover_never_returns(
    pair, new_machine, folder
):
    mover, corrector = pair
    start(mover, "api"), mover("note", OLD), settle(*pair)
    corrector("amend", 0, NEW), mover("move", 0, "--project", "api"), mover("sync", "now")
    (corrector.store / ".followed").write_bytes(b"\xff{")  # only a hint
    corrector("sync", "now")
    (third := new_machine().init())("sync", "join", folder)
    assert standing(third) == standing(corrector) == [("api", NEW)]


def test_a_correction_follows_a_note_into_a_private_project(pair):
    mover, corrector = pair
    start(mover, "hush"), mover("projects", "private", "hush"), mover("note", OLD), settle(*pair)
    corrector("amend", 0, NEW), mover("move", 0, "--project", "hush"), settle(*pair)
    assert standing(mover) == [("hush", NEW)]


def test_a_successor_does_not_follow_out_of_a_private_project(pair, folder):
    mover, corrector = pair
    start(mover, "api", OLD), settle(*pair)
    corrector("amend", "api:0", SECRET), mover("move", "api:0", "--global"), mover("sync", "now")
    corrector("projects", "private", "api"), settle(corrector, mover)
    assert traces(folder) == [] and standing(corrector, SECRET) == [("api", SECRET)]


@pytest.mark.parametrize("retracted", [["old"], ["new"], ["old", "new"]], ids="+".join)
@pytest.mark.parametrize("journey", ["move", "merge"])
def test_a_note_that_meets_its_twin_stands_if_either_did(pair, journey, retracted):
    first, second = pair
    start(first, "old", OLD), start(first, "new", OLD), settle(*pair)
    for name in retracted:
        first("retract", f"{name}:0")
    first(*JOURNEYS[journey][0])
    expected = [("new", OLD)] * (len(retracted) == 1)
    assert standing(first) == expected
    settle(*pair)
    assert standing(first) == standing(second) == expected


@pytest.mark.parametrize("is_private", [True, False])
def test_a_store_restored_from_before_a_move_loses_no_note(direct, folder, is_private):
    direct("sync", "init", folder, "--plain"), start(direct, "api"), direct("note", SECRET)
    if is_private:
        direct("projects", "private", "api")
    direct("sync", "now")
    backup = shutil.copytree(direct.store, direct.root / "backup")
    direct("move", 0, "--project", "api"), direct("sync", "now")
    shutil.rmtree(direct.store), shutil.copytree(backup, direct.store)
    told = direct.run("sync", "now").stdout + direct.run("sync", "status").stdout
    if is_private:
        (aside,) = traces(direct.store)
        assert aside.name in told and traces(folder) == []
        copy = shutil.copy(aside, direct.home / "copy.jsonl")
        assert "private" in direct.fails("import", aside) and "--here" in direct.fails(
            "import", copy
        )
        direct("import", aside, "--project", "api")
    direct.run("sync", "now")
    assert standing(direct) == [("api", SECRET)]
    assert [path.name for path in traces(direct.store) if "set-aside" in path.parts] == []


def test_a_note_that_was_moved_out_outlives_its_projects_removal(pair):
    first, second = pair
    start(first, "api", "rescued", SECRET), settle(*pair)
    second("move", "api:0", "--global"), first("projects", "remove", "api", "--yes")
    settle(*pair)
    assert standing(first) == standing(second) == [("global", "rescued")]
    assert traces(first.home, second.home) == []


def test_a_removal_reaches_notes_that_a_merge_took_elsewhere(pair, folder):
    first, second = pair
    start(first, "api", SECRET), start(first, "web", "kept"), settle(*pair)
    second("projects", "merge", "api", "web"), first("projects", "remove", "api", "--yes")
    settle(*pair), settle(*pair)
    assert standing(first) == standing(second) == [("web", "kept")]
    assert traces(folder, first.home, second.home) == []


def test_a_removal_reaches_notes_that_merges_took_through_another_removed_project(pair, folder):
    first, second = pair
    start(first, "api", SECRET), start(first, "between"), start(first, "web", "kept"), settle(*pair)
    with offline(first):
        second("projects", "merge", "api", "between"), second("projects", "merge", "between", "web")
        first("projects", "remove", "api", "--yes"), first("projects", "remove", "between", "--yes")
    settle(*pair), settle(*pair)
    assert standing(first) == standing(second) == [("web", "kept")]
    assert traces(folder, first.home, second.home) == []


def pairs_of(machine, *flags):
    listed = machine.json("review", *flags)["pairs"]
    return [(pair["old"]["first"], pair["new"]["first"]) for pair in listed]


def test_a_verdict_of_fine_outlives_the_database(direct):
    for day in ("Tuesdays", "Thursdays"):
        direct("note", f"Staging deploys go out on {day} after the standup.")
    assert pairs_of(direct) == [(0, 1)]
    direct("review", "fine", 0, 1)
    (direct.store / "STATE.db").unlink()
    assert pairs_of(direct) == []
    direct("note", "later")
    assert pairs_of(direct) == [] and direct.json("check")["damage"] == []


def test_a_verdict_that_4af56e9_stored_outlives_the_database_after_a_write(new_machine):
    machine = as_released(new_machine())
    machine("note", "later")
    (machine.store / "STATE.db").unlink()
    machine("note", "later still")
    assert DISMISSED["global"] not in pairs_of(machine)


@pytest.mark.parametrize("correction", ["retract", "amend"])
@pytest.mark.parametrize("remover", [0, 1], ids=["the mover", "the corrector"])
def test_a_correction_follows_a_note_out_of_a_project_that_is_removed(pair, remover, correction):
    mover, corrector = pair
    start(mover, "old", OLD, "other"), settle(*pair), corrector("note", "a twin"), settle(*pair)
    corrector("note", "--project", "old", "a twin"), corrector("retract", "old:2")
    with offline(pair[0]):
        mover("move", "old:0", "--global"), corrector(*CORRECTIONS[correction][1][0])
        pair[remover]("projects", "remove", "old", "--yes")
    settle(*pair), settle(*pair)
    assert standing(mover) == standing(corrector) == [("global", "a twin")]


@pytest.mark.parametrize("corrector", [0, 1])
def test_a_retraction_reaches_both_projects_that_one_was_merged_into(pair, corrector):
    first, second = pair
    start(first, "old", OLD), start(first, "one"), start(first, "two"), settle(*pair)
    with offline(pair[0]):
        first("projects", "merge", "old", "one"), second("projects", "merge", "old", "two")
    settle(*pair)
    assert standing(first) == [("one", OLD), ("two", OLD)]
    pair[corrector]("retract", "old:0"), settle(*pair), settle(*pair)
    assert standing(first) == standing(second) == []


@pytest.mark.parametrize("moves_first", [True, False])
def test_a_retraction_reaches_a_note_that_moved_on_from_a_rival_merge(pair, moves_first):
    mover, corrector = pair
    start(mover, "old", OLD), start(mover, "one"), start(mover, "two"), settle(*pair)
    steps = [("move", "old:0", "--global"), ("projects", "merge", "old", "one")]
    with offline(mover):
        for argv in steps if moves_first else reversed(steps):
            mover(*argv)
        corrector("retract", "old:0"), corrector("projects", "merge", "old", "two")
    settle(*pair), settle(*pair)
    assert standing(mover) == standing(corrector) == []


@pytest.mark.parametrize("first_to_sync", [0, 1])
def test_a_retraction_holds_when_its_note_takes_two_ways_through_merges(pair, first_to_sync):
    first, second = pair
    start(first, "old", OLD), start(first, "between"), start(first, "new"), settle(*pair)
    with offline(first):
        second("projects", "merge", "old", "between")
        first("projects", "merge", "between", "new"), first("retract", "old:0")
    pair[first_to_sync]("sync", "now"), settle(*pair), settle(*pair)
    assert standing(first) == standing(second) == []


def test_an_amendment_that_moved_to_a_private_project_withdraws_another_machines_move(pair):
    first, second = pair
    start(first, "old", OLD), start(first, "open"), start(first, "closed"), settle(*pair)
    first("projects", "private", "closed"), settle(*pair)
    with offline(first):
        second("move", "old:0", "--project", "open")
        first("amend", "old:0", "what is true"), first("move", "old:1", "--project", "closed")
    settle(*pair), settle(*pair)
    assert standing(first) == [("closed", "what is true")] and standing(second) == []


def test_a_correction_reaches_a_copy_that_a_merge_took_from_a_removed_project(pair):
    first, second = pair
    start(first, "old", OLD), start(first, "new"), settle(*pair)
    with offline(first):
        second("projects", "merge", "old", "new")
        first("amend", "old:0", "what is true"), first("move", "old:1", "--global")
        first("projects", "remove", "old", "--yes")
    settle(*pair), settle(*pair)
    assert standing(first) == standing(second) == [("global", "what is true")]


def test_any_machines_removal_reaches_a_private_copy_of_a_note_that_was_moved_there(pair):
    mover, remover = pair
    start(mover, "old", SECRET), start(mover, "new"), settle(*pair)
    mover("projects", "private", "old"), settle(*pair)
    mover("move", "old:0", "--project", "new", "--yes"), settle(*pair)
    remover("projects", "remove", "new", "--yes"), settle(*pair), settle(*pair)
    assert traces(mover.home, remover.home) == []
