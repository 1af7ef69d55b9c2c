import os
import random

import pytest

from optmemd.core.records import encode_note
from tests.support.agent import summarise_all
from tests.support.inprocess import ok, opened, run, summaries_of
from tests.support.pairs import LONG, segments_of, settle


def crlf(content):
    return content.replace(b"\n", b"\r\n")


def trimmed(content):
    return b"".join(line.rstrip() + b"\n" for line in content.splitlines())


@pytest.mark.parametrize(
    "damage",
    [
        crlf,
        trimmed,
        lambda content: b"\xef\xbb\xbf" + crlf(trimmed(content)).rstrip(),
        lambda content: content[:319] + content[320:],
        lambda content: content[:-3] + content[-2:],
        lambda content: content.replace(b"#17 ", b"#71 ").replace(b"#299 ", b"#799 "),
        lambda content: content + bytes(500),
    ],
)
def test_a_log_that_lost_no_text_is_restored_byte_for_byte(memo, damage):
    memo.use_fixture_store()
    assert memo("check") == "No damage in 300 memories.\n"
    before, damaged = memo.files(), damage(memo.log.read_bytes())
    memo.log.write_bytes(damaged)
    assert "check --repair" in memo.fails("check") and memo.log.read_bytes() == damaged
    assert "No damage" in memo("check", "--repair")
    assert memo.files() == before
    assert [path.read_bytes() for path in memo.store.glob("backups/*")] == [damaged]


@pytest.mark.parametrize("damage", [crlf, trimmed])
def test_the_whole_store_after_git_or_an_editor(direct, damage):
    direct.use_fixture_store()
    before = direct.files()
    for path in (direct.log, *direct.store.glob("TREE/*")):
        path.write_bytes(damage(path.read_bytes()))
    direct("check", "--repair")
    assert direct.files() == before


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda level: level[:300] + level[301:], 1),
        (lambda level: level[:288] + bytes(288) + level[576:], 1),
        (lambda level: level[:575] + level[576:], 2),
        (lambda level: level[:300] + level[400:], 149),
    ],
)
def test_a_summary_is_kept_only_where_its_place_is_certain(direct, damage, lost):
    direct.use_fixture_store()
    before, level = summaries_of(direct.store), direct.store / "TREE/2"
    level.write_bytes(damage(level.read_bytes()))
    direct.fails("check"), direct("check", "--repair")
    after = summaries_of(direct.store)
    assert after.items() <= before.items() and len(before) - len(after) == lost


def test_what_cannot_be_recovered_is_marked_and_reported(direct):
    direct.fill(f"note {number} {LONG}" for number in range(8))
    content = direct.log.read_bytes()
    direct.log.write_bytes(content[:700] + bytes(800) + content[1500:])
    assert "marked as damaged or lost: #2, #3, #4." in direct("check", "--repair")
    texts = direct.texts()
    assert texts[2].startswith("[damaged] note 2") and texts[5] == f"note 5 {LONG}"


def test_two_notes_under_one_id_are_both_kept(direct):
    notes = [(0, b"a"), (1, b"ours"), (1, b"theirs"), (2, b"c"), (2, b"c"), (3, b"d")]
    direct.log.write_bytes(b"".join(encode_note(id, b"2026-01-01 " + text) for id, text in notes))
    direct("check", "--repair")
    assert direct.texts() in (["a", "ours", "c", "d", "theirs"], ["a", "theirs", "c", "d", "ours"])


def test_the_sync_folder_gives_back_what_the_log_lost(pair, folder):
    first, second = pair
    first.fill(f"port {5000 + number} {LONG}" for number in range(12))
    summarise_all(first)
    settle(first, second)
    before = first.files()
    segments_of(first, folder)[-1].write_bytes(b"garbage")
    content = first.log.read_bytes().replace(b"5001", b"5091")
    first.log.write_bytes(content[:1000] + bytes(700) + content[1700:2500] + content[2900:])
    (first.store / "TREE/2").write_bytes(bytes(300) + before["2"][300:])
    assert "Restored from the sync folder: #1, #3, #4, #5" in first("check", "--repair")
    assert first.files() == before


def test_a_corrupt_state_and_index_are_found_and_replaced(direct):
    direct.fill(f"note {number} {LONG}" for number in range(4))
    direct("pin", 1), direct("index")
    with (direct.store / "STATE.db").open("r+b") as state:
        state.seek(-4096, os.SEEK_END)
        state.write(b"\xff" * 4096)
    next(direct.base.glob("cache/*/trigrams-1.db")).write_bytes(b"garbage")
    report = direct.run("check")
    assert report.returncode == 1 and "STATE.db" in report.stdout and "index" in report.stdout
    direct("check", "--repair")
    assert "[pinned]" in direct("wake")
    (direct.store / "STATE.db").write_bytes(b"garbage" * 999)
    assert "anew" in direct("check", "--repair")


def damaged(choose, content):
    """The damaged log, and the ids of the records that were not touched."""
    cells, touched = [bytes([byte]) for byte in content], set()
    for _ in range(choose.randint(1, 4)):
        kind = choose.choice(["change", "lose", "zero", "add"])
        near_an_edge = choose.randrange(40) * 320 + choose.randint(-2, 4)
        at = max(choose.choice([choose.randrange(len(cells)), near_an_edge]), 0)
        length = 1 if kind in ("change", "add") else choose.choice([1, 2, 50, 700])
        for position in range(at, min(at + length, len(cells))):
            noise = bytes([choose.choice([choose.randrange(256), *b"\n\x000123456789#"])])
            cells[position] = {"lose": b"", "zero": b"\0", "change": noise}.get(
                kind, cells[position] + noise
            )
            touched.add(position // 320)
    result = b"".join(cells)
    return choose.choice([result, result, crlf(result)]), set(range(40)) - touched


@pytest.mark.parametrize("first_seed", [0, 150])
def test_random_damage_never_drops_or_renumbers_an_undamaged_note(tmp_path, first_seed):
    rounds = int(os.environ.get("OPTMEM_DAMAGE_SEEDS", "150"))
    for seed in range(first_seed * rounds, first_seed * rounds + rounds):
        choose, store = random.Random(seed), tmp_path / str(seed)
        tails = ["", " as in #3 2026-01-01 above", " é" * 89, "x" * 270]
        texts = [f"note {number}{choose.choice(tails)}" for number in range(40)]
        records = [encode_note(n, f"2026-01-01 {text}".encode()) for n, text in enumerate(texts)]
        content, intact = damaged(choose, b"".join(records))
        store.mkdir()
        (store / "LOG.txt").write_bytes(content)
        assert run(store, "check", "--repair").err == "", seed
        with opened(store) as repaired:
            assert [n for n in intact if repaired.log.file.read(n) != records[n]] == [], seed
        ok(store, "note", "and it can be written")


def test_a_deleted_line_before_the_last_moves_no_note(direct):
    direct.fill("abcd")
    content = direct.log.read_bytes()
    direct.log.write_bytes(content[:640] + content[960:])
    assert "check --repair" in direct.fails("note", "would be a second #3")
    direct("check", "--repair")
    assert direct.texts() == ["a", "b", "[damaged]", "d"]


def test_a_note_that_took_a_synced_notes_place_is_kept(pair):
    first, _ = pair
    first.fill(["one", "the port is 5432"])
    settle(first)
    first.log.write_bytes(first.log.read_bytes().replace(b"5432", b"6543"))
    first("check", "--repair")
    assert first.texts() == ["one", "the port is 5432", "the port is 6543"]
