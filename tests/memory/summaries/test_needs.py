"""`nap --batch` asks for what a wake needs, and for nothing else."""

import json
import re
from functools import partial
from itertools import count

import pytest

from optmemd.core.blocks import Block
from tests.benchmarks.mending import NOTES, full_line
from tests.support.agent import asked_blocks, obey, whole_wake
from tests.support.inprocess import ok
from tests.support.machine import memory_lines
from tests.support.repositories import repository


def workdays():
    notes = map(json.loads, NOTES.read_text().splitlines())
    return "".join(sorted(f"{note['date']} {note['text']}\n" for note in notes))


@pytest.mark.parametrize("is_named", [True, False])
def test_after_an_unanswered_request_each_needed_block_is_asked_for_once(store, tmp_path, is_named):
    shells = count(1000)

    def memo(*argv, **fields):
        caller = "session" if is_named else str(next(shells))
        return ok(store, *argv, today="2030-01-01", caller=caller, **fields)

    (history := tmp_path / "history.txt").write_text(workdays())
    memo("import", history)
    unanswered = asked_blocks(memo("review", "replace", 3, 370, 40, 371, 100, 372, "-n", 0))
    asked, output = [], memo("nap", "--batch")
    assert unanswered[0] in asked_blocks(output)
    while blocks := asked_blocks(output):
        asked += map(Block.parse, blocks)
        output = memo("nap", *(word for block in blocks for word in (block, full_line(block))))
    assert output.endswith(" saved.\nNothing left to compress.\n")
    assert memo("nap", "--batch") == "Nothing left to compress.\n"
    woken = whole_wake(memo)
    assert "not compressed" not in woken
    shown = [Block.parse(name) for name in re.findall(r"^#(\d+-\d+)", woken, re.M)]
    assert len(asked) == len(set(asked)) and set(map(Block.parse, unanswered)) & set(shown) <= set(
        asked
    )
    for position, block in enumerate(asked):
        assert block in shown or block.size >= 16 and any(tile.contains(block) for tile in shown)
        assert not any(earlier.contains(block) for earlier in asked[:position])


def test_an_agents_batch_covers_both_memories_of_its_wake(store, tmp_path):
    memo = partial(ok, store, cwd=str(repository(tmp_path / "api", "https://example.com/a/api")))
    lines = "".join(f"2026-01-01 fact {n} {'x' * 200}\n" for n in range(120))
    (history := tmp_path / "history.txt").write_text(lines)
    memo("import", history), memo("import", history, "--here")
    memo("config", "PART_CHARS=90000"), memo("wake", "--here")
    asked = []
    obey(memo, memo("nap", "--batch", agent=True), lambda b: asked.append(b) or full_line(b))
    woken = memory_lines(memo("wake", "--here"))
    assert "not compressed" not in "".join(woken) and asked[0].startswith("api:")
    shown = re.findall(r"^#(api:\d+-\d+)", "\n".join(woken), re.M)
    assert sorted(block for block in asked if block.startswith("api:")) == sorted(shown)
