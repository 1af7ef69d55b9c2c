import pytest

from tests.support.agent import asked_blocks, obey, summarise_all
from tests.support.inprocess import summaries_of
from tests.support.machine import memory_lines


@pytest.fixture
def memo(memo):
    """With the original's rhythm."""
    memo("settings", "naps=eager")
    return memo


def test_a_request_has_the_markers_that_plugins_parse(memo):
    memo.fill("abc")
    lines = memo("note", "d").splitlines()
    assert lines[:2] == ["Saved as #3.", ""]
    assert lines[2].startswith("Compress memories #0-1") and "at most 280 bytes" in lines[2]
    assert [line for line in lines if line[:2] == "  "] == [
        "  #0 2026-01-01 a",
        "  #1 2026-01-01 b",
    ]
    assert lines[-2].startswith("2 compressions remain")
    assert lines[-1] == f'Run: {memo.client} nap 0-1 "<your line>"'
    assert "\n1 compression remains" in memo("nap", "0-1", "-", stdin="ab\n")
    assert "0-1 is already settled" in memo("nap", "0-1", "other")
    assert memo("nap", "0-3", "abcd").startswith("0-3 saved.\n")
    assert memo("nap", "2-3", "cd") == "2-3 saved.\nNothing left to compress.\n"
    assert memo("nap") == memo("nap", "8-15", "x") == "Nothing left to compress.\n"
    assert memo.files()["2"] == b"ab".ljust(287) + b"\n" + b"cd".ljust(287) + b"\n"


def test_large_blocks_are_built_from_their_halves(memo):
    memo.fill(map(str, range(32)))
    assert "Wrong block" in memo.fails("nap", "0-31", "too early")
    assert "Wrong block" in memo.fails("nap", "32-33", "in the future")
    for bad in ("1-2", "0-2", "3-3", "x", "0-", "٠-١"):
        assert "not a block" in memo.fails("nap", bad, "text")
    assert "Too long" in memo.fails("nap", "0-1", "x" * 281)
    assert obey(memo, memo("nap")) == 31
    memo("forget", "0-31")
    assert "  #0-15 summary of 0-15\n  #16-31 summary of 16-31\n" in memo("nap")


def test_zoom(memo):
    memo.fill("abcde")
    memo("nap", "0-1", "ab")
    assert memo("zoom", "0-1") == "#0 2026-01-01 a\n#1 2026-01-01 b\n"
    assert memo("zoom", "0-3") == "#0-1 ab\n#2-3 not compressed yet\n"
    assert memo("zoom", "4-5") == "#4 2026-01-01 e\n"
    assert "beyond the memory" in memo.fails("zoom", "6-7")


def test_forget_drops_only_the_block_and_its_ancestors(memo):
    memo.fill(map(str, range(16)))
    summarise_all(memo)
    before, files = summaries_of(memo.store), memo.files()
    output = memo("forget", "2-3")
    assert output.startswith("Forgot ") and output.endswith(f"Run: {memo.client} nap\n")
    assert before.keys() - summaries_of(memo.store).keys() == {"2-3", "0-3", "0-7", "0-15"}
    assert memo.json("status")["pending"] == 4
    assert memory_lines(memo("zoom", "4-7")) == ["#4-5 summary of 4-5", "#6-7 summary of 6-7"]
    assert "no summary" in memo.fails("forget", "2-3")
    assert {name: len(content) for name, content in memo.files().items()} == {
        "LOG.txt": 16 * 320,
        "2": 288,
    }
    assert asked_blocks(memo("nap")) == ["2-3"]
    summarise_all(memo)
    assert memo.files() == files
