"""The daemon's latency, throughput, memory and cold start, beside the original."""

import os
import selectors
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.commands import fresh_note
from tests.benchmarks.harness import (
    bench,
    build_one_index,
    header,
    medians,
    resident_mb,
    row,
    timed,
)
from tests.support.wire import Wire

SECONDS = 3


def latency(run, machine, size):
    def compare(name, argv):
        ms = medians(
            run.options.runs,
            original=lambda: run.original(machine, *argv()),
            daemon=lambda: run.ours(machine, *argv()),
            bare=lambda: timed([run.python, "-IS", "-c", "pass"], machine.env),
        )
        ratios = ms["original"] / ms["daemon"], ms["daemon"] / ms["bare"]
        row(size, name, *ms.values(), *ratios)

    build_one_index(machine, "index.words", "WordIndex")  # or a note would set the indexer to work
    compare("wake", lambda: ["wake"])
    compare("zoom", lambda: ["zoom", "0-511"])
    compare("note", lambda: ["note", fresh_note()])


def notes_per_second(machine, connections):
    machine.daemon_pid()
    selector, before = selectors.DefaultSelector(), machine.log.stat().st_size // 320
    saved, waiting, started = 0, connections, time.perf_counter()
    for _ in range(connections):
        wire = Wire(machine)
        selector.register(wire.socket, selectors.EVENT_READ, wire)
        wire.send("note", fresh_note(), seen=before)
    while waiting:
        for key, _ in selector.select():
            assert key.data.receive()["out"].startswith("Saved as #")
            saved += 1
            if time.perf_counter() - started < SECONDS:
                key.data.send("note", fresh_note(), seen=before + saved)
            else:
                waiting -= 1
                selector.unregister(key.fileobj).fileobj.close()
    assert machine.log.stat().st_size // 320 == before + saved
    return saved / (time.perf_counter() - started)


def originals_notes_per_second(run, machine):
    started = time.perf_counter()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: run.original(machine, "note", fresh_note()), range(320)))
    return 320 / (time.perf_counter() - started)


def wakeups(pid, seconds):
    def switches():
        lines = (
            task.read_text().splitlines() for task in Path(f"/proc/{pid}").glob("task/*/status")
        )
        return sum(int(line.split()[1]) for task in lines for line in task if "ctxt_sw" in line)

    time.sleep(12)  # trio's idle threads exit after ten seconds
    before = switches()
    time.sleep(seconds)
    return switches() - before


def cold_start(run, machine):
    def first_call():
        machine("daemon", "stop")
        return run.ours(machine, "wake")

    return medians(11, cold=first_call, original=lambda: run.original(machine, "wake"))


def beside_a_hanging_model(run):
    plain, waiting = run.machine(1000), run.machine(1000)
    waiting("settings", "summarizer.command=sleep 9999")
    ms = medians(
        run.options.runs * 3,
        hanging=lambda: run.ours(waiting, "note", fresh_note()),
        plain=lambda: run.ours(plain, "note", fresh_note()),
    )
    assert waiting.json("status")["summarizer"]["calls_today"]
    return ms["hanging"] / ms["plain"]


def main():
    with bench(__doc__, [1000, 100_000, 1_000_000]) as run:
        times = ["Original ms", "Daemon ms", "Bare ms"]
        header("Notes", "Command", *times, "Original / daemon", "Daemon / bare")
        for size in run.options.sizes:
            latency(run, machine := run.machine(size), size)
        header("Measure", "Value")
        row("Idle daemon on the last store, MB", resident_mb(machine.daemon_pid()))
        if os.path.isdir("/proc"):
            row("Its wake-ups in 10 idle seconds", wakeups(machine.daemon_pid(), 10))
        hooked = run.machine(1000)
        ms = medians(
            run.options.runs,
            hook=lambda: run.ours(hooked, "hook", "session-start"),
            wake=lambda: run.ours(hooked, "wake"),
        )
        row("`hook session-start` / `wake`", ms["hook"] / ms["wake"])
        row("`note` while the model hangs / with no model", beside_a_hanging_model(run))
        ms = cold_start(run, run.machine(1000))
        row("First call with no daemon, ms", ms["cold"])
        row("  / the original's wake", ms["cold"] / ms["original"])
        rates = medians(
            3,
            original=lambda: originals_notes_per_second(run, run.machine(1000)),
            one=lambda: notes_per_second(run.machine(1000), 1),
            many=lambda: notes_per_second(run.machine(1000), 64),
        )
        row("Notes/s: the original, 16 processes", rates["original"])
        row("Notes/s: 1 connection", rates["one"])
        row("Notes/s: 64 connections", rates["many"])
        row("  / the original", rates["many"] / rates["original"])
        row("  / 1 connection", rates["many"] / rates["one"])


if __name__ == "__main__":
    main()
