"""Beside the original OptMem, run as a black box."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import asked_blocks, summarise_all, whole_wake
from tests.support.inprocess import summaries_of
from tests.support.machine import memory_lines

WORDS = ["deploy", "Zürich", "検索", "KES-12", "a.b", "$5", "'q'", "x" * 40]


@pytest.fixture
def memo(memo):
    """With the original's rhythm."""
    memo("settings", "naps=eager")
    return memo


def sources(output):
    return re.findall(r"^  #.*", output, re.M)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_commands_give_the_same_files_and_lines(original, memo, new_machine, seed):
    theirs, choose = new_machine(), random.Random(seed)
    original(theirs, "init")

    def both(*argv):
        expected, actual = original(theirs, *argv), memo.run(*argv)
        assert actual.returncode == expected.returncode, argv
        assert memory_lines(actual.stdout) == memory_lines(expected.stdout), argv
        assert asked_blocks(actual.stdout) == asked_blocks(expected.stdout), argv
        assert sources(actual.stdout) == sources(expected.stdout), argv
        assert memo.files() == theirs.files()
        return actual.stdout

    both("config", f"WAKE_LINES={choose.randint(4, 20)}")
    for step in range(70):
        both("note", " ".join(choose.choices(WORDS, k=choose.randint(0, 12))))
        size = 2 << choose.randrange(4)
        first = size * choose.randrange(6)
        both(*choose.choice([("zoom", f"{first}-{first + size - 1}"), ("recall", r"kes-\d+$|検")]))
        if choose.random() < 0.3:
            summarise_all(both, lambda block: f"summary of {block}")
            both("wake")
        if step % 30 == 29:
            summarise_all(both)
            for run in (memo, lambda *argv: original(theirs, *argv).stdout):
                run("forget", "2-3")
                summarise_all(run)
            both("wake")


def test_both_write_one_store_at_once(original, memo):
    def write(writer):
        saved = {}
        for number in range(12):
            text = f"writer {writer} note {number}"
            run = memo if writer % 2 else lambda *argv: original(memo, *argv).stdout
            output = run("note", text)
            saved[int(re.match(r"Saved as #(\d+)", output)[1])] = text
            for block in asked_blocks(output):
                run("nap", block, f"about {block}")
        return saved

    with ThreadPoolExecutor(8) as pool:
        saved = {id: text for part in pool.map(write, range(8)) for id, text in part.items()}
    assert memo.texts() == [saved[id] for id in range(96)]
    assert all(text == f"about {block}" for block, text in summaries_of(memo.store).items())


def test_the_original_works_after_gaps_and_forgets(original, memo):
    def theirs(*argv):
        done = original(memo, *argv)
        assert done.returncode == 0, done.stderr
        return done.stdout

    memo.fill(map(str, range(20)))
    memo("config", "WAKE_LINES=6")
    for block in ("0-1", "2-3", "8-15", "6-7", "0-3"):
        memo("nap", block, "ours")
    memo("forget", "0-1")
    theirs("note", "by the original")
    summarise_all(theirs, lambda block: "theirs")
    assert memory_lines(whole_wake(memo)) == memory_lines(theirs("wake"))
    memo("note", "by us")
    assert set(summaries_of(memo.store).values()) == {"theirs"}
