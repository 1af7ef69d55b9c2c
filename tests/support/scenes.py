"""Memories to break, and ways to look at them afterwards."""

import json
import shutil
from functools import partial

from optmemd.core.blocks import Block, level_sizes
from tests.support.agent import summarise_all
from tests.support.inprocess import ok
from tests.support.pairs import LONG, contents

SECRET, WRONG = "zebraquartz", "5432"


def fill(store, texts):
    history = store.with_name("history.txt")
    history.write_text("".join(f"2026-01-01 {text}\n" for text in texts))
    ok(store, "import", history)
    history.unlink()


def diary(count=16):
    """#2 is wrong, and #5 is a secret."""
    texts = {2: f"the port is {WRONG}", 5: f"the code is {SECRET}"}
    return [f"{texts.get(number, f'fact {number}')} {LONG}" for number in range(count)]


def quoting(block):
    first, last = map(int, block.split("-"))
    quotes = [word for number, word in ((2, WRONG), (5, SECRET)) if first <= number <= last]
    return " ".join(["about", block, *quotes])


def summarised_diary(store, count=16):
    fill(store, diary(count))
    summarise_all(partial(ok, store), quoting)


def put_back(copy, folder):
    shutil.rmtree(folder)
    shutil.copytree(copy, folder)


def traces(*folders):
    """An index holds stems and trigrams, so the secret's start counts too."""
    files = (item for folder in folders for item in contents(folder).items())
    return [path for path, content in files if SECRET[:6].encode() in content]


def problems(store):
    return " ".join(json.loads(ok(store, "status", "--json"))["problems"])


def blocks_of(count):
    """Those that a log of this length completes, smallest first."""
    return [Block.at(size, slot) for size in level_sizes(count) for slot in range(count // size)]
