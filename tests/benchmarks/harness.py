"""Shared by the benchmarks: a real install, generated stores, and interleaved timing."""

import argparse
import contextlib
import itertools
import json
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from optmemd.core.records import encode_note, encode_summary
from optmemd.retrieval.embedding.profiles import ENGLISH
from tests.support.machine import DATA, REPOSITORY, Machine, model_hub_variables

_SYLLABLES = [c + v for c in "bcdfghklmnprstvw" for v in ("a", "e", "i", "o", "u", "er", "on")]
_choose = random.Random(0)
VOCABULARY = ["".join(_choose.choices(_SYLLABLES, k=_choose.randint(1, 4))) for _ in range(20_000)]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, 20_001)))


def sentence(choose, words=18):
    """About 125 bytes of made-up words, as unevenly frequent as real ones."""
    return " ".join(choose.choices(VOCABULARY, cum_weights=_ZIPF, k=words))[:250]


def english(file, field):
    """That field of each record, in the four sets of English notes and prompts."""
    paths = (DATA / name / file for name in ("workdays", "monorepo", "subjects", "trades"))
    return [json.loads(line)[field] for path in paths for line in path.read_text().splitlines()]


def spliced(choose, texts):
    """Half of one text and half of another, in up to 240 bytes. It has real English's tokens."""
    first, second = (text.split() for text in choose.sample(texts, 2))
    words = first[: len(first) // 2] + second[len(second) // 2 :]
    return " ".join(words).encode()[:240].decode(errors="ignore").strip()


def turn_meaning_on(machine, models):
    """With MiniLM, whose folder it gives. That is copied from `models`, or else downloaded."""
    folder = machine.base / "cache/models" / f"models--{ENGLISH.name.replace('/', '--')}"
    if models:
        shutil.copytree(models / folder.name, folder, symlinks=True)
    machine.env |= model_hub_variables()
    machine("settings", "search.semantic=true", f"search.model={ENGLISH.name}")
    machine("index", timeout=None)
    return folder / "snapshots" / ENGLISH.revision


def write_store(folder, count):
    """A fully summarised store. One note in 10,000 says quokka, and one in 1,000 has a ticket."""
    choose = random.Random(count)
    (folder / "TREE").mkdir(parents=True, exist_ok=True)
    with (folder / "LOG.txt").open("wb") as log:
        for number in range(count):
            extra = " quokka" * (number % 10_000 == 77) + f" KES-{number}" * (number % 1000 == 5)
            log.write(encode_note(number, f"2026-01-01 {sentence(choose)}{extra}".encode()))
    for level in range(1, count.bit_length()):
        with (folder / "TREE" / str(1 << level)).open("wb") as tree:
            for _ in range(count >> level):
                tree.write(encode_summary(sentence(choose)))
    os.sync()


def build_one_index(machine, module, name):
    """Much quicker than `memo index`, which builds all of them."""
    script = f"""
from optmemd.memory.memory import Memory
from optmemd.retrieval.{module} import {name}
with Memory({str(machine.store)!r}) as memory, {name}(memory) as index, index.writing(5):
    while index.extend(100_000):
        pass
"""
    subprocess.check_call([sys.executable, "-c", script], env=machine.env)


def timed(command, env, stdin=None):
    """Milliseconds for one whole process."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    if stdin:
        quiet.append((os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0))
    command = [str(word) for word in command]
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, env, file_actions=quiet), 0)
    assert status == 0, command
    return (time.perf_counter() - started) * 1000


def medians(runs, **contenders):
    """Takes turns, so that each contender meets the same noise. The first turn only warms up."""
    turns = [{name: run() for name, run in contenders.items()} for _ in range(runs + 1)]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in contenders}


def resident_mb(pid):
    """Of the process and its children."""
    table = subprocess.check_output(["ps", "axo", "pid=,ppid=,rss="], text=True)
    rows = [list(map(int, line.split())) for line in table.splitlines()]
    return sum(rss for own, parent, rss in rows if pid in (own, parent)) / 1024


def with_children(pid):
    """The folders in /proc of the process and its children."""
    table = subprocess.check_output(["ps", "axo", "pid=,ppid="], text=True)
    rows = [list(map(int, line.split())) for line in table.splitlines()]
    return [Path(f"/proc/{own}") for own, parent in rows if pid in (own, parent)]


def cpu_seconds(pid):
    """Of the process and its children, running or ended. Linux only."""
    ticks = 0
    for process in with_children(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def peak_mb_and_seconds(machine, *argv):
    """A child inherits its parent's peak, so a bare interpreter stands in between."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.check_call(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-IS", "-c", script, *machine.command(*argv)]
    started = time.perf_counter()
    kilobytes = int(subprocess.check_output(command, env=machine.env))
    return kilobytes / 1024, time.perf_counter() - started


def row(*cells):
    shown = (
        f"{cell:,.{2 if cell < 10 else 1}f}" if isinstance(cell, float) else cell for cell in cells
    )
    print(
        "| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else cell for cell in shown) + " |"
    )
    sys.stdout.flush()


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


class Bench:
    def __init__(self, stack, options, extras):
        self._stack, self.options = stack, options
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # The original gets the same interpreter, with nothing in its site-packages.
        subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", folder / "bare"])
        subprocess.check_call([sys.executable, "-m", "venv", folder / "ours"])
        install = [folder / "ours/bin/pip", "install", "-q", f"{REPOSITORY}{extras}"]
        subprocess.run(install, check=True, capture_output=True)
        self.python, self._program = folder / "bare/bin/python", folder / "ours/bin/memo"

    def machine(self, count=0, mode="daemon"):
        machine = Machine(mode, program=self._program)
        self._stack.callback(machine.close)
        if count:
            write_store(machine.store, count)
        return machine.init()

    def original(self, machine, *argv):
        return timed([self.python, self.options.original, *argv], machine.env)

    def ours(self, machine, *argv, direct=False):
        return timed(machine.command(*argv), machine.env | {"OPTMEM_DIRECT": str(int(direct))})


@contextlib.contextmanager
def bench(description, sizes, extras="", parts=()):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("original", type=os.path.abspath, help="path of the original's memo")
    parser.add_argument("--sizes", type=int, nargs="+", default=sizes)
    parser.add_argument("--runs", type=int, default=101)
    if parts:
        parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with contextlib.ExitStack() as stack:
        yield Bench(stack, options, extras)
