"""What can happen to a fact besides a correction: expiry, restoring, pins and its origin."""

import json
import os

import pytest

from optmemd.memory.marks.dismissals import dismissed
from tests.support.agent import asked_blocks, summarise_all
from tests.support.fakedisk import each_fault
from tests.support.inprocess import ok, opened, run, summaries_of
from tests.support.machine import memory_lines
from tests.support.pairs import LONG, contents, settle
from tests.support.repositories import git, repository

CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "session-7"}


def test_a_note_holds_through_its_last_day_and_is_then_withdrawn(store):
    saved = ok(store, "note", f"deploys are frozen {LONG}", "--until", "2026-01-05")
    assert saved.startswith("Saved as #0. It holds until 2026-01-05.")
    ok(store, "note", f"I like tabs {LONG}"), ok(store, "nap", "0-1", "frozen; tabs")
    assert "[until 2026-01-05]" in ok(store, "wake", today="2026-01-05")
    ok(store, "note", f"third {LONG}"), ok(store, "note", f"fourth {LONG}")
    ok(store, "nap", "0-3", "frozen; tabs"), ok(store, "config", "WAKE_LINES=1")
    before, later = contents(store), {"today": "2026-01-06"}
    wake = ok(store, "wake", readonly=True, **later)
    assert '[no longer true: #0 "deploys are frozen' in wake and "tabs" in wake
    assert "[expired]" in ok(store, "show", 0, **later) and contents(store) == before
    ok(store, "note", "any write", **later)
    assert b"frozen" not in (store / "TREE/2").read_bytes()
    assert "has expired" in run(store, "amend", 0, "x", **later).err
    assert ok(store, "restore", 0, **later).startswith("Restored #0.\n")
    assert ok(store, "show", 0, **later).splitlines()[0].endswith(LONG)


@pytest.mark.parametrize("day", ["tomorrow", "2026-02-30", "05/01/2027", "0001-01-01"])
def test_an_unclear_last_day_saves_nothing(store, day):
    assert "YYYY-MM-DD" in run(store, "note", "x", "--until", day).err
    assert ok(store, "note", "y").startswith("Saved as #0.")


def test_restoring_undoes_each_correction_any_number_of_times(memo):
    memo.fill([f"port 5432 {LONG}", f"tabs {LONG}"])
    assert "stands already" in memo.fails("restore", 0)
    for round in range(2):
        memo("retract", 0), summarise_all(memo, lambda block: "only tabs")
        assert "[retracted]" in memo("log") and "5432" not in memo("wake")
        assert memo("restore", 0) == memo("restore", 0) == "Restored #0.\n"
        assert "[" not in memory_lines(memo("wake"))[0] and "0-1" not in summaries_of(memo.store)
        memo("amend", 0, f"port 654{round} {LONG}")
        assert f"[replaced by #{2 + round}]" in memo("log")
        assert f"#{2 + round}" in memo("restore", 0)
    assert "5432" in memo("nap") and "[" not in "".join(memory_lines(memo("wake")))
    (memo.store / "STATE.db").unlink()
    assert "[" not in "".join(memory_lines(memo("wake")))
    memo("redact", 0, "--yes")
    assert "no text to restore" in memo.fails("restore", 0)


def test_a_summary_from_before_a_restore_goes_with_the_successors_text(direct, tmp_path):
    direct("sync", "init", tmp_path / "synced", "--plain")
    direct.fill([f"port 5432 {LONG}", f"tabs {LONG}"])
    direct("amend", 0, "zebrafish"), direct("nap", "0-1", "zebrafish; tabs"), settle(direct)
    direct("restore", 0), direct("redact", 2, "--yes"), settle(direct)
    files = contents(direct.home) | contents(tmp_path)
    assert not [path for path, data in files.items() if b"zebrafish" in data]


@pytest.mark.parametrize("aftermath", ["power cut", "error"])
def test_a_note_is_never_saved_without_its_last_day(store, tmp_path, aftermath):
    ok(store, "note", "first")

    def note(path, disk):
        return run(path, "note", "frozen", "--until", "2026-01-05", disk=disk)

    for path, _ in each_fault(store, tmp_path / "faults", note, aftermath):
        wake = ok(path, "wake")
        assert "frozen" not in wake or "frozen [until 2026-01-05]" in wake


def test_a_note_can_be_pinned_at_once_and_is_saved_even_if_it_cannot(memo):
    assert memo("pins") == "No note is pinned.\n"
    memo("config", "WAKE_LINES=2")
    assert memo("note", "--pin", "never push") == "Saved as #0. It is pinned.\n"
    assert memo("note", "use tabs", "--pin").startswith("Saved as #1. It is not pinned: ")
    assert [line["text"] for line in memo.json("pins")["lines"]] == ["never push"]


def test_show_gives_the_origin_until_the_note_is_redacted(memo, tmp_path):
    folder = repository(tmp_path / "shop")
    git(folder, "checkout", "-b", "fix/zebra")
    memo.fill(["imported"]), memo("note", "--here", "a fact", env=CLAUDE, cwd=folder)
    assert memo.json("show", 0)["origin"] is None
    commit = (folder / ".git/refs/heads/fix/zebra").read_text()[:12]
    assert memo("show", "shop:0").splitlines()[1] == (
        f"Origin of #shop:0: machine {os.uname().nodename[:24]}, harness claude, "
        f"session session-7, branch fix/zebra, commit {commit}."
    )
    memo("note", "global", cwd=folder), memo("move", "shop:0", "--global")
    assert "session-7" in memo("show", 2)
    assert not any(b"zebra" in data for data in contents(memo.store).values())
    assert "a fact" in memo.fails("redact", 2)
    memo("redact", 2, "--yes")
    assert not any(b"session-7" in data for data in contents(memo.store).values())


def lived(memo):
    memo.fill([f"port 5432 {LONG}", f"tabs {LONG}", "uses zsh", "uses fish on the laptop"])
    memo("note", "frozen", "--until", "2999-01-01", env=CLAUDE)
    memo("note", "was frozen", "--until", "2020-01-01")
    memo("retract", 0), memo("restore", 0), memo("retract", 1), memo("pin", 2)
    memo("review", "fine", 3, 2, "-n", 0)


def assert_has_lived(memo):
    marks = [line.partition("[")[2] for line in memory_lines(memo("log"))]
    assert marks == ["", "retracted]", "pinned]", "", "until 2999-01-01]", "expired]"]
    assert memo.json("show", 4)["origin"]["session"] == "session-7"
    with opened(memo.store) as memory:
        assert dismissed(memory)(2, 3) and not dismissed(memory)(1, 3)


def test_it_all_travels_in_an_export_that_the_release_can_import(direct, new_machine, release):
    lived(direct)
    export, other, old = direct("export", "--json"), new_machine(), new_machine(program=release)
    other.init()("import", "-", stdin=export), old.init()("import", "-", stdin=export)
    assert_has_lived(other)
    assert other("export", "--json") == export and old("wake").count("[retracted]") == 2


def test_a_current_export_has_only_what_holds(direct, new_machine):
    lived(direct)
    texts = [line[11:15] for line in direct("export", "--current").splitlines()]
    assert texts == ["port", "uses", "uses", "froz"]
    export, other = direct("export", "--current", "--json"), new_machine().init()
    assert "tabs" not in export and json.loads(export.splitlines()[3])["fine_beside"] == [1]
    other("import", "-", stdin=export)
    assert "uses zsh [pinned]" in other("pins") and "frozen [until 2999" in other("wake")


def test_it_all_syncs_past_the_release_which_catches_up_when_upgraded(
    direct, new_machine, release, tmp_path
):
    other, old = new_machine().init(), new_machine(program=release).init()
    lived(direct), direct("sync", "init", tmp_path / "synced", "--plain")
    old("sync", "join", tmp_path / "synced"), other("sync", "join", tmp_path / "synced")
    settle(direct, old, other)
    assert_has_lived(other)
    assert "upgrade optmemd" in old("sync", "status")
    old.client.unlink()
    old.program = direct.program
    old("sync", "now")
    assert_has_lived(old)


@pytest.mark.parametrize("choice", [("--keep", 2), ("port 3",)])
def test_rival_amendments_are_a_conflict(direct, new_machine, tmp_path, choice):
    other = new_machine().init()
    direct("note", "port 0"), direct("sync", "init", tmp_path / "synced", "--plain")
    other("sync", "join", tmp_path / "synced")
    direct("amend", 0, "port 1"), other("amend", 0, "port 2"), settle(direct, other)
    (conflict,) = direct.json("conflicts")
    (there,) = other.json("conflicts")
    for ours, theirs in zip(conflict["versions"], there["versions"], strict=True):
        is_ours = ours["text"] == "port 1"
        assert (ours.pop("which"), theirs.pop("which"))[not is_ours] == "this machine"
    assert conflict == there and "1 conflict" in direct("sync", "now")
    kept = conflict["versions"][1]["text"] if len(choice) == 2 else "port 3"
    direct("resolve", 0, *choice), settle(direct, other)
    for machine in (direct, other):
        assert machine("conflicts") == "No conflicts.\n"
        assert [line[11:] for line in machine("export", "--current").splitlines()] == [kept]


def test_opposite_verdicts_leave_one_note_standing(pair):
    first, second = pair
    first("note", "port 1", "--pin"), first("note", "port 2"), settle(*pair)
    first("replace", 0, 1), second("replace", 1, 0), settle(*pair)
    assert first("pins") == second("pins") and len(memory_lines(first("pins"))) == 1
    assert first("export", "--current").count("\n") == 1


def test_a_passing_note_is_not_offered_in_place_of_a_lasting_one(direct):
    direct("note", "Production deploys go out on Mondays.")
    passing = direct("note", "--until", "2999-01-01", "Production deploys go out on Fridays.")
    assert "Similar" not in passing and direct("review") == "Nothing to review.\n"
    assert "Keep both" in direct.fails("replace", 0, 1)
    assert "Similar" in direct("note", "Production deploys go out on Sundays.")


@pytest.mark.parametrize("verdict", [("replace",), ("review", "replace")])
def test_a_replacement_asks_for_the_summaries_that_it_outdates(direct, verdict):
    direct.fill(f"fact {number} {LONG}" for number in range(8))
    summarise_all(direct), direct("config", "WAKE_LINES=2")
    assert "0-3" in asked_blocks(direct(*verdict, 1, 7))
