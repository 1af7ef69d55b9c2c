"""Beside Mem0's library, with one model and the same notes: add, search, memory and disk.

Linux only. docs/benchmarks.md says how to make Mem0's venv, and what each side is timed for.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import time
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import optmem_client
from tests.benchmarks.harness import (
    cpu_seconds,
    english,
    header,
    medians,
    resident_mb,
    row,
    spliced,
    turn_meaning_on,
)
from tests.support.machine import Machine, wait_until

TURNS = 5  # in which the notes are added, so that both sides meet the same noise


class Ours:
    """The Python client in this process, and the daemon."""

    def __init__(self, machine):
        self._machine, self.pid = machine, machine.daemon_pid()

    def _call(self, name, *words):
        started = time.perf_counter()
        code, out, err = optmem_client.run([name, "--json", "--", *words], cwd="")
        assert code == 0, err
        result = json.loads(out)
        return (time.perf_counter() - started) * 1000, result

    def add(self, text):
        return self._call("note", text)[0]

    def finish(self):
        """Milliseconds until every note is embedded. The search embeds the last few."""
        started = time.perf_counter()
        while self._call("status")[1]["meaning"] != "on":
            assert time.perf_counter() - started < 600, self._call("status")
            time.sleep(0.1)
        wait_until(lambda: self._call("search", "ready")[1]["semantic"])
        return (time.perf_counter() - started) * 1000

    def search(self, query):
        ms, result = self._call("search", query)
        assert result["semantic"]
        return ms, [line["text"] for line in result["lines"]]

    def cpu_seconds(self):
        return cpu_seconds(self.pid) + time.process_time()

    def files(self):
        caches = self._machine.base.glob("cache/memory-*/**/*")
        return [*self._machine.store.rglob("*"), *caches]


class Mem0:
    """One warm process, which times its own calls."""

    def __init__(self, machine, venv, model):
        self._store = machine.root / "mem0"
        self._store.mkdir()
        script = Path(__file__).with_name("mem0_peer.py")
        command = [venv / "bin/python", "-I", script, model, self._store]
        quiet = {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}
        self._process = machine.spawn(command, quiet, stderr=None, text=True)
        self.pid, self.version = self._process.pid, json.loads(self._process.stdout.readline())

    def _call(self, name, text):
        print(json.dumps([name, text]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def add(self, text):
        ms, added = self._call("add", text)
        assert added == [text]
        return ms

    def finish(self):
        return 0  # each call has embedded its note

    def search(self, query):
        return self._call("search", query)

    def cpu_seconds(self):
        return cpu_seconds(self.pid)

    def files(self):
        return self._store.rglob("*")


def distinct_notes(count):
    choose, texts, notes = random.Random(0), english("notes.jsonl", "text"), {}
    while len(notes) < count:
        notes[spliced(choose, texts)] = None
    return list(notes)


def compare(name, sides, measure):
    ours, theirs = map(measure, sides)
    row(name, ours, theirs, theirs / ours)


def adding(sides, notes):
    calls = {side: [] for side in sides}
    waited, cpu = dict.fromkeys(sides, 0), dict.fromkeys(sides, 0)
    for turn, side in itertools.product(range(TURNS), sides):
        before = side.cpu_seconds()
        calls[side] += map(side.add, notes[turn::TURNS])
        waited[side] += side.finish()
        cpu[side] += side.cpu_seconds() - before
    compare("Add all, until embedded, s", sides, lambda s: (sum(calls[s]) + waited[s]) / 1000)
    compare("Add all, CPU s", sides, cpu.get)
    compare("Add one, ms", sides, lambda side: statistics.median(calls[side]))


def searching(sides, notes, runs):
    def searcher(side):
        queries = itertools.cycle(prompts)
        return lambda: side.search(next(queries))[0]

    prompts = english("prompts.jsonl", "prompt")
    random.Random(0).shuffle(prompts)
    ms = medians(runs, ours=searcher(sides[0]), theirs=searcher(sides[1]))
    row("Search, ms", ms["ours"], ms["theirs"], ms["theirs"] / ms["ours"])
    for side, note in itertools.product(sides, (notes[0], notes[-1])):
        assert note in side.search(note)[1], f"{type(side).__name__} does not find: {note}"


def disk_mb(side):
    return sum(path.stat().st_blocks for path in side.files()) * 512 / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path, help="one with mem0ai, onnxruntime and tokenizers")
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=101, help="searches")
    parser.add_argument("--models", type=Path, help="a cache/models to copy the model from")
    options = parser.parse_args()
    notes = distinct_notes(options.notes)
    with ExitStack() as stack:
        machine = stack.enter_context(closing(Machine("daemon"))).init()
        model = turn_meaning_on(machine, options.models)
        stack.enter_context(patch.dict(os.environ, machine.env, clear=True))
        no_daemon = AssertionError("the daemon did not answer")
        stack.enter_context(patch.object(optmem_client, "without_daemon", side_effect=no_daemon))
        sides = ours, theirs = Ours(machine), Mem0(machine, options.venv, model)
        ours.finish()  # loads the model, as Mem0 has by now
        header(f"{len(notes):,} notes", "optmemd", f"Mem0 {theirs.version}", "Mem0 / optmemd")
        adding(sides, notes)
        searching(sides, notes, options.runs)
        compare("Resident, MB", sides, lambda side: resident_mb(side.pid))
        compare("Disk without the model, MB", sides, disk_mb)


if __name__ == "__main__":
    main()
