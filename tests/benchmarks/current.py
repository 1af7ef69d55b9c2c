"""What the check for similar notes costs `note`, and how the time of `review` grows."""

import random
from zlib import crc32

from tests.benchmarks.commands import notes_per_second, originals_notes_per_second
from tests.benchmarks.harness import bench, header, medians, peak_mb_and_seconds, row, sentence
from tests.support.machine import model_hub_variables, wait_until

NOTES = 10_000
_choose = random.Random(2)


def with_copied_vectors(machine):
    """Embeds the newest notes, and marks the rest as done so that the indexer rests."""
    machine.env |= model_hub_variables()
    machine("settings", "search.semantic=true")
    wait_until(lambda: list(machine.base.glob("cache/*/meaning-1.json")), 300)
    machine("daemon", "stop")
    (path,) = (each for each in machine.base.glob("cache/*/vectors-*") if not each.suffix)
    width, log = int(path.name.rpartition("-")[2]), machine.log.read_bytes()
    newest = path.read_bytes()[-100 * width :]
    with path.open("wb") as vectors:
        for number in range(len(log) // 320):
            checksum = crc32(log[number * 320 : (number + 1) * 320]).to_bytes(4, "little")
            vectors.write(checksum + newest[number % 100 * width :][4:width])
    assert machine.json("search", "loads the model")["semantic"]


def note_beside_the_original(run, method, machine):
    halves = []

    def note(direct):
        """Half of the words are those of the note before, so that there is something to find."""
        halves.append(sentence(_choose, 9))
        return run.ours(machine, "note", " ".join(halves[-2:]), direct=direct)

    theirs = run.machine(NOTES, "direct")
    ms = medians(
        run.options.runs,
        original=lambda: run.original(theirs, "note", sentence(_choose)),
        daemon=lambda: note(False),
        direct=lambda: note(True),
    )
    assert "Similar: #77 " in machine("note", machine.texts()[77] + " again")
    row(method, *ms.values(), ms["original"] / ms["daemon"], ms["direct"] / ms["original"])


def main():
    with bench(__doc__, [10_000, 100_000], "[semantic]") as run:
        times = ["Original ms", "Daemon ms", "Direct ms"]
        header(f"`note` at {NOTES:,} notes", *times, "Original / daemon", "Direct / original")
        for method in ("By words", "With meaning"):
            (machine := run.machine(NOTES))("index")
            if method == "With meaning":
                with_copied_vectors(machine)
            note_beside_the_original(run, method, machine)
            machine("daemon", "stop")

        def indexed():
            (machine := run.machine(NOTES))("index")
            return machine

        rates = medians(
            3,
            original=lambda: originals_notes_per_second(run, run.machine(NOTES, "direct")),
            many=lambda: notes_per_second(indexed(), 64),
        )
        header("Notes/s: the original, 16 processes", "64 connections", "Ratio")
        row(*rates.values(), rates["many"] / rates["original"])

        header("Notes", "`review` seconds", "ms a note", "Peak MB")
        for size in run.options.sizes:
            megabytes, seconds = peak_mb_and_seconds(run.machine(size, "direct"), "review")
            row(size, seconds, seconds * 1000 / size, megabytes)


if __name__ == "__main__":
    main()
