"""`hook prompt` and `search` beside a bare interpreter, and `recall` of a common word."""

import itertools
import json
import random
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.current import with_copied_vectors
from tests.benchmarks.harness import (
    VOCABULARY,
    bench,
    build_one_index,
    header,
    medians,
    row,
    sentence,
    timed,
)
from tests.benchmarks.search import QUESTIONS
from tests.support.machine import wait_until

RECALLED_SIZE = 1_000_000
SLOW_SEARCH = ("search", *VOCABULARY[:8], "--since", "2026-01")  # a date makes it exhaustive


def prompts(machine):
    """Files with a session's events. Every other prompt has 12 words of a note."""
    choose, texts = random.Random(3), machine.texts()
    for number in itertools.count():
        quoted = " ".join(choose.choice(texts).split()[:12])
        event = {"prompt": sentence(choose, 14) if number % 2 else quoted, "session_id": "one"}
        (path := machine.root / "event.json").write_text(json.dumps(event))
        yield path


def on_each_turn(run, machine, size, has_meaning):
    events, questions = prompts(machine), itertools.cycle(QUESTIONS)

    def hook():
        return timed(machine.command("hook", "prompt"), machine.env, next(events))

    def used_meaning(calls):
        return {each["with_meaning"] for each in machine.json("why", "--all", "-n", calls)}

    def bare():
        return timed([run.python, "-IS", "-c", "pass"], machine.env)

    wait_until(lambda: hook() and used_meaning(1) == {has_meaning})
    ms = medians(
        run.options.runs,
        bare=bare,
        hook=hook,
        search=lambda: run.ours(machine, "search", next(questions)),
    )
    busy = beside_a_slow_search(machine, hook, run.options.runs // 5)
    assert used_meaning(run.options.runs) == {has_meaning}
    assert machine.json("search", "word")["semantic"] == has_meaning
    ratios = ms["hook"] / ms["bare"], ms["search"] / ms["bare"], busy["busy"] / busy["idle"]
    row(size, "With meaning" if has_meaning else "By words", *ms.values(), *ratios, busy["search"])


def beside_a_slow_search(machine, hook, turns):
    """Another client repeats its search for as long as the busy hooks take."""

    def search_until(stop):
        while not stop.is_set():
            searches.append(timed(machine.command(*SLOW_SEARCH), machine.env))

    def busy():
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            searching = pool.submit(search_until, stop)
            stop.wait(0.03)  # until the daemon has the request
            ms = hook()
            stop.set()
            searching.result()
        return ms

    searches = []
    return medians(turns, idle=hook, busy=busy) | {"search": sorted(searches)[len(searches) // 2]}


def recall_of_a_common_word(run, machine):
    word = VOCABULARY[0]
    ours, theirs = (
        machine.command("recall", word),
        [run.python, run.options.original, "recall", word],
    )
    counts = {subprocess.check_output(c, env=machine.env).split(b"\n")[-2] for c in (ours, theirs)}
    assert len(counts) == 1, counts
    ms = medians(
        5,
        original=lambda: timed(theirs, machine.env),
        daemon=lambda: timed(ours, machine.env),
        ripgrep=lambda: timed(
            [shutil.which("rg"), "-i", "--count", word, machine.log], machine.env
        ),
    )
    header(f"`recall {word}`, notes", "Original ms", "Daemon ms", "ripgrep ms", "Original / daemon")
    row(RECALLED_SIZE, *ms.values(), ms["original"] / ms["daemon"])


def main():
    with bench(__doc__, [10_000, 100_000], "[semantic]") as run:
        times = ["Bare ms", "`hook prompt` ms", "`search` ms"]
        ratios = ["Hook / bare", "Search / bare", "Hook beside a slow search / idle"]
        header("Notes", "Method", *times, *ratios, "Slow search ms")
        for size in run.options.sizes:
            (machine := run.machine(size))("index", timeout=None)
            machine("wake")  # as every session starts
            on_each_turn(run, machine, size, has_meaning=False)
            on_each_turn(run, with_copied_vectors(machine, size), size, has_meaning=True)
            machine("daemon", "stop")
        machine = run.machine(RECALLED_SIZE)
        build_one_index(machine, "regex.trigrams", "TrigramIndex")
        recall_of_a_common_word(run, machine)


if __name__ == "__main__":
    main()
