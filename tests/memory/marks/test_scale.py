"""The work that a correction takes, counted. tests/benchmarks/corrections.py times it."""

import cProfile
import json
import pstats
from concurrent.futures import ThreadPoolExecutor, wait

from optmemd.machine import lock
from optmemd.machine.disk import Disk
from optmemd.store.log import Log
from tests.benchmarks.harness import write_store
from tests.support.inprocess import ok
from tests.support.pairs import Stranger


class CountingDisk(Disk):
    def __init__(self):
        self.syncs = self.bytes = 0

    def write(self, fd, data, offset):
        self.bytes += len(data)
        super().write(fd, data, offset)

    def sync(self, fd):
        self.syncs += 1
        super().sync(fd)

    def commit(self, database):
        self.syncs += 1
        super().commit(database)


def new_store(parent, name):
    (parent / str(name)).mkdir()
    return parent / str(name)


def test_an_early_amendment_costs_the_depth_of_the_tree_and_not_its_size(tmp_path):
    def bytes_written(count):
        store, disk = new_store(tmp_path, count), CountingDisk()
        write_store(store, count)
        ok(store, "amend", 5, "corrected", disk=disk)
        return disk.bytes, (store / "STATE.db").stat().st_size

    (small, small_state), (large, large_state) = bytes_written(256), bytes_written(8192)
    assert large < 2 * small and large_state == small_state


def calls_in(store, *argv):
    with cProfile.Profile() as profile:
        ok(store, *argv)
    return pstats.Stats(profile).total_calls


def export_with(folder, amendments):
    count = max(map(max, amendments)) + 1
    entries = [{"type": "optmem-export", "version": 1, "config": {}}]
    entries += [
        {"type": "note", "id": n, "date": "2026-01-01", "text": str(n)} for n in range(count)
    ]
    entries += [{"type": "amend", "id": old, "by": new} for old, new in amendments]
    entries.append({"type": "end", "notes": count})
    (folder / "export.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    return folder / "export.jsonl"


def test_the_work_of_an_import_is_linear_in_its_amendments(tmp_path):
    def calls(count):
        store = new_store(tmp_path, count)
        export = export_with(tmp_path, [(n, count + n) for n in range(count)])
        total = calls_in(store, "import", export)
        assert f"[replaced by #{count}]" in ok(store, "show", 0)
        return total

    calls(2)  # loads the modules
    assert calls(200) < 5 * calls(50)


def test_a_fact_that_was_amended_many_times_is_walked_once(tmp_path):
    def calls(count):
        store = new_store(tmp_path, count)
        ok(store, "import", export_with(tmp_path, [(n, n + 1) for n in range(count)]))
        return calls_in(store, "amend", count, "again") + calls_in(store, "nap", "--batch")

    calls(2)  # loads the modules
    assert calls(400) < 5 * calls(100)


def test_an_amendment_reads_and_writes_no_more_after_many_of_the_same_fact(store, monkeypatch):
    write_store(store, 1000)
    disk, reads, latest = CountingDisk(), [], 5
    read = Log.note
    monkeypatch.setattr(Log, "note", lambda log, n: reads.append(n) or read(log, n))
    totals = []
    for number in range(1, 257):
        output = ok(
            store, "amend", latest, f"version {number} ".ljust(200, "x"), "--json", disk=disk
        )
        latest = json.loads(output)["id"]
        if number in (64, 256):
            totals.append((len(reads), disk.bytes, disk.syncs))
    for quarter, whole in zip(*totals, strict=True):
        assert 0 < whole < 4.5 * quarter


def test_small_segments_are_taken_in_together(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTMEM_DIRECT", "1")

    def syncs(count):
        folder, store, disk = tmp_path / f"f{count}", new_store(tmp_path, count), CountingDisk()
        ok(new_store(tmp_path, f"first{count}"), "sync", "init", folder, "--plain")
        stranger = Stranger(folder)
        for number in range(count):
            stranger.publish([f"fact {number}"])
        ok(store, "sync", "join", folder, disk=disk)
        assert len((store / "LOG.txt").read_text().splitlines()) == count
        return disk.syncs

    assert syncs(200) <= 2 * syncs(10)


def test_a_writer_outwaits_its_limit_for_a_holder_that_is_at_work(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "_HEARTBEAT_SECONDS", 0.01)
    path = str(tmp_path / "lock")

    def write():
        with lock.locked(path, 0.5, longest=60):
            return "written"

    with ThreadPoolExecutor() as pool:
        with lock.locked(path, 0), lock.at_work(path):
            writing = pool.submit(write)
            assert wait([writing], timeout=1.2).not_done
        assert writing.result() == "written"
