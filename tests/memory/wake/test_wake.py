import re

import pytest

from tests.support.agent import summarise_all, whole_wake
from tests.support.inprocess import ok
from tests.support.machine import DATA, memory_lines


def test_an_empty_store_is_awake(memo):
    first, last = memo("wake").splitlines()
    assert first.startswith(f"No memories yet. Record the first with: {memo.client} note ")
    assert last == "You are awake."


@pytest.mark.parametrize("notes", [156, 3000])
def test_the_end_of_a_wake_has_the_newest_notes_and_not_just_a_request(direct, notes):
    direct.fill(f"fact {number} ".ljust(280, "x") for number in range(notes))
    end = whole_wake(direct)[-8000:]
    assert "Compress memories #" in end and "\nYou are awake.\n" in end
    assert f"\n#{notes - 8} 2026-01-01 fact" in end


def test_the_originals_store_wakes_with_its_recorded_lines(memo):
    memo.use_fixture_store()
    before = memo.files()
    recorded = "".join(part.read_text() for part in sorted(DATA.glob("original-store/wake-*")))
    output = whole_wake(memo)
    assert memory_lines(output) == memory_lines(recorded)
    assert output.startswith("Your memory, part 1 of 2")
    assert output.endswith("\nYou are awake.\n") and output.count("You are awake.") == 1
    assert memo.files() == before


def test_missing_summaries_get_stand_ins_that_are_never_stored(memo):
    memo.fill(f"fact {number} " + "é" * 130 for number in range(1000))
    lines = memory_lines(whole_wake(memo))
    stand_ins = [line.split(" ", 1) for line in lines if "(not compressed yet) " in line]
    assert len(lines) == 96 and len(stand_ins) > 50
    for name, text in stand_ins:
        first, last = map(int, name[1:].split("-"))
        assert len(text.encode()) <= 280
        assert {int(n) for n in re.findall(r"fact (\d+) ", text)} <= set(range(first, last + 1))
    assert list(memo.files()) == ["LOG.txt"]


def test_parts_do_not_shift_when_summaries_and_notes_arrive(memo):
    memo.fill(f"{number} " + "x" * 200 for number in range(24))
    memo("config", "WAKE_LINES=12", "PART_CHARS=1000")

    def names(part):
        return [line.split()[0] for line in memory_lines(memo("wake", part, 24))]

    parts = memo.json("wake")["parts"]
    before = [names(part) for part in range(1, parts + 1)]
    summarise_all(memo, lambda block: "s")
    memo("note", "later")
    assert parts > 2
    assert [names(part) for part in range(2, parts + 1)] == before[1:]


def test_a_part_or_moment_that_does_not_exist_fails(memo):
    memo("note", "one")
    assert "no part 2" in memo.fails("wake", 2)
    assert "no part 0" in memo.fails("wake", 0)
    assert "as of 5" in memo.fails("wake", 1, 5)
    assert "whole number" in memo.fails("wake", "soon")
    assert "at least 400" in memo.fails("wake", "--bytes", 10)


def test_a_byte_limit_gives_one_part_with_the_newest_note(memo):
    memo.fill(f"{number:03} " + "x" * 276 for number in range(256))
    for limit in (400, 700, 1500, 3000, 10_000, 25_000):
        output = memo("wake", "--bytes", limit)
        assert limit * 0.5 < len(output.encode()) <= limit
        assert memory_lines(output)[-1].endswith("255 " + "x" * 276)
        assert output.endswith("You are awake.\n")
        assert limit < 1500 or memory_lines(output)[0].startswith("#0-")


def test_every_byte_limit_holds(store):
    for number in range(70):
        ok(store, "note", f"{number} " + "ü" * (number * 2))
        for limit in (400, 801, 2000):
            assert len(ok(store, "wake", "--bytes", limit).encode()) <= limit


def test_late_arrivals_are_pointed_out(memo):
    memo.fill(["new"], "2026-05-01")
    assert "later date wins" not in memo("wake")
    memo.fill(["old"], "2020-05-01")
    assert "later date wins" in memo("wake")


def test_a_closed_pipe_is_no_error(memo):
    memo.fill("x" * 270 + str(number) for number in range(600))
    memo("config", "WAKE_LINES=500", "PART_CHARS=900000")
    done = memo.shell(f"{memo.client} wake | head -1")
    assert (done.stderr, done.stdout[:3]) == ("", "#0-")


def test_json_is_the_same_result_as_data(memo):
    memo.fill(["alpha", "beta"])
    line = {"kind": "note", "first": 1, "last": 1, "date": "2026-01-01", "text": "beta"}
    for argv in (["wake"], ["zoom", "0-1"], ["recall", "BETA"]):
        assert line.items() <= memo.json(*argv)["lines"][-1].items()
    assert memo.json("config")[0]["value"] == 96
    status = memo.json("status")
    assert (status["mode"], status["memories"]) == (memo.mode, 2)
