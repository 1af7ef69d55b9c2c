"""What a correction costs in compression calls, and what a wake shows meanwhile."""

import re
from functools import partial

import pytest

from optmemd.core.blocks import Block, level_sizes
from optmemd.memory.change import changing
from tests.benchmarks.mending import full_line, replayed
from tests.support.agent import asked_blocks, obey, whole_wake
from tests.support.inprocess import ok, opened, run, summaries_of
from tests.support.machine import memory_lines
from tests.support.pairs import settle
from tests.support.repositories import repository

HOOK = ("hook", "session-start")
PORT = "The port is 5432."


def fill(store, count, width=200):
    texts = [f"fact {number} ".ljust(width, "x") for number in range(count)]
    texts[2] = PORT
    with opened(store) as memory, changing(memory) as change:
        change.append([f"2026-01-01 {text}".encode() for text in texts])


def summarised(store, count, lines=None, width=200):
    """Every summary over #2 holds its fact and a neighbour's."""
    fill(store, count, width)
    blocks = [Block.at(size, slot) for size in level_sizes(count) for slot in range(count // size)]
    texts = {b: full_line(b) if b.first > 2 else f"{PORT} Kim owns billing." for b in blocks}
    with opened(store) as memory, changing(memory) as change:
        change.summarise(texts | {Block(2, 0): full_line("0-1")})
    if lines:
        ok(store, "config", f"WAKE_LINES={lines}")
    return partial(ok, store)


def answers(blocks):
    return [word for block in blocks for word in (block, f"new {block}")]


def files_with(store, text):
    return [path.name for path in store.rglob("*") if path.is_file() and text in path.read_bytes()]


@pytest.mark.parametrize("correction", [("amend", 2, "The port is 6543."), ("retract", 2)])
@pytest.mark.parametrize("reader", [("wake",), HOOK])
def test_one_call_mends_a_deep_tile_and_its_other_facts_stay_meanwhile(store, correction, reader):
    memo = summarised(store, 4100, lines=12, width=280)
    months = "(2026-01) " if reader == HOOK else ""
    assert memory_lines(memo(*reader))[0] == f"#0-2047 {months}{PORT} Kim owns billing."
    output = memo(*correction)
    assert "5432" not in output and asked_blocks(output)[:2] == ["0-15", "0-31"]
    assert memory_lines(memo(*reader))[0] == (
        f'#0-2047 (not compressed yet) {months}[no longer true: #2 "{PORT}"] '
        f"{PORT} Kim owns billing."
    )
    assert obey(memo, output) == 1
    woken = memo(*reader)
    assert f"#0-2047 {months}summary of 0-2047" in woken and "not compressed" not in woken


@pytest.mark.parametrize("command", [("replace",), ("review", "replace")])
def test_a_replacement_asks_for_its_chain(store, command):
    memo = summarised(store, 64, lines=2)
    output = memo(*command, 2, 60)
    assert "[no longer true: #2 " in memo("wake")
    assert obey(memo, output) == 1 and "not compressed" not in memo("wake")


def test_a_second_amendment_mends_both_places_in_one_call(store):
    def with_the_port(block):
        return f"Port 6543; {full_line(block)}"[:280]

    memo = summarised(store, 512, lines=12)
    obey(memo, memo("amend", 2, "The port is 6543."), with_the_port)
    with opened(store) as memory, changing(memory) as change:
        change.append([f"2026-01-01 later {n} {'y' * 200}".encode() for n in range(300)])
    obey(memo, memo("wake"), with_the_port)
    output = memo("amend", 512, "The port is 7654.")
    assert memo("wake").count('[no longer true: #512 "The port is 6543."]') == 2
    assert obey(memo, output) == 1 and "not compressed" not in memo("wake")


def test_corrections_pile_up_in_the_warning_within_a_part(store):
    memo = summarised(store, 300, lines=8)
    memo("config", "PART_CHARS=1000")
    memo("rewrite", "0-127", "Facts 3, 4, 5, 6, 7, 8; port 5432. Kim owns billing.")
    for note_id in range(2, 9):
        memo("retract", note_id)
    line = memory_lines(whole_wake(memo))[0]
    assert re.findall(r'#(\d) "fact', line) == list("45678") and "and 2 more]" in line
    assert line.endswith("Kim owns billing.")
    assert len("\n".join(memory_lines(memo("wake"))).encode()) < 1000


def test_a_chain_may_be_answered_in_several_calls(store):
    memo = summarised(store, 300, lines=4)
    blocks = asked_blocks(memo("retract", 2))
    assert len(blocks) == 5
    for block in blocks:
        assert memo("nap", block, f"new {block}").startswith(f"{block} saved.")


def test_the_last_request_covers_several_corrections_in_a_row(store):
    memo = summarised(store, 300, lines=4)
    memo("retract", 2)
    assert obey(memo, memo("retract", 40)) == 1 and "not compressed" not in memo("wake")


def test_a_chain_from_before_another_correction_is_refused(store):
    memo = summarised(store, 300, lines=4)
    blocks = asked_blocks(memo("retract", 2))
    memo("retract", 3, caller="other")
    reply = run(store, "nap", *answers(blocks))
    assert reply.code == 1 and not set(blocks) & set(summaries_of(store))


def test_a_chain_is_refused_from_where_a_sibling_changed(store):
    memo = summarised(store, 300, lines=4)
    blocks = asked_blocks(memo("retract", 2))
    memo("retract", 40, caller="other")
    memo("nap", "32-47", "rewritten", "32-63", "rewritten", caller="other")
    reply = run(store, "nap", *answers(blocks))
    assert reply.out.startswith("0-15 saved.\n0-31 saved.\n")
    assert re.match(r"0-63 was not saved\..* out of date", reply.err)


def test_an_outdated_summary_goes_with_a_redaction(store):
    memo = summarised(store, 300, lines=8)
    memo("rewrite", "192-255", "Fact 200.")
    memo("retract", 3), memo("retract", 200)
    assert "STATE.db" in " ".join(files_with(store, b"Kim owns"))
    memo("redact", 2, "--yes")
    assert files_with(store, b"is 5432") == [] and "5432" not in memo("wake") + memo(*HOOK)
    assert "[no longer true: #200 " in memo("wake")


def test_no_summary_is_kept_that_quotes_a_redacted_successor(store):
    memo = summarised(store, 300, lines=8)
    obey(memo, memo("amend", 2, "the code is tulip"), lambda block: "the code is tulip")
    memo("retract", 3)
    assert "tulip" in memory_lines(memo("wake"))[0]
    memo("redact", 300, "--yes")
    assert files_with(store, b"tulip") == []


def test_an_expired_note_leaves_its_neighbours_before_and_after_the_next_write(store):
    memo = summarised(store, 300, lines=8)
    with opened(store) as memory, changing(memory) as change:
        change.expire(2, "2098-01-01")
    for argv in (HOOK, ("note", "a write"), HOOK):
        memo(*argv, today="2098-01-02")
        line = memory_lines(memo("wake", today="2098-01-02", readonly=True))[0]
        assert line.endswith(f'[no longer true: #2 "{PORT}"] {PORT} Kim owns billing.')


def test_a_correction_from_another_machine_leaves_the_neighbours(pair):
    first, second = pair
    summarised(first.store, 64)
    settle(first, second)
    first("retract", 2)
    settle(first, second)
    second("config", "WAKE_LINES=3")
    assert re.search(r"no longer true: #2 .*Kim owns billing", second("wake"))


@pytest.mark.parametrize("retracted", [[0], [0, 1, 2, 3], [1, 3, 5, 7], [1, 2, 3, 4, 5, 6, 7]])
@pytest.mark.parametrize("entry_chars", [60, 280])
def test_a_stand_in_shows_live_notes(store, retracted, entry_chars):
    fill(store, 8)
    ok(store, "config", "WAKE_LINES=1", f"ENTRY_CHARS={entry_chars}")
    for note_id in retracted:
        ok(store, "retract", note_id, caller="other")
    (line,) = memory_lines(ok(store, "wake", readonly=True))
    shown = set(map(int, re.findall(r"fact (\d)", line)))
    assert shown and shown.isdisjoint(retracted) and "withdrawn" not in line and "|" not in line


def test_joined_sentences_read_as_sentences_and_are_stored_as_the_release_does(store):
    for text in ("One.", "two", "Three!", "Four."):
        ok(store, "note", text)
    ok(store, "config", "WAKE_LINES=1")
    assert memory_lines(ok(store, "wake")) == ["#0-3 One. two; Three! Four."]
    assert summaries_of(store)["0-3"] == "One.; two; Three!; Four."
    ok(store, "nap", "0-3", "Acme Inc.; Kim")
    assert memory_lines(ok(store, "wake")) == ["#0-3 Acme Inc.; Kim"]


def test_requests_say_what_can_wait_and_date_only_summaries(store):
    fill(store, 64)
    ok(store, "config", "WAKE_LINES=2")
    outputs = [ok(store, "wake")]
    while blocks := asked_blocks(outputs[-1]):
        outputs.append(ok(store, "nap", *answers(blocks)))
    assert "\n62 compressions remain after this. You will be asked only for what" in outputs[0]
    assert "half" not in outputs[0].lower()
    assert "In #0-31, the first half is dated 2026-01-01 and the second" in "".join(outputs)
    assert len(summaries_of(store)) < 63
    assert outputs[-1].endswith(" saved.\nNothing left to compress.\n")


@pytest.mark.parametrize("length", [20, 120])
def test_obeying_the_requests_clears_the_hook_after_an_import_and_after_each_note(store, length):
    memo, summary = partial(ok, store), lambda block: full_line(block)[:length]
    fill(store, 300)
    assert "not compressed yet" in memo(*HOOK)
    for number in range(0, 12, 2):
        obey(memo, memo("note", f"more {number} ".ljust(30 + number * 20, "z")), summary)
        assert "not compressed yet" not in memo(*HOOK)


def test_obeying_the_requests_clears_both_memories_in_a_projects_hook(store, tmp_path):
    memo = partial(ok, store, cwd=str(repository(tmp_path / "api", "https://example.com/a/api")))
    fill(store, 100)
    history = tmp_path / "history.txt"
    history.write_text("".join(f"2026-01-01 local {n} {'x' * 200}\n" for n in range(100)))
    memo("import", history, "--here")
    assert re.search(r"(?s)\n#\S+ \(not compressed.*\n#api:\S+ \(not compressed", memo(*HOOK))
    obey(memo, memo("note", "--here", "one more"), full_line)
    assert "not compressed yet" not in memo(*HOOK)


def test_the_workdays_take_a_fifth_of_a_call_a_note_at_most(tmp_path):
    tally = replayed(tmp_path, by_project=False, start=["wake"])
    assert tally["corrections"] == 56 and not tally["corrections with several calls"]
    assert tally["calls"] <= 0.2 * tally["notes"]
