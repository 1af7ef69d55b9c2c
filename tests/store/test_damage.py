import resource
import signal
import sqlite3

import pytest

from optmemd.core.records import encode_note
from tests.support.agent import summarise_all, whole_wake
from tests.support.inprocess import summaries_of
from tests.support.machine import memory_lines
from tests.support.sandbox import linux_only, obeying_file_modes, set_writable

TORN = encode_note(4, b"2026-01-01 torn")
LONG = "x" * 200


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.mark.parametrize("tail", [TORN[:100], bytes(700), TORN[:64] + bytes(256)])
def test_a_torn_tail_is_never_shown_and_is_set_aside(memo, tail):
    memo.fill(letter + LONG for letter in "abcd")
    memo("nap", "0-1", "ab")
    append(memo.log, tail)
    append(memo.store / "TREE/2", tail[:288])
    assert "torn" not in memo("wake") + memo("zoom", "0-3") + memo("recall", ".")
    assert memo("note", "next").startswith("Saved as #4.")
    memo("nap", "2-3", "cd")
    assert {path.read_bytes() for path in memo.store.glob("backups/*")} == {tail, tail[:288]}
    assert memo.texts()[4] == "next" and len(memo.files()["2"]) == 2 * 288


def test_a_last_note_without_its_newline_is_kept(memo):
    memo.fill("ab")
    memo.log.write_bytes(memo.log.read_bytes()[:-1])
    assert len(memory_lines(memo("wake"))) == 2
    memo("note", "c")
    assert memo.texts() == ["a", "b", "c"]


@pytest.mark.parametrize("offset", [320, 322, 325, 334, 639, 640, 959])
def test_one_unreadable_record_is_marked_and_the_rest_served(memo, offset):
    memo.fill("abc")
    content = bytearray(memo.log.read_bytes())
    content[offset] = 0xFF
    memo.log.write_bytes(content)
    assert ["damaged" in line for line in memory_lines(memo("wake"))] == [
        offset // 320 == note for note in range(3)
    ]
    assert memo("note", "d").startswith("Saved as #3.")
    assert memo.log.read_bytes().startswith(content)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda log: log[:700] + log[701:], "lost"),
        (lambda log: log[:-50] + log[-49:], "lost"),
        (lambda log: log[:320] + log[640:], "lost"),
        (lambda log: b"".join(line.rstrip() + b"\n" for line in log.splitlines()), "trimmed"),
        (lambda log: b"".join(line.rstrip() + b"\n" for line in log.splitlines()[:3]), "trimmed"),
        (lambda log: log.replace(b"\n", b"\r\n"), "CRLF"),
    ],
)
def test_a_shifted_log_is_neither_written_nor_cut(memo, damage, cause):
    memo.fill(f"note {number}" for number in range(40))
    memo("nap", "0-1", "kept")
    memo.log.write_bytes(damage(memo.log.read_bytes()))
    before = memo.files()
    for argv in (["note", "x"], ["nap", "2-3", "x"], ["forget", "0-1"], ["wake"]):
        message = memo.fails(*argv)
        assert cause in message and "check --repair" in message
    assert memo.files() == before


@pytest.mark.parametrize(("width", "count"), [(384, 5), (384, 1), (2112, 2)])
def test_a_forks_store_is_left_untouched(direct, width, count):
    records = (f"#{n} 2026-01-01 fork".ljust(width - 1) + "\n" for n in range(count))
    direct.log.write_text("".join(records))
    before = direct.files(), sorted(direct.store.iterdir())
    for argv in (["note", "x"], ["wake"], ["init"]):
        assert f"records of {width} bytes" in direct.fails(*argv)
    assert (direct.files(), sorted(direct.store.iterdir())) == before


def test_a_shifted_tree_stops_no_note_and_shows_no_wrong_summary(memo):
    memo.use_fixture_store()
    before = summaries_of(memo.store)
    level = memo.store / "TREE/2"
    level.write_bytes(level.read_bytes().replace(b"\n", b"\r\n"))
    damaged = level.read_bytes()
    assert summaries_of(memo.store).items() <= before.items()
    assert "You are awake." in whole_wake(memo)
    memo("note", "a" + LONG), memo("note", "b" + LONG)
    assert "check --repair" in memo.fails("nap", "300-301", "x")
    assert level.read_bytes() == damaged


def test_a_blank_summary_is_written_again(memo):
    memo.use_fixture_store()
    with (memo.store / "TREE/4").open("r+b") as level:
        level.write(bytes(288))
    assert "#0-3 not compressed yet" in memo("zoom", "0-7")
    assert memo("nap", "0-3", "again").startswith("0-3 saved.")
    assert memo.files()["4"].startswith(b"again ")


@pytest.mark.parametrize("newer", [False, True])
def test_an_unreadable_state_stops_neither_note_nor_wake(memo, newer):
    memo.fill(letter + LONG for letter in "abcd")
    memo("nap", "2-3", "held")
    state = memo.store / "STATE.db"
    if newer:
        sqlite3.connect(state).execute("PRAGMA user_version = 99").connection.close()
    else:
        state.write_bytes(b"garbage" * 1000)
    before = state.read_bytes()
    memo("note", "e")
    assert "STATE.db" in memo("wake")
    assert state.read_bytes() == before


def test_a_full_disk_leaves_no_half_record(direct):
    def room_for_one_and_a_half():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (480, 480))

    direct("note", "fits")
    assert "No space" in direct.fails("note", "does not", preexec_fn=room_for_one_and_a_half)
    assert direct.log.stat().st_size == 320
    assert direct("note", "next").startswith("Saved as #1.")


def test_a_replaced_log_gets_none_of_the_old_summaries(memo):
    memo.fill(f"old {number} {LONG}" for number in range(8))
    summarise_all(memo)
    memo("forget", "0-1")
    memo.log.write_bytes(b"")
    assert memo("wake").startswith("No memories yet.")
    memo.fill(f"new {number} {LONG}" for number in range(8))
    assert summaries_of(memo.store) == {}
    memo("nap", "2-3", "held over the new notes")
    other = memo.store / "other"
    other.write_bytes(memo.log.read_bytes().replace(b"new", b"odd"))
    other.rename(memo.log)
    assert "odd 0" in memo("wake")
    assert "out of date" in memo.fails("nap", "0-1", "written from the notes that were offered")
    memo("nap"), memo("nap", "0-1", "closes the gap")
    assert summaries_of(memo.store) == {"0-1": "closes the gap"}


def test_a_cut_by_another_program_forgets_the_held_ancestors_too(memo):
    memo.fill(f"{number} {LONG}" for number in range(8))
    for block in ("0-1", "2-3", "4-5", "6-7", "4-7"):
        memo("nap", block, block)
    with (memo.store / "TREE/2").open("r+b") as level:
        level.truncate(2 * 288)
    assert set(summaries_of(memo.store)) == {"0-1", "2-3"}
    memo("nap", "0-3", "closes the gap")
    assert set(summaries_of(memo.store)) == {"0-1", "2-3", "0-3"}


@linux_only
def test_a_read_only_store_is_read_and_a_write_names_the_folder(memo):
    memo("daemon", "stop")
    only_here = {"env": {"OPTMEM_DIRECT": "1"}}
    memo.fill(letter + LONG for letter in "abcd")
    memo("nap", "2-3", "held", **only_here)
    memo("config", "WAKE_LINES=2", **only_here)
    set_writable(memo.store, False)
    confined = {"preexec_fn": obeying_file_modes}
    assert "#2-3 held" in memo("wake", **confined)
    assert memo("recall", "a", **confined).endswith("1 match.\n")
    assert f"Make the folder {memo.store} writable" in memo.fails("note", "x", **confined)
