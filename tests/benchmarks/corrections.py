"""Corrections, imports and joins at scale, and what another session's `note` sees meanwhile."""

import argparse
import json
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event

from tests.benchmarks.commands import fresh_note
from tests.benchmarks.harness import header, medians, row, timed, write_store
from tests.support.inprocess import ok
from tests.support.installation import install_release
from tests.support.machine import Machine
from tests.support.pairs import Stranger


@contextmanager
def machine_with(program, count=0, mode="direct"):
    with closing(Machine(mode, program=program)) as machine:
        if count:
            write_store(machine.store, count)
        yield machine.init()


def milliseconds(machine, *argv):
    return timed(machine.command(*argv), machine.env)


@contextmanager
def notes_meanwhile(machine, title):
    """Another session saves one note after another, each in a new process."""
    is_over, times, failures = Event(), [], []

    def keep_noting():
        while not is_over.is_set():
            started = time.perf_counter()
            done = machine.run("note", fresh_note(), timeout=None)
            times.append(time.perf_counter() - started)
            if done.returncode:
                failures.append(done.stderr)

    with ThreadPoolExecutor() as pool:
        noting, started = pool.submit(keep_noting), time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - started
            is_over.set()
        noting.result()
    row(title, seconds, len(times), len(failures), max(times))
    for message in set(failures):
        print(message)


@contextmanager
def importing_amendments(program, count):
    """Gives a machine and the work. That runs in this process: a start-up would hide its growth."""
    entries = [{"type": "optmem-export", "version": 1, "config": {}}]
    for number in range(count * 4):
        entries.append({"type": "note", "id": number, "date": "2026-01-01", "text": fresh_note()})
    entries += [{"type": "amend", "id": n * 3, "by": count * 3 + n} for n in range(count)]
    for size in (1 << level for level in range(1, (count * 4).bit_length())):
        for first in range(0, count * 4 - size + 1, size):
            block = f"{first}-{first + size - 1}"
            entries.append({"type": "summary", "block": block, "text": fresh_note()})
    entries.append({"type": "end", "notes": count * 4})
    with machine_with(program) as machine:
        export = machine.root / "export.jsonl"
        export.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        yield machine, lambda: ok(machine.store, "import", export)


@contextmanager
def amending_one_fact(program, count):
    def work():
        latest = 5
        for _ in range(count):
            latest = json.loads(ok(machine.store, "amend", latest, fresh_note(), "--json"))["id"]

    with machine_with(program, 1000) as machine:
        yield machine, work


@contextmanager
def joining_segments(program, count):
    def work():
        os.environ.update(machine.env)  # sync keeps its link in the machine's settings
        ok(machine.store, "sync", "join", folder)
        assert len(machine.texts()) >= count

    with machine_with(program) as source, machine_with(program) as machine:
        folder = source.root / "folder"
        source("sync", "init", folder, "--plain")
        stranger = Stranger(folder)
        for _ in range(count):
            stranger.publish([fresh_note()])
        yield machine, work


GROWING = [
    ("Import an export with {:,} amendments", importing_amendments, 1000),
    ("Amend one fact {:,} times", amending_one_fact, 1000),
    ("Join {:,} segments", joining_segments, 6000),
]


def growth(program, _):
    def seconds(scenario, count):
        with scenario(program, count) as (_, work):
            started, cpu_started = time.perf_counter(), time.process_time()
            work()
            return time.perf_counter() - started, time.process_time() - cpu_started

    header("Work", "Seconds", "For a quarter", "Ratio", "CPU seconds", "For a quarter", "Ratio")
    for title, scenario, count in GROWING:
        turns = [(*seconds(scenario, count), *seconds(scenario, count // 4)) for _ in range(3)]
        wall, cpu, quarter, quarter_cpu = map(statistics.median, zip(*turns, strict=True))
        row(title.format(count), wall, quarter, wall / quarter, cpu, quarter_cpu, cpu / quarter_cpu)


def contention(program, size):
    header("Meanwhile", "Seconds", "Notes", "Failed", "Slowest note, s")
    for title, scenario, count in GROWING:
        with (
            scenario(program, count) as (machine, work),
            notes_meanwhile(machine, title.format(count)),
        ):
            work()
    with machine_with(program) as machine:
        history = machine.root / "history.txt"
        with history.open("w") as file:
            file.writelines(f"2026-01-01 {fresh_note()}\n" for _ in range(size))
        with notes_meanwhile(machine, f"Import {size:,} notes"):
            machine("import", history, timeout=None)


def first_amendment(machine, after_a_wake):
    """Gives a timer that first puts back whatever its last amendment changed."""
    heads = {}
    for path in [machine.log, *machine.store.glob("TREE/*")]:
        with path.open("rb") as file:
            heads[path] = file.read(4096), path.stat().st_size

    def amend():
        for path, (head, size) in heads.items():
            with path.open("r+b", buffering=0) as file:
                file.write(head), file.truncate(size), os.fsync(file)
        for name in ("STATE.db", "MARKS.txt", ".dates"):
            (machine.store / name).unlink(missing_ok=True)
        assert machine.json("status")["pending"] == 0
        if after_a_wake:  # which saves the index of dates
            machine("wake")
        return milliseconds(machine, "amend", 5, fresh_note())

    return amend


def early_corrections(program, size):
    with machine_with(program, 10_000) as small, machine_with(program, size) as large:
        header("Amendment", f"At {size:,}", "At 10,000", "Ratio")
        for title, woken in (("amend 5, ms", True), ("With no `.dates` yet, ms", False)):
            timers = {
                "large": first_amendment(large, woken),
                "small": first_amendment(small, woken),
            }
            ms = medians(21, **timers)
            row(title, *ms.values(), ms["large"] / ms["small"])
        sizes = [(machine.store / "STATE.db").stat().st_size // 1024 for machine in (large, small)]
        row("STATE.db afterwards, KiB", *sizes, sizes[0] / sizes[1])
        header("Meanwhile", "Seconds", "Notes", "Failed", "Slowest note, s")
        with notes_meanwhile(large, f"Amend an early note of {size:,}"):
            large("amend", 7, fresh_note())
        with notes_meanwhile(large, f"Redact an early note of {size:,}"):
            large("redact", 9, "--yes", timeout=None)


def beside_the_release(program, _):
    calls = {"wake": list, "zoom": lambda: ["0-511"], "note": lambda: [fresh_note()]}
    header("Mode", "Command", "Today, ms", "0.1.0, ms", "Ratio")
    for mode in ("direct", "daemon"):
        with ExitStack() as stack:
            release = install_release(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            new, old = (
                stack.enter_context(machine_with(each, 1000, mode)) for each in (program, release)
            )
            for name, words in calls.items():
                turns = [
                    [milliseconds(machine, name, *words()) for machine in (new, old)]
                    for _ in range(102)
                ][1:]  # the first only warms up
                ratio = statistics.median(ours / theirs for ours, theirs in turns)
                row(mode, name, *map(statistics.median, zip(*turns, strict=True)), ratio)


def main():
    parts = {
        "early": early_corrections,
        "growth": growth,
        "contention": contention,
        "release": beside_the_release,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--size", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        program = install_release(Path(scratch), "HEAD")  # installed just as the release is
        for name in options.only:
            parts[name](program, options.size)


if __name__ == "__main__":
    main()
