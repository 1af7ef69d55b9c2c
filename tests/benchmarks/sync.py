"""Sync: delay, overhead, the cost of a round, joining, and file count."""

import time

from optmemd.memory.memory import Memory
from optmemd.sync.folder import Folder, read_markers
from optmemd.sync.replica import Replica
from tests.benchmarks.commands import fresh_note
from tests.benchmarks.harness import bench, header, medians, peak_mb_and_seconds, row


def syncing(run, count, mode):
    machine = run.machine(count, "direct")
    machine("sync", "init", machine.root / "folder", timeout=None)
    machine.env["OPTMEM_DIRECT"] = str(int(mode == "direct"))
    return machine


def delay_and_overhead(run):
    first, second, alone = syncing(run, 1000, "daemon"), run.machine(), run.machine(1000)
    second("sync", "join", first.root / "folder")

    def until_visible():
        time.sleep(0.7)
        size, started = second.log.stat().st_size, time.perf_counter()
        run.ours(first, "note", fresh_note())
        while second.log.stat().st_size == size:
            time.sleep(0.002)
        return (time.perf_counter() - started) * 1000

    row("A note is visible on a second daemon, ms", medians(21, delay=until_visible)["delay"])
    ms = medians(
        run.options.runs * 4,
        on=lambda: run.ours(first, "note", fresh_note()),
        off=lambda: run.ours(alone, "note", fresh_note()),
    )
    row("`note` with sync on / off", ms["on"] / ms["off"])
    first("daemon", "stop"), second("daemon", "stop")


def one_by_one(run, count):
    machine = syncing(run, 0, "direct")
    path, most = machine.root / "folder", 0
    with Memory(str(machine.store)) as store:
        folder = Folder(str(path), read_markers(str(path))[0].memory, None, store.disk)
        for _ in range(count):
            with store.writing():
                store.log.append([f"2026-01-01 {fresh_note()}".encode()])
            Replica(store, folder).run()
            most = max(most, len(folder.files()))
    row(f"Most files while {count:,} notes are published one by one", most)


def main():
    with bench(__doc__, [1000, 100_000, 1_000_000]) as run:
        header("Measure", "Value")
        delay_and_overhead(run)
        one_by_one(run, 10_000)
        header("Notes", "Round for one note, ms", "/ at 1,000", "Join, s", "/ recall", "Join, MB")
        small = syncing(run, 1000, "direct")

        def one_round(machine):
            machine("note", fresh_note())
            return run.ours(machine, "sync", "now")

        for size in run.options.sizes:
            source, joiner = syncing(run, size, "direct"), run.machine(mode="direct")
            megabytes, seconds = peak_mb_and_seconds(joiner, "sync", "join", source.root / "folder")
            assert joiner.log.stat().st_size == size * 320 and not joiner.json("status")["pending"]
            recall = medians(3, ms=lambda m=source: run.original(m, "recall", "quokka"))["ms"]
            ms = medians(11, this=lambda m=source: one_round(m), small=lambda: one_round(small))
            ratio = ms["this"] / ms["small"]
            row(size, ms["this"], ratio, seconds, seconds * 1000 / recall, megabytes)
            source.close(), joiner.close()


if __name__ == "__main__":
    main()
