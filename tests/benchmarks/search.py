"""recall and search, beside the original and ripgrep."""

import shutil
import statistics
import time

from tests.benchmarks.commands import fresh_note
from tests.benchmarks.current import write_copies
from tests.benchmarks.harness import VOCABULARY, bench, header, medians, resident_mb, row, timed
from tests.support.machine import model_hub_variables, wait_until

RARE = ["quokka", r"KES-\d+"]
PATTERNS = [*RARE, ".", VOCABULARY[0], r"(\w)\1\1$"]
QUESTIONS = [
    " ".join(VOCABULARY[rank] for rank in (n % 9, 20 + n, 400 + 7 * n)) for n in range(999)
]
EMBEDDED_SIZE = 100_000


def recall(run, machine, size):
    for pattern in PATTERNS:
        contenders = {
            "original": lambda p=pattern: run.original(machine, "recall", p),
            "daemon": lambda p=pattern: run.ours(machine, "recall", p),
            "direct": lambda p=pattern: run.ours(machine, "recall", p, direct=True),
        }
        if pattern in RARE and (rg := shutil.which("rg")):
            command = [rg, "-i", "--count", pattern, machine.log]
            contenders["ripgrep"] = lambda c=command: timed(c, machine.env)
        runs = max(21 if pattern in RARE else 5, 1_000_000 // size)
        ms = medians(min(run.options.runs, runs), **contenders)
        ms.setdefault("ripgrep", "")
        ratios = ms["original"] / ms["daemon"], ms["direct"] / ms["original"]
        row(size, f"`{pattern}`", *ms.values(), *ratios)


def search(run, machine, name):
    questions = iter(QUESTIONS)
    ms = medians(
        run.options.runs,
        search=lambda: run.ours(machine, "search", next(questions)),
        wake=lambda: run.original(machine, "wake"),
    )
    row(f"`search` at 100,000, {name}, ms", ms["search"])
    row("  / the original's wake", ms["search"] / ms["wake"])


def while_building(run, machine):
    def p99(until):
        times = {"note": [], "wake": []}
        while not until(len(times["note"])):
            times["note"].append(run.ours(machine, "note", fresh_note()))
            times["wake"].append(run.ours(machine, "wake"))
            if len(times["note"]) % 50 == 0:
                memory.append(resident_mb(pid))
        return {name: statistics.quantiles(ms, n=100)[98] for name, ms in times.items()}

    pid, memory = machine.daemon_pid(), []
    idle = p99(lambda calls: calls == 500)
    shutil.rmtree(machine.base / "cache")
    machine("recall", "quokka")  # makes the daemon build it again
    busy = p99(lambda calls: calls == 1000)
    written = time.time() - max(path.stat().st_mtime for path in machine.base.glob("cache/*/*"))
    assert written < 5, "the build must last as long as the measurement"
    for name in idle:
        row(f"p99 of `{name}` while the index builds / idle", busy[name] / idle[name])
    row("Daemon and its workers meanwhile, peak MB", max(memory))


def with_meaning(run, machine):
    """Embeds the newest notes for real. The older rows are copies, which cost a search the same."""
    machine("daemon", "stop")
    machine.env |= model_hub_variables()
    machine("settings", "search.semantic=true")
    machine.daemon_pid()
    wait_until(lambda: list(machine.base.glob("cache/*/meaning-2.json")), 300)
    (path,) = machine.base.glob("cache/*/vectors-2-????????-rows-*[0-9]")
    width = int(path.name.rpartition("-")[2])

    def embedded():
        content = path.read_bytes()
        return [
            content[at : at + width]
            for at in range(0, len(content), width)
            if any(content[at : at + 4])
        ]

    before, started = len(embedded()), time.perf_counter()
    time.sleep(20)
    rows = embedded()
    row("Notes embedded per second", (len(rows) - before) / (time.perf_counter() - started))
    machine("daemon", "stop")
    write_copies(path, rows, machine.log, EMBEDDED_SIZE)
    machine("note", "makes the indexer load the model too")
    wait_until(
        lambda: (
            machine.json("search", "word")["semantic"] and machine.json("status")["meaning"] == "on"
        )
    )
    search(run, machine, "with meaning")
    row("Daemon and its workers with the model, MB", resident_mb(machine.daemon_pid()))


def main():
    with bench(__doc__, [1000, EMBEDDED_SIZE, 1_000_000], "[semantic]") as run:
        times = ["Original ms", "Daemon ms", "Direct ms", "ripgrep ms"]
        header("Notes", "Pattern", *times, "Original / daemon", "Direct / original")
        machines, seconds = {size: run.machine(size) for size in run.options.sizes}, 0
        for size, machine in machines.items():
            seconds = run.ours(machine, "index") / 1000
            recall(run, machine, size)
        header("Measure", "Value")
        row(f"`index` of {size:,} notes and their summaries, s", seconds)
        row(
            "Its size, MB",
            sum(path.stat().st_size for path in machine.base.glob("cache/*/*")) >> 20,
        )
        if size >= 1_000_000:
            while_building(run, machine)
            machine("daemon", "stop")
        search(run, machines[EMBEDDED_SIZE], "keywords")
        with_meaning(run, machines[EMBEDDED_SIZE])


if __name__ == "__main__":
    main()
