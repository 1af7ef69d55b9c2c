import re

from optmemd.core.records import PLACEHOLDER
from tests.support.agent import asked_blocks, summarise_all
from tests.support.inprocess import ok, run, summaries_of
from tests.support.machine import memory_lines
from tests.support.pairs import LONG, settle


def diary(memo, count=8):
    texts = [f"fact {number} {LONG}" for number in range(count)]
    texts[2] = f"the port is 5432 {LONG}"
    memo.fill(texts)


def test_an_amendment_is_marked_everywhere_and_only_its_summaries_are_due(memo):
    diary(memo)
    summarise_all(memo)
    log = memo.log.read_bytes()
    assert memo("amend", "#2", "-", stdin=f"we listen on 6543 {LONG}").startswith("Saved as #8.")
    assert memo.log.read_bytes().startswith(log)
    for argv in (["zoom", "2-3"], ["recall", "5432"], ["search", "port"], ["show", 8]):
        assert re.search(r"^#2 .*5432.* \[replaced by #8\]$", memo(*argv), re.M), argv
    assert [line[:2] for line in memory_lines(memo("search", "port"))] == ["#8", "#2"]
    assert set(summaries_of(memo.store)) == {"0-1", "4-5", "6-7", "4-7"}
    memo("config", "WAKE_LINES=3")
    for output in (memo("wake"), memo("nap")):
        unmarked = re.sub(r"\[no longer true: #2 .*?\]", "", output)
        assert "5432" not in unmarked and output.count("6543") >= 1
    assert "already replaced by #8" in memo.fails("amend", 2, "again")
    assert "beyond the memory" in memo.fails("amend", 99, "x")


def test_a_chain_of_amendments_and_a_retraction(memo):
    diary(memo)
    memo("amend", 2, f"second {LONG}")
    summarise_all(memo)
    memo("amend", 8, f"third {LONG}")
    assert "2-3" not in summaries_of(memo.store) and "third" in memo("nap")
    assert memo("retract", 9) == memo("retract", 9) == "Retracted #9.\n"
    assert [line.split("[")[1] for line in memory_lines(memo("show", 8))] == [
        "replaced by #8]",
        "replaced by #9]",
        "retracted]",
    ]
    memo("nap")
    assert summaries_of(memo.store)["2-3"] == f"fact 3 {LONG}"


def test_an_answer_to_a_request_from_before_the_correction_is_refused(memo):
    diary(memo)
    memo("config", "WAKE_LINES=6")
    assert "2-3" in asked_blocks(memo("nap", "--batch"))
    memo("amend", 2, f"the port is 6543 {LONG}")
    assert "out of date" in memo.fails("nap", "2-3", "port 5432")
    memo("nap", "0-1", "first"), memo("nap")
    assert memo("nap", "2-3", "port 6543").startswith("2-3 saved.")


def test_a_repeated_amendment_is_stored_once(store):
    ok(store, "note", "old")
    assert {ok(store, "amend", 0, "new", seen=1) for _ in range(2)} == {
        "Saved as #1. It replaces #0.\n"
    }


def test_a_pin_is_in_every_wake_within_the_budgets_and_follows_amendments(memo):
    diary(memo, 64)
    memo("config", "WAKE_LINES=8")
    memo("pin", 2), memo("pin", 63)
    for argv in (["wake"], ["wake", "--bytes", 1000]):
        lines = memory_lines(output := memo(*argv))
        assert lines[0] == f"#2 2026-01-01 the port is 5432 {LONG} [pinned]"
        assert len(lines) <= 8 and (len(argv) == 1 or len(output.encode()) <= 1000)
    memo("amend", 2, "the port is 6543")
    memo.fill(f"later {number} {LONG}" for number in range(63))
    assert re.findall(r"^#(\d+) .*pinned", memo("wake"), re.M) == ["63", "64"]
    memo("pin", 5), memo("pin", 6)
    assert "would not fit" in memo.fails("pin", 7)
    memo("unpin", 2), memo("retract", 5)
    assert re.findall(r"^#(\d+) .*pinned", memo("wake"), re.M) == ["6", "63"]
    assert "not pinned" in memo.fails("unpin", 2)


def test_sixteen_pins_and_every_budget(store):
    for number in range(150):
        ok(store, "note", f"{number} " + "x" * 270)
    for number in range(16):
        ok(store, "pin", number * 9)
    assert "would not fit" in run(store, "pin", 1).err
    for limit in range(400, 12_000, 290):
        output = ok(store, "wake", "--bytes", limit)
        pinned = [line for line in memory_lines(output) if "[pinned]" in line]
        assert len(output.encode()) <= limit and len("\n".join(pinned)) <= limit / 2
    assert len(pinned) == 16
    for lines in range(4, 40):
        ok(store, "config", f"WAKE_LINES={lines}")
        assert len(memory_lines(ok(store, "wake"))) == lines


def test_marks_hit_the_right_note_where_ids_differ(pair):
    first, second = pair
    first.fill(["wrong", "a rule", "gone"])
    second.fill(["theirs"])
    first("amend", 0, "right"), first("pin", 1), first("retract", 2)
    settle(first, second)
    marks = re.findall(r"^#\d+ \S+ (.*) \[(.*)\]", second("log"), re.M)
    assert marks == [("wrong", "replaced by #4"), ("a rule", "pinned"), ("gone", "retracted")]


def test_marks_do_not_stick_to_another_log(direct):
    direct.fill(["one", "two"])
    direct("retract", 0)
    direct.log.write_bytes(b"")
    direct.fill(["other", "notes"])
    assert len(memory_lines(direct("wake"))) == 2


def test_the_original_works_afterwards(direct, original):
    def theirs(*argv):
        done = original(direct, *argv)
        assert done.returncode == 0, done.stderr
        return done.stdout

    diary(direct, 16)
    summarise_all(direct)
    direct("amend", 2, "new"), direct("retract", 5), direct("pin", 7), direct("redact", 9, "--yes")
    theirs("note", "by the original")
    summarise_all(theirs)
    assert len(memory_lines(theirs("wake"))) == 18
    direct("config", "WAKE_LINES=4")
    wake = theirs("wake")
    assert "You are awake." in wake and f"#0-7{PLACEHOLDER}" in " ".join(wake.split())
    assert "2-3" not in summaries_of(direct.store)  # it knows no corrections, so it is not asked
    summarise_all(direct)
    assert "#0-7 summary of 0-7" in theirs("wake") and direct.json("status")["pending"] == 0
