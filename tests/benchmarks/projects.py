"""Many projects: redact, latency, what an idle daemon holds and a sync round opens. Linux only."""

import argparse
import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from watchdog.events import FileOpenedEvent, FileSystemEventHandler
from watchdog.observers import Observer

from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.projects.places import place_of
from optmemd.projects.register import register
from tests.benchmarks.commands import fresh_note
from tests.benchmarks.harness import Bench, header, medians, resident_mb, row, timed, write_store
from tests.support.machine import wait_until
from tests.support.model import ModelServer
from tests.support.repositories import repository

NOTES = 1000


def with_projects(run, count):
    """A machine, and the repository of each of its projects."""
    machine, folders = run.machine(NOTES), []
    write_store(template := machine.root / "template", NOTES)
    for number in range(count):
        remote = f"git@example.com:acme/repo-{number}.git"
        folders.append(repository(machine.root / f"repo-{number}", remote))
        project = register(str(machine.store), place_of(str(folders[-1])), Disk())
        shutil.copytree(template, project.store, dirs_exist_ok=True)
        (folders[-1] / "event.json").write_text(json.dumps({"cwd": str(folders[-1])}))
    os.sync()
    return machine, folders


def hook(machine, folder):
    with contextlib.chdir(folder):
        return timed(machine.command("hook", "session-start"), machine.env, stdin="event.json")


def note(machine, folder):
    with contextlib.chdir(folder):
        return timed(machine.command("note", "--here", fresh_note()), machine.env)


def global_note(machine, folder):
    return timed(machine.command("note", fresh_note()), machine.env)


def latency(run, machine, folders, label):
    """With every project in turn, none is still open when it is used again."""
    bare, nowhere = [run.python, "-IS", "-c", "pass"], [machine.home]
    (machine.home / "event.json").write_text("{}")
    cases = [
        ("`hook session-start`", "None", hook, nowhere),
        ("`hook session-start`", "One", hook, folders[:1]),
        ("`hook session-start`", "Each in turn", hook, folders),
        ("`note`", "None", global_note, nowhere),
        ("`note --here`", "One", note, folders[1:2]),
        ("`note --here`", "Each in turn", note, folders),
    ]
    for name, which, command, chosen in cases:
        turns = itertools.islice(itertools.cycle(chosen), run.options.runs + 1)
        pairs = [(command(machine, each), timed(bare, machine.env)) for each in turns][1:]
        ratio = statistics.median(ours / theirs for ours, theirs in pairs)
        row(label, name, which, *map(statistics.median, zip(*pairs, strict=True)), ratio)


def use_all(machine, folders):
    for folder in folders:
        assert f"#{folder.name}:" in machine("hook", "session-start", cwd=folder)
        note(machine, folder)
        assert "KES-5" in machine("search", "--here", "KES-5", cwd=folder)
    settle(machine)
    assert machine.json("status")["summarizer"]["calls_today"]


def settle(machine):
    wait_until(lambda: time.sleep(2) or not machine.json("status")["projects"]["pending"], 300)
    machine("sync", "now", timeout=None)


def switches(pid):
    found = {}
    for task in Path(f"/proc/{pid}").glob("task/*/status"):
        with contextlib.suppress(OSError):
            found[task] = [line for line in task.read_text().splitlines() if "ctxt_sw" in line]
    return found


def idle(run, machine):
    """MB without and with workers, watches, descriptors, and seconds in which a thread ran."""
    pid = machine.daemon_pid()
    time.sleep(12)  # trio's idle threads exit after ten seconds
    samples = [time.sleep(1) or switches(pid) for _ in range(run.options.idle_seconds + 1)]
    awake = sum(before != after for before, after in itertools.pairwise(samples))
    descriptors = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    watches = sum(text.count("inotify wd:") for text in descriptors)
    own_mb = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024
    return own_mb, resident_mb(pid), watches, len(descriptors), awake


def stores_opened(machine, action):
    """By any process, as the kernel reports it."""
    folder, opened = Path(paths.projects(str(machine.store))), set()

    class Collector(FileSystemEventHandler):
        def on_opened(self, event):
            opened.update(Path(event.src_path).relative_to(folder).parts[:-1][:1])

    observer = Observer()
    observer.schedule(Collector(), str(folder), recursive=True, event_filter=[FileOpenedEvent])
    observer.start()
    action()
    time.sleep(5)
    observer.stop(), observer.join()
    return len(opened)


def sync_rounds(machine, folders):
    actions = {
        "The daemon's round, with nothing new": lambda: paths.ring_bell(str(machine.store)),
        "`sync now`, with nothing new": lambda: machine("sync", "now", timeout=None),
        "A note in one project, and its round": lambda: note(machine, folders[0]),
    }
    return {name: stores_opened(machine, action) for name, action in actions.items()}


def redaction(machine, folder):
    """Of a fresh secret in one project."""
    saved = machine.json("note", "--here", f"The code is {os.urandom(6).hex()}.", cwd=folder)
    return timed(machine.command("redact", f"{folder.name}:{saved['id']}", "--yes"), machine.env)


def redactions(run):
    """Side by side in a store of one project and in one of many."""
    stores = {"one": with_projects(run, 1), "many": with_projects(run, run.options.projects)}
    for machine, folders in stores.values():
        for folder in folders:
            note(machine, folder)
    contenders = {
        name: partial(redaction, machine, folders[0]) for name, (machine, folders) in stores.items()
    }
    header("`redact`", "1 project, ms", f"{run.options.projects} projects, ms", "Ratio", "Target")
    for sync in ("off", "on"):
        for machine, _ in stores.values() if sync == "on" else ():
            machine("sync", "init", machine.root / "folder", "--plain", timeout=None)
            machine("sync", "now", timeout=None)
        found = medians(run.options.redactions, **contenders)
        row(f"Sync {sync}", found["one"], found["many"], found["many"] / found["one"], "≤ 3")
    for machine, _ in stores.values():
        machine("daemon", "stop")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=200)
    parser.add_argument("--runs", type=int, default=101)
    parser.add_argument("--idle-seconds", type=int, default=40)
    parser.add_argument("--redactions", type=int, default=21)
    parser.add_argument("--only-redact", action="store_true")
    with contextlib.ExitStack() as stack:
        run, model = Bench(stack, parser.parse_args(), ""), ModelServer()
        stack.callback(model.close)
        redactions(run)
        if run.options.only_redact:
            return
        machine, folders = with_projects(run, run.options.projects)
        for folder in folders:  # a store's first write also makes its STATE.db
            hook(machine, folder), note(machine, folder)
        for folder in folders[::2]:  # so that every other note completes a block, as in one store
            note(machine, folder)
        header("Jobs", "Command", "Project", "ms", "Bare ms", "/ bare")
        latency(run, machine, folders, "None")
        summarizer = f"summarizer.url={model.url}", "summarizer.model=mock", "summarizer.cues=false"
        machine("settings", *summarizer, "summarizer.daily_calls=100000")
        machine("sync", "init", machine.root / "folder", "--plain", timeout=None)
        use_all(machine, folders)
        latency(run, machine, folders, "All")
        settle(machine)
        header("Idle daemon", "MB", "With workers", "Watches", "Descriptors", "Seconds awake")
        row("All jobs", *idle(run, machine))
        opened = sync_rounds(machine, folders)
        machine("sync", "off")
        row("Then with sync off", *idle(run, machine))
        header("During", "Projects' stores opened")
        for name, count in opened.items():
            row(name, count)


if __name__ == "__main__":
    main()
