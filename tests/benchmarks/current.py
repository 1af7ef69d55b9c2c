"""What the check for similar notes costs `note`, and how the time of `review` grows."""

import random
from zlib import crc32

from optmemd.retrieval.embedding.profiles import ENGLISH
from tests.benchmarks.daemon import notes_per_second, originals_notes_per_second
from tests.benchmarks.harness import (
    bench,
    header,
    medians,
    peak_mb_and_seconds,
    row,
    sentence,
    write_store,
)
from tests.support.machine import model_hub_variables

NOTES = 10_000
_choose = random.Random(2)


def indexed(run, mode="daemon"):
    (machine := run.machine(NOTES, mode))("index")
    return machine


def write_copies(path, rows, log, notes):
    """A row counts only if it starts with the checksum of its note's record."""
    with path.open("wb") as vectors, log.open("rb") as records:
        for number in range(notes):
            checksum = crc32(records.read(320)).to_bytes(4, "little")
            vectors.write(checksum + rows[number % len(rows)][4:])


def _is_of_notes(path):
    return not path.suffix and "cues" not in path.name


def with_copied_vectors(machine, notes=NOTES):
    """Embeds a small store, and gives the large one copies of its vectors."""
    machine.env |= model_hub_variables()
    (cache,) = machine.base.glob("cache/memory-*")
    write_store(machine.root / "small", 100)
    # Left to choose, it would take the made-up words for another language.
    machine("settings", "search.semantic=true", f"search.model={ENGLISH.name}")
    machine("index", env={"MEMORY_DIR": str(machine.root / "small")}, timeout=None)
    (path,) = (each for each in machine.base.glob("cache/small-*/vectors-*") if _is_of_notes(each))
    width, real = int(path.name.rpartition("-")[2]), path.read_bytes()
    rows = [real[number * width :][:width] for number in range(100)]
    write_copies(cache / path.name, rows, machine.log, notes)
    machine("index", timeout=None)
    assert machine.json("search", "loads the model")["semantic"]
    return machine


def note_beside_the_original(run):
    theirs, by_words, direct = run.machine(NOTES, "direct"), indexed(run), indexed(run, "direct")
    with_meaning = with_copied_vectors(indexed(run))
    ms = medians(
        run.options.runs,
        original=lambda: run.original(theirs, "note", sentence(_choose)),
        by_words=lambda: run.ours(by_words, "note", sentence(_choose)),
        with_meaning=lambda: run.ours(with_meaning, "note", sentence(_choose)),
        direct=lambda: run.ours(direct, "note", sentence(_choose), direct=True),
    )
    for machine in (by_words, with_meaning, direct):
        assert "Similar: #77 " in machine("note", machine.texts()[77] + " again")
        machine("daemon", "stop")
    header(f"`note` at {NOTES:,} notes", "ms", "Original / this")
    for name, each in ms.items():
        row(name.replace("_", " ").capitalize(), each, ms["original"] / each)


def main():
    with bench(__doc__, [10_000, 100_000], "[semantic]") as run:
        note_beside_the_original(run)
        rates = medians(
            3,
            original=lambda: originals_notes_per_second(run, run.machine(NOTES, "direct")),
            many=lambda: notes_per_second(indexed(run), 64),
        )
        header("Notes/s: the original, 16 processes", "64 connections", "Ratio")
        row(*rates.values(), rates["many"] / rates["original"])

        header("Notes", "`review` seconds", "ms a note", "Peak MB")
        for size in run.options.sizes:
            megabytes, seconds = peak_mb_and_seconds(run.machine(size, "direct"), "review")
            row(size, seconds, seconds * 1000 / size, megabytes)


if __name__ == "__main__":
    main()
