"""Compression calls for the workdays set, with every `replaces` label applied as a correction."""

import json
import os
import re
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

from tests.benchmarks.harness import header, row
from tests.support.agent import obey
from tests.support.inprocess import ok

NOTES = Path(__file__).parents[1] / "data/workdays/notes.jsonl"


def full_line(block):
    return f"about {block} ".ljust(280, "s")


def replay(notes, store, start):
    """Each day is a session that starts with `start`. Every request is obeyed."""
    store.mkdir()
    tally, ids = Counter(), {}
    for today, its_notes in groupby(notes, lambda note: note["date"]):

        def memo(*argv, today=today):
            return ok(store, *argv, today=today)

        woken = memo(*start)
        tally["sessions with a stand-in"] += "not compressed yet" in woken
        tally["calls"] += obey(memo, woken, full_line)
        for note in its_notes:
            old = ids.get(note["replaces"])
            if old is None:
                output = memo("note", note["text"])
            else:
                standing = re.findall(r"^#(\d+)", memo("show", old), re.M)[-1]
                output = memo("amend", standing, note["text"])
            ids[note["id"]] = re.match(r"Saved as #(\d+)", output)[1]
            calls = obey(memo, output, full_line)
            tally["calls"] += calls
            if old is not None:
                tally["corrections"] += 1
                tally["corrections with several calls"] += calls > 1
    return tally


def replayed(folder, by_project, start):
    notes = [json.loads(line) for line in NOTES.read_text().splitlines()]
    memories = {}
    for note in notes:
        memories.setdefault(note["project"] if by_project else "all", []).append(note)
    tally = Counter(notes=len(notes))
    for name, its_notes in memories.items():
        tally.update(replay(its_notes, Path(folder) / str(name), start))
    return tally


def main():
    counts = ["corrections", "corrections with several calls", "sessions with a stand-in", "calls"]
    header("Memories", "A day starts with", *map(str.capitalize, counts), "Calls a note")
    for by_project in (True, False):
        for start in (["wake"], ["hook", "session-start"]):
            with (
                tempfile.TemporaryDirectory() as home,
                patch.dict(os.environ, {"HOME": home}, clear=True),
            ):
                tally = replayed(home, by_project, start)
            layout = "One a project" if by_project else "All in one"
            figures = [tally[name] for name in counts]
            row(layout, f"`{start[0]}`", *figures, f"{tally['calls'] / tally['notes']:.3f}")


if __name__ == "__main__":
    main()
