"""Sync beside the release: the delay of a note, joining, and the cost of a simulated seed."""

import argparse
import itertools
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from optmemd.core.keys import block_key, digest_of, packed_key
from optmemd.core.versions import Version
from optmemd.machine.disk import Disk
from optmemd.sync.format.folder import Folder, Marker, write_marker
from optmemd.sync.format.segments import MAX_ITEMS, Content, Header, Position
from tests.benchmarks.commands import fresh_note
from tests.benchmarks.corrections import machine_with, milliseconds, notes_meanwhile
from tests.benchmarks.harness import header, medians, peak_mb_and_seconds, row, sentence, timed
from tests.support.installation import install_release
from tests.support.machine import REPOSITORY

QUIET_SECONDS = 0.8  # until the rounds that a note sets off are over


@contextmanager
def two_daemons(program):
    with machine_with(program, 1000, "daemon") as one, machine_with(program, 0, "daemon") as other:
        plain = ["--plain"] * ("--plain" in one("sync", "init", "--help"))  # the release's default
        one("sync", "init", one.root / "folder", *plain)
        other("sync", "join", one.root / "folder")
        yield one, other


def until_visible(one, other):
    size, started = other.log.stat().st_size, time.perf_counter()
    milliseconds(one, "note", fresh_note())
    while other.log.stat().st_size == size:
        time.sleep(0.002)
    return (time.perf_counter() - started) * 1000


def after_a_pause(measure, *arguments):
    time.sleep(QUIET_SECONDS / 2)  # the contenders take turns, so each rests twice
    return measure(*arguments)


def delay(programs, _):
    with ExitStack() as stack:
        new, old = (stack.enter_context(two_daemons(program)) for program in programs)
        header("Measure", "Today", "0.1.0")
        ms = medians(
            15,
            new=lambda: after_a_pause(until_visible, *new),
            bare=lambda: timed([sys.executable, "-IS", "-c", "pass"], {}),
            old=lambda: after_a_pause(until_visible, *old),
        )
        row("A note is visible on a second daemon, ms", ms["new"], ms["old"])
        bare = f"/ a bare interpreter of {ms['bare']:.1f} ms (target 8)"
        row(bare, ms["new"] / ms["bare"], ms["old"] / ms["bare"])
        bursts = []
        for program, (machine, _) in zip(programs, (new, old), strict=True):
            with machine_with(program, 1000, "daemon") as alone:
                bursts.append(burst(machine, alone))
        row("`note` with sync on / off", *(ratio for ratio, _ in bursts))
        row("Most files of one machine during these notes", *(files for _, files in bursts))


def burst(syncing, alone):
    counts = []

    def note_and_count():
        counts.extend(len(os.listdir(each)) for each in syncing.root.glob("folder/*/"))
        return milliseconds(syncing, "note", fresh_note())

    ms = medians(101, on=note_and_count, off=lambda: milliseconds(alone, "note", fresh_note()))
    return ms["on"] / ms["off"], max(counts)


def published(count):
    """What `sync init` publishes of a fully summarised store, and far quicker to make."""
    choose = random.Random(count)
    sentences = [sentence(choose) for _ in range(5000)]
    texts = (f"{choose.choice(sentences)} {serial}" for serial in itertools.count())
    keys = []
    for text in itertools.islice(texts, count):
        body = f"2026-01-01 {text}".encode()
        keys.append(packed_key(digest_of(body), 0))
        yield body, 0
    while keys := list(map(block_key, keys[::2], keys[1::2])):
        for key, text in zip(keys, texts, strict=False):
            yield Version(key, text, b"", b"", "source")


def write_folder(path, count):
    path.mkdir()
    folder, machine = Folder(str(path), "0" * 32, None, Disk()), "1" * 16
    write_marker(folder.path, Marker(folder.memory, None), folder.disk)
    items, start = published(count), Position()
    while some := list(itertools.islice(items, MAX_ITEMS)):
        notes = [item for item in some if not isinstance(item, Version)]
        versions = some[len(notes) :]
        end = Position(start.notes + len(notes), 0, start.versions + len(versions))
        its_header = Header(machine, "source", int(time.time()), start, end, b"")
        folder.write(machine, *folder.codec.seal(its_header, Content(notes, [], versions)))
        start = end


@contextmanager
def joiner(program, source, count):
    """Gives a new machine, and a copy of the folder that no other has joined."""
    with machine_with(program) as machine:
        yield machine, shutil.copytree(source, machine.root / "folder", copy_function=os.link)
        assert machine.log.stat().st_size >= count * 320


def join(programs, sizes):
    (today, release), (small, large) = programs, sizes

    def measured(program, count):
        with joiner(program, sources[count], count) as (machine, folder):
            before = cpu_of_children()
            megabytes, seconds = peak_mb_and_seconds(machine, "sync", "join", folder)
            cpu_seconds = cpu_of_children() - before
            assert not machine.json("status")["pending"]
            return seconds, cpu_seconds, megabytes

    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        sources = {count: Path(scratch, str(count)) for count in sizes}
        for count, path in sources.items():
            write_folder(path, count)
        # The short run comes before, between and after the long ones, to meet the same noise.
        turns = [(today, small), (release, small), (today, small), (today, large), (today, small)]
        results = [measured(*turn) for turn in turns]
        ours = [statistics.median(each) for each in zip(*results[::2], strict=True)]
        theirs, long = results[1::2]
        header("Join", "Seconds", "CPU seconds", "MB")
        row(f"{small:,} notes", *ours)
        row(f"{small:,} notes, 0.1.0", *theirs)
        row(f"{large:,} notes", *long)
        row("0.1.0 / today (target 3)", theirs[0] / ours[0], theirs[1] / ours[1], "")
        growth = (long[at] / large / (ours[at] / small) for at in (0, 1))
        row(f"A note at {large:,} / at {small:,} (target 1.2)", *growth, "")
        header("Meanwhile", "Seconds", "Notes", "Failed", "Slowest note, s")
        with (
            joiner(today, sources[small], small) as (machine, folder),
            notes_meanwhile(machine, f"Join {small:,} notes"),
        ):
            machine("sync", "join", folder, timeout=None)


def simulation(*_, seeds=40):
    before = cpu_of_children()
    command = [sys.executable, "-m", "tests.sync.simulations.notes", "0", str(seeds)]
    subprocess.run(command, env={}, cwd=REPOSITORY, check=True, stdout=subprocess.DEVNULL)
    header("Simulation", "CPU ms")
    row("A seed", (cpu_of_children() - before) / seeds * 1000)


def cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main():
    parts = {"delay": delay, "join": join, "simulation": simulation}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as today, tempfile.TemporaryDirectory() as release:
        programs = install_release(Path(today), "HEAD"), install_release(Path(release))
        for name in options.only:
            parts[name](programs, options.sizes)


if __name__ == "__main__":
    main()
