"""The calls that every session makes, through the daemon. Each part takes about a minute."""

import itertools
import json
import random
import time

from optmemd.memory.kept import SETTLED_SECONDS
from tests.benchmarks.commands import silent_hooks
from tests.benchmarks.current import NOTES, indexed, with_copied_vectors
from tests.benchmarks.daemon import notes_per_second, originals_notes_per_second
from tests.benchmarks.harness import bench, header, medians, row, sentence, timed
from tests.benchmarks.projects import hook as session_start
from tests.benchmarks.projects import note as note_here
from tests.benchmarks.projects import with_projects
from tests.benchmarks.turns import prompts
from tests.support.machine import wait_until

PROJECTS = 200
_choose = random.Random(2)


def bare(run):
    return timed([run.python, "-IS", "-c", "pass"], {})


def note(run):
    theirs = run.machine(NOTES, "direct")
    header(f"`note` at {NOTES:,} notes", "Original ms", "Our ms", "Bare ms", "Original / ours")
    for method, prepared in ("By words", lambda each: each), ("With meaning", with_copied_vectors):
        machine = prepared(indexed(run))
        machine("note", sentence(_choose))
        time.sleep(3)  # for the model to load
        ms = medians(
            run.options.runs,
            original=lambda: run.original(theirs, "note", sentence(_choose)),
            ours=lambda machine=machine: run.ours(machine, "note", sentence(_choose)),
            bare=lambda: bare(run),
        )
        assert "Similar: #77 " in machine("note", machine.texts()[77] + " again")
        machine("daemon", "stop")
        row(method, *ms.values(), ms["original"] / ms["ours"])


def writers(run):
    def ours():
        rate = notes_per_second(machine := run.machine(1000), 64)
        machine("daemon", "stop")
        return rate

    theirs = run.machine(1000, "direct")
    rates = medians(3, original=lambda: originals_notes_per_second(run, theirs), ours=ours)
    header("Notes/s: the original, 16 processes", "64 connections", "Ratio")
    row(*rates.values(), rates["ours"] / rates["original"])


def prompt(run):
    header("Notes", "`hook prompt` with meaning, ms", "Bare ms", "Hook / bare")
    for size in run.options.sizes:
        (machine := run.machine(size))("index", timeout=None)
        row(size, *_prompt_beside_bare(run, with_copied_vectors(machine, size)))
        machine("daemon", "stop")


def _prompt_beside_bare(run, machine):
    def hook():
        return timed(machine.command("hook", "prompt"), machine.env, next(events))

    def used_meaning(calls):
        return all(each["with_meaning"] for each in machine.json("why", "--all", "-n", calls))

    events = prompts(machine)
    wait_until(lambda: hook() and used_meaning(1))
    ms = medians(run.options.runs, hook=hook, bare=lambda: bare(run))
    assert used_meaning(run.options.runs)
    return *ms.values(), ms["hook"] / ms["bare"]


def start(run):
    """With every project in turn, none is still open when it is used again."""
    machine, folders = with_projects(run, PROJECTS)
    for folder in folders:
        assert f"#{folder.name}:" in machine("hook", "session-start", cwd=folder)
    time.sleep(SETTLED_SECONDS)
    numbers = itertools.count()

    def hook(folder):
        event = {"cwd": str(folder), "session_id": f"session-{next(numbers)}"}
        (folder / "event.json").write_text(json.dumps(event))
        return session_start(machine, folder)

    header(f"Of {PROJECTS} projects", "`hook session-start` ms", "Bare ms", "Hook / bare")
    for name, chosen in ("Always the same", folders[:1]), ("Each in turn", folders):
        turns = map(hook, itertools.cycle(chosen))
        ms = medians(run.options.runs, hook=turns.__next__, bare=lambda: bare(run))
        row(name, *ms.values(), ms["hook"] / ms["bare"])
    ms = medians(
        run.options.runs, note=lambda: note_here(machine, folders[0]), bare=lambda: bare(run)
    )
    header("`note --here` after those hooks, ms", "Bare ms", "Note / bare")
    row(*ms.values(), ms["note"] / ms["bare"])


PARTS = {"note": note, "writers": writers, "prompt": prompt, "start": start, "tool": silent_hooks}

if __name__ == "__main__":
    with bench(__doc__, [10_000, 100_000], "[semantic]", PARTS) as benchmark:
        for part in benchmark.options.parts:
            PARTS[part](benchmark)
