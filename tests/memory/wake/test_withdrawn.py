"""A wake gives only what stands, and uses the room for that."""

import json
import random
import re
from functools import partial

import pytest

from optmemd.memory.change import changing
from tests.support.agent import obey, whole_wake
from tests.support.inprocess import ok, opened
from tests.support.machine import memory_lines
from tests.support.repositories import repository

HOOK = ("hook", "session-start")


def fact(number):
    return f"fact {number} ".ljust(150, "x")


def junk(number):
    return f"Looked around again, pass {number + 7000} ".ljust(150, "y")


def fill(store, texts):
    with opened(store) as memory, changing(memory) as change:
        change.append([f"2026-01-01 {text}".encode() for text in texts])
    return partial(ok, store)


def retract(store, note_ids):
    with opened(store) as memory, changing(memory) as change:
        for note_id in note_ids:
            change.mark("retract", note_id)


def names(output):
    return [line.split()[0] for line in memory_lines(output)]


def covered(output):
    spans = (name[1:].split("-") for name in names(output))
    return [n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)]


def in_full(output):
    return set(re.findall(r"^#\d+ \S+ (fact \d+)", output, re.M))


def test_what_is_withdrawn_is_left_out_and_can_still_be_looked_up(store):
    memo = fill(store, ["port 5432", "uses tabs", "a secret", "Kim owns billing"])
    memo("note", "deploys are frozen", "--until", "2026-01-05")
    memo("amend", 0, "port 6543"), memo("retract", 1), memo("redact", 2, "--yes")
    memo = partial(memo, today="2026-01-06")
    for reader in (["wake"], ["wake", "--bytes", 400], HOOK):
        assert names(memo(*reader)) == ["#3", "#5"]
    for note_id, mark in ((0, "[replaced by #5]"), (1, "[retracted]"), (4, "[expired]")):
        pair = f"{note_id & ~1}-{note_id | 1}"
        for argv in (["show", note_id], ["zoom", pair], ["log"], ["recall", "."]):
            assert mark in memo(*argv)
    memo("restore", 1)
    assert names(memo("wake")) == ["#1", "#3", "#5"]


@pytest.mark.parametrize("count", [90, 200, 1000])
def test_retracting_the_newest_notes_brings_back_the_wake_from_before_them(store, count):
    memo = partial(fill(store, map(fact, range(count))), readonly=True)
    before = whole_wake(memo)
    fill(store, map(junk, range(20)))
    retract(store, range(count, count + 20))
    assert names(whole_wake(memo)) == names(before)


@pytest.mark.parametrize("reader", [("wake",), HOOK])
def test_retracted_junk_is_not_given_or_quoted_and_folds_no_true_note(store, reader):
    junk_ids = [*range(3, 100, 11), *range(129, 140)]
    memo = fill(store, [junk(n) if n in junk_ids else fact(n) for n in range(140)])
    memo("config", "PART_CHARS=90000"), memo(*reader)
    obey(memo, memo("wake"), lambda block: "what was decided ".ljust(150, "s"))
    before = memo(*reader)
    for note_id in junk_ids:
        memo("retract", note_id)
    after = memo(*reader)
    assert "Looked around" in before and "Looked around" not in "".join(memory_lines(after))
    assert in_full(after) > in_full(before)


def test_any_withdrawals_leave_a_full_wake_over_all_that_stands(store):
    memo, chance = partial(fill(store, map(fact, range(300))), readonly=True), random.Random(1)
    ok(store, "config", "WAKE_LINES=20")
    standing, first = set(range(300)), in_full(memo("wake"))
    while standing:
        start = chance.choice(sorted(standing))
        gone = standing & set(range(start, start + chance.choice([1, 5, 40])))
        retract(store, gone)
        standing -= gone
        woken = memo("wake")
        assert len(names(woken)) == min(20, len(standing)) and "withdrawn" not in woken
        assert standing <= set(covered(woken)) and covered(woken) == sorted(set(covered(woken)))
        assert {f"fact {n}" for n in standing} & first <= in_full(woken)
        assert set(map(int, re.findall(r"fact (\d+) ", woken))) <= standing
        newest = names(memo("wake", "--bytes", 500))[-1:]
        assert newest == [f"#{n}" for n in sorted(standing)[-1:]]


@pytest.mark.parametrize(
    ("note", "summary", "is_quoted"),
    [
        ("The port is 5432.", "Port 5432; Kim owns billing.", True),
        ("We never deploy on Fridays, as the rota is thin.", "No Friday deploys; Kim: bills", True),
        ("Sam owns billing.", "Sam owns billing; Kim runs deploys.", True),
        ("The cache is Redis, with a long timeout.", "Kim owns billing and likes Redis.", True),
        ("Пароли хранятся в сейфе.", "Passwords are in the safe.", True),
        ("数据库端口是五千", "端口五千;其他", True),
        ("Looked at the logs today.", "Kim owns billing.", False),
        ("Opened the billing folder and looked around.", "Kim owns billing.", False),
    ],
)
def test_a_stand_in_quotes_a_note_only_if_its_old_summary_may_say_that(
    store, note, summary, is_quoted
):
    others = ["Kim owns billing.", "Sam runs deploys.", "Demos are on Fridays."]
    memo = fill(store, [note, *(f"{text} {'x' * 150}" for text in others)])
    memo("config", "WAKE_LINES=1"), memo("nap", "0-3", summary), memo("retract", 0)
    warning = f'[no longer true: #0 "{note}"] ' if is_quoted else ""
    assert memory_lines(memo("wake")) == [f"#0-3 (not compressed yet) {warning}{summary}"]


def test_a_join_loses_an_expired_note_before_any_write(store):
    ok(store, "note", "frozen", "--until", "2026-01-05")
    for text in ("tabs", "zsh", "vim"):
        ok(store, "note", text)
    ok(store, "config", "WAKE_LINES=1")
    (line,) = memory_lines(ok(store, "wake", today="2026-01-06", readonly=True))
    assert line.endswith(") tabs; zsh; vim")


@pytest.mark.parametrize("reader", ["the same", "4711"])
@pytest.mark.parametrize(
    "meanwhile",
    [
        [("retract", n) for n in range(4)],
        [("replace", 1, 0, 2, 3)],
        [("amend", 1, "new"), ("amend", 20, "newer")],
        [("restore", 5), ("pin", 9)],
    ],
)
def test_corrections_between_two_parts_make_a_wake_skip_nothing(store, meanwhile, reader):
    memo = fill(store, map(fact, range(24)))
    memo("config", "PART_CHARS=1000"), memo("retract", 5)
    output = part = memo("wake", caller="the same")
    for argv in meanwhile:
        memo(*argv, caller="another")
    while more := re.search(r"wake (\d+) (\d+)$", part):
        output += (part := memo("wake", *more.groups(), caller=reader))
        assert len("\n".join(memory_lines(part))) < 1000
    assert covered(output) == [n for n in range(24) if n != 5]


def test_each_session_goes_on_from_its_own_part(store):
    memo = fill(store, map(fact, range(12)))
    memo("config", "PART_CHARS=1100")
    first = memo("wake", caller="one")
    memo("retract", 0), memo("wake", caller="two")
    assert covered(first + memo("wake", 2, 12, caller="one")) == list(range(12))


@pytest.fixture
def in_project(store, tmp_path):
    return partial(ok, store, cwd=str(repository(tmp_path / "api", "https://example.com/a/api")))


@pytest.mark.parametrize("reader", [("wake", "--here"), HOOK])
@pytest.mark.parametrize("width", [100, 280])
def test_notes_that_every_wake_shows_in_full_bring_no_request(in_project, reader, width):
    in_project("note", "--here", "a local fact"), in_project("note", "a global fact")
    in_project(*reader)
    for number in range(20):
        assert "Compress" not in in_project("note", f"fact {number} ".ljust(width, "x"))
    assert len(in_full(in_project(*reader))) == 20


@pytest.mark.parametrize("place", ["global", "project", "global beside a project"])
def test_a_pin_that_a_hook_has_no_room_for_is_told_of_and_named(store, in_project, tmp_path, place):
    history = tmp_path / "history.txt"
    history.write_text("".join(f"2026-01-01 local {n:03} {'x' * 269}\n" for n in range(200)))
    ok(store, "import", history)
    memo, prefix = partial(ok, store), "api:" if place == "project" else ""
    if place != "global":
        (memo := in_project)("import", history, "--here")
    ids = [f"{prefix}{n}" for n in range(16)]
    warned = [each for each in ids[:-1] if "no room" in memo("pin", each)]
    scope = ["--here"] if prefix else []
    assert "no room" in memo("note", "--pin", *scope, "the last ".ljust(280, "x"))
    history.write_text(history.read_text().replace("local", "later"))
    memo("import", history, *scope)
    woken = memo(*HOOK)
    (notice,) = [line for line in woken.splitlines() if "did not fit" in line]
    assert re.findall(r"#([\w:]+)", notice) == [*warned, f"{prefix}200"]
    assert woken.count("[pinned]") == 15 - len(warned) > 3 and len(woken.encode()) < 10_000
    assert "warning" not in json.loads(memo("pin", ids[0], "--json"))


def test_no_pin_of_two_memories_is_left_out_without_a_word(in_project):
    answers = [
        in_project("note", "--pin", scope, f"{scope[2:]} rule {n} ".ljust(280, "x"))
        for scope in ("--global", "--here")
        for n in range(16)
    ]
    hooked = in_project(*HOOK)
    left_out = [n for n in range(16) if f"#{n}" not in names(hooked)]
    assert left_out and all("only name it" in answers[n] for n in left_out)
    assert "only name it" not in answers[3]
    for size in 1420, 2000:
        woken = in_project("wake", "--here", "--bytes", size)
        shown = [line for line in memory_lines(woken) if "[pinned]" in line]
        (notice,) = [line for line in woken.splitlines() if line.startswith("Some pinned")]
        (count,) = re.findall(r"(\d+) global pins did not fit", woken)
        assert len(shown) + notice.count("#") + int(count) == 32 and len(woken.encode()) <= size
