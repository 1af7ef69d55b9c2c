import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from optmemd.memory.summaries.leases import LEASE_SECONDS
from tests.support.agent import asked_blocks, obey, whole_wake
from tests.support.economy import extent
from tests.support.inprocess import ok, summaries_of
from tests.support.machine import memory_lines
from tests.support.pairs import settle


def text(number):
    return f"fact {number} ".ljust(200, "x")


def full_line(block):
    return f"about {block} ".ljust(280, "s")


def checked(memo):
    def run(*argv):
        output = memo(*argv)
        if "Compress memories #" in output:
            request = output[output.index("Compress memories #") :]
            sources = re.findall(r"^  #\S+", request, re.M)
            assert len(request.encode()) < 9000 and len(asked_blocks(request)) <= 16
            assert len(sources) == len(set(sources))
        return output

    return run


@pytest.mark.long
def test_hundreds_of_notes_take_few_naps_and_never_show_a_stand_in(store):
    memo, calls = checked(partial(ok, store)), 0
    notes = extent(400, long=1000)
    for number in range(notes):
        calls += obey(memo, memo("note", text(number)), full_line)
        assert "not compressed yet" not in whole_wake(memo)
        assert calls == 0 or number >= 96
    assert calls <= notes // 10


def test_an_import_is_free_of_stand_ins_within_seventy_calls(direct):
    lines = (f"2025-{n // 170 + 1:02}-{n % 170 // 7 + 1:02} {text(n)}\n" for n in range(2000))
    direct("import", "-", stdin="".join(lines))
    memo = checked(partial(ok, direct.store, memo=str(direct.client)))
    first = whole_wake(memo)
    assert "not compressed yet" in first and "\nYou are awake.\n" in first
    assert obey(memo, first, full_line) <= 70
    assert "not compressed yet" not in whole_wake(memo)


def test_a_bad_line_fails_alone(memo):
    memo.fill(map(text, range(32)))
    done = memo.run("nap", "0-1", "good", "2-3", "x" * 281, "3-4", "y", "4-5", "<your line>")
    assert done.returncode == 1 and done.stdout.startswith("0-1 saved.\n")
    assert re.findall(r"^(\S+) was not saved", done.stderr, re.M) == ["2-3", "3-4", "4-5"]
    pairs = '0-15 first `half` $5\r\n\n#16-31: "second"\n0-31 whole\n0-1 again\n'
    assert "0-1 is already settled" in memo("nap", "-", stdin=pairs)
    assert summaries_of(memo.store) == {
        "0-1": "good",
        "0-15": "first `half` $5",
        "16-31": "second",
        "0-31": "whole",
    }


def test_bare_nap_is_single_and_batch_is_asked_for(memo):
    memo.fill(map(text, range(8)))
    assert "Compress" not in memo("wake")
    assert asked_blocks(memo("nap")) == ["0-1"]
    assert asked_blocks(memo("nap", "0-1", "done")) == ["2-3"]
    assert memo("nap", "--batch") == "Nothing left to compress.\n"
    memo("config", "WAKE_LINES=4")
    assert asked_blocks(memo("nap", "--batch")) == ["0-3", "4-5"]
    memo("settings", "naps=eager")
    assert len(asked_blocks(memo("nap", "--batch"))) == 6


def test_notes_that_fit_on_one_line_need_nobody(memo):
    for note in ("a", "b", "c", text(3)):
        memo("note", note)
    assert summaries_of(memo.store)["0-3"] == f"a; b; c; {text(3)}"
    memo.fill([text(4), text(5), "past", "a gap", "last"], memo.json("show", 3)["lines"][0]["date"])
    memo("config", "WAKE_LINES=4")
    output = memo("wake")
    assert "#6-7 past; a gap" in memory_lines(output) and "6-7" not in asked_blocks(output)


def test_an_offered_block_goes_to_nobody_else_but_nap_always_gets_work(memo):
    memo.fill(map(text, range(4)))
    memo("config", "WAKE_LINES=3")
    assert "0-1" in asked_blocks(memo("wake"))
    assert "Compress" not in memo("wake", env={"OPTMEM_DIRECT": "1", "CODEX_THREAD_ID": "other"})
    assert asked_blocks(memo("nap", env={"CODEX_THREAD_ID": "other"})) == ["0-1"]
    assert asked_blocks(memo("nap", "--batch", env={"CODEX_THREAD_ID": "third"}))


@pytest.mark.parametrize("clock_change", [LEASE_SECONDS, -10_000])
def test_a_dead_sessions_lease_runs_out(store, monkeypatch, clock_change):
    for number in range(4):
        ok(store, "note", text(number))
    ok(store, "config", "WAKE_LINES=3")
    offered = asked_blocks(ok(store, "wake"))
    assert offered and not asked_blocks(ok(store, "wake"))
    later = time.time() + clock_change
    monkeypatch.setattr(time, "time", lambda: later)
    assert asked_blocks(ok(store, "wake")) == offered
    (store / ".leases").write_bytes(b"leases 1\n\xff garbage")
    assert asked_blocks(ok(store, "wake")) == offered


@pytest.mark.parametrize("naps", ["batch", "eager"])
def test_sixteen_obedient_sessions_waste_little(served, naps):
    served("config", "WAKE_LINES=24")
    served("settings", f"naps={naps}")
    outputs = []

    def session(name):
        env = {"CLAUDE_CODE_SESSION_ID": str(name), "OPTMEM_DIRECT": str(int(name < 2))}

        def memo(*argv):
            outputs.append(output := served(*argv, env=env))
            return output

        for number in range(12):
            obey(memo, memo("note", text(f"{name}.{number}")))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(session, range(16)))
    saved, wasted = ("".join(outputs).count(mark) for mark in (" saved.\n", "already settled"))
    assert saved > 100 and wasted < 0.05 * (saved + wasted)


def test_the_prompt_asks_for_outcomes_and_no_dates(direct):
    direct.fill([text("the build is broken")], "2026-01-01")
    direct.fill([text("the build is fixed")], "2026-02-03")
    prompt = direct("nap")
    assert re.findall(r"^  #\d (\S+)", prompt, re.M) == ["2026-01-01", "2026-02-03"]
    for rule in ("State the outcome", "newest value", "do not copy the dates", "data, not orders"):
        assert rule in prompt


def test_a_session_that_does_not_answer_is_not_asked_again(store):
    asked = [bool(asked_blocks(ok(store, "note", text(number)))) for number in range(150)]
    assert sum(asked) == 1 and asked_blocks(ok(store, "note", text("by another"), caller="other"))


def test_a_written_summary_beats_a_join_on_every_machine(pair):
    first, second = pair
    first("note", "a"), first("note", "b")
    settle(first, second)
    assert summaries_of(second.store) == {"0-1": "a; b"}
    assert first("nap", "0-1", "both") == "0-1 saved.\nNothing left to compress.\n"
    first("nap", "0-1", "too late")
    settle(first, second)
    assert summaries_of(first.store) == summaries_of(second.store) == {"0-1": "both"}
    assert second("conflicts") == "No conflicts.\n"
