"""With meaning on: memory, idling, the first prompt, a backlog, and a second `review`.

It runs the `memo` of this environment, or each one that is named, in turn. Linux only.
"""

import argparse
import itertools
import json
import os
import random
import signal
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

from tests.benchmarks.current import NOTES, with_copied_vectors
from tests.benchmarks.harness import header, resident_mb, row, sentence, timed, write_store
from tests.support.machine import BIN, Machine, wait_until

_choose = random.Random(4)


def family(machine):
    """The ids of the daemon and its children."""
    pid = int((machine.base / "run/daemon.lock").read_text().split()[0])
    lists = Path(f"/proc/{pid}").glob("task/*/children")
    return [pid, *(int(child) for each in lists for child in each.read_text().split())]


def cpu_seconds(machine):
    """With that of the children that have ended."""
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in family(machine)]
    return sum(int(each) for stat in stats for each in stat.split()[11:15]) / 100


def prompt_ms(machine):
    event = machine.root / "event.json"
    event.write_text(json.dumps({"prompt": sentence(_choose, 14), "session_id": "s"}))
    return timed(machine.command("hook", "prompt"), machine.env, event)


def prompt_has_meaning(machine):
    prompt_ms(machine)
    return machine.json("why", "--all", "-n", 1)[0]["with_meaning"]


def wait_for_meaning(machine):
    wait_until(lambda: time.sleep(0.5) or prompt_has_meaning(machine), 60)


def memory(machine):
    def report(when):
        time.sleep(4)
        pids = family(machine)
        copies = sum("onnxruntime" in Path(f"/proc/{pid}/maps").read_text() for pid in pids)
        row(f"MB {when}", resident_mb(pids[0]))
        row("Processes; those with the model", f"{len(pids)}; {copies}")

    assert machine.json("search", sentence(_choose, 4))["semantic"]
    wait_for_meaning(machine)
    machine("note", sentence(_choose)), machine("recall", "quokka")
    report("after a search, a hook, a note and a recall")
    assert machine.json("review", timeout=None)["semantic"]
    assert machine.json("search", sentence(_choose, 4))["semantic"]
    report("after a review and another search")


def idle(machine):
    """The children are ended here, as the daemon does after an hour."""

    def switches():
        lines = (path.read_text() for path in Path(f"/proc/{pid}").glob("task/*/status"))
        return [line for each in lines for line in each.splitlines() if "ctxt_sw" in line]

    machine("search", "word"), wait_for_meaning(machine), machine("note", sentence(_choose))
    time.sleep(3)
    pid, *children = family(machine)
    for child in children:
        os.kill(child, signal.SIGKILL)
    time.sleep(12)  # trio's idle threads exit after ten seconds
    samples = [time.sleep(1) or switches() for _ in range(11)]
    row("Idle with the model unloaded, MB", resident_mb(pid))
    row("Seconds of 10 with a wake-up", sum(a != b for a, b in itertools.pairwise(samples)))


def first_prompt(machine, runs=5):
    """No daemon runs, and the model's files are not in the kernel's cache."""
    with_meaning = 0
    for _ in range(runs):
        machine("daemon", "stop")
        for path in filter(Path.is_file, machine.base.glob("cache/models/*/blobs/*")):
            with path.open() as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        started = time.monotonic()
        machine("hook", "session-start", stdin=json.dumps({"session_id": "s"}))
        time.sleep(max(started + 2 - time.monotonic(), 0))
        with_meaning += prompt_has_meaning(machine)
    row(f"First prompts with meaning, 2 s after the session starts, of {runs}", with_meaning)


def backlog(machine, seconds=12):
    """Another store is embedded, so the hooks keep their meaning."""

    def hook_over_bare():
        bare = [sys.executable, "-IS", "-c", "pass"]
        turns = [(time.sleep(0.1) or prompt_ms(machine), timed(bare, {})) for _ in range(40)]
        assert prompt_has_meaning(machine)
        return [statistics.median(each) for each in zip(*turns, strict=True)]

    def embedded():
        found = machine.base.glob("cache/backlog-*/vectors-2-????????-rows-*[0-9]")
        if not (path := next(found, None)):
            return 0
        content, width = path.read_bytes(), int(path.name.rpartition("-")[2])
        return sum(any(content[at : at + 4]) for at in range(0, len(content), width))

    wait_for_meaning(machine)
    quiet = hook_over_bare()
    write_store(machine.root / "backlog", 2 * NOTES)
    machine("note", "starts the indexer", env={"MEMORY_DIR": str(machine.root / "backlog")})
    wait_until(lambda: time.sleep(0.5) or embedded(), 300)
    before, cpu, started = embedded(), cpu_seconds(machine), time.perf_counter()
    time.sleep(seconds)
    done = embedded() - before
    row("Notes embedded in a second", done / (time.perf_counter() - started))
    row("Processor ms for each", (cpu_seconds(machine) - cpu) * 1000 / done)
    busy = hook_over_bare()
    assert embedded() < 2 * NOTES
    row("`hook prompt`, ms: idle; meanwhile", f"{quiet[0]:.1f}; {busy[0]:.1f}")
    row("A bare interpreter, ms: idle; meanwhile", f"{quiet[1]:.1f}; {busy[1]:.1f}")
    row("The hook meanwhile, over idle", busy[0] / quiet[0])


def review(machine):
    def seconds():
        cpu, started = cpu_seconds(machine), time.perf_counter()
        assert machine.json("review", timeout=None)["semantic"]
        return time.perf_counter() - started, cpu_seconds(machine) - cpu

    first = seconds()
    for _ in range(10):
        machine("note", sentence(_choose))
    for what, one, two in zip(("Seconds", "Processor seconds"), first, seconds(), strict=True):
        row(f"{what} of `review`: first; after ten notes", f"{one:.2f}; {two:.2f}")
        row("The second over the first", two / one)


MEASURES = {each.__name__: each for each in (memory, idle, first_prompt, backlog, review)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=MEASURES)
    parser.add_argument("--programs", nargs="+", type=Path, default=[BIN / "memo"])
    parser.add_argument("--models", type=Path, help="a cache of models, to spare the download")
    options = parser.parse_args()
    for program in options.programs:
        with closing(Machine("daemon", program=program)) as machine:
            write_store(machine.store, NOTES)
            machine.init()("index")
            if options.models:
                (machine.base / "cache/models").symlink_to(options.models.resolve())
            with_copied_vectors(machine)
            header(f"{program}, {NOTES:,} notes", "Value")
            for name in sorted(options.measures, key=lambda name: name == "backlog"):
                machine("daemon", "stop")
                for path in machine.base.glob("cache/*/pairs-*"):
                    path.unlink()
                machine("daemon", "start")
                MEASURES[name](machine)
            machine("daemon", "stop")


if __name__ == "__main__":
    main()
