"""The work that a correction takes, counted. tests/benchmarks/corrections.py times it."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

from optmemd.machine import lock
from optmemd.machine.disk import Disk
from tests.benchmarks.harness import write_store
from tests.support.inprocess import ok
from tests.support.segments import Stranger
from tests.trust.scenes import fill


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


def test_imported_amendments_are_written_together(tmp_path):
    def syncs(count):
        entries = [{"type": "optmem-export", "version": 1, "config": {}}]
        for number in range(count * 2):
            entries.append(
                {"type": "note", "id": number, "date": "2026-01-01", "text": f"{number}"}
            )
        entries += [{"type": "amend", "id": n, "by": count + n} for n in range(count)]
        entries.append({"type": "end", "notes": count * 2})
        export, store, disk = tmp_path / "export.jsonl", new_store(tmp_path, count), CountingDisk()
        export.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        ok(store, "import", export, disk=disk)
        assert ok(store, "recall", "^#", "--json").count("replaced_by") > count // 2
        return disk.syncs

    assert syncs(64) <= 2 * syncs(8)


def test_amending_one_fact_again_writes_no_more_than_the_first_time(store):
    fill(store, ["the fact"])
    written = []
    for latest in range(64):
        ok(store, "amend", latest, f"version {latest}", disk=(disk := CountingDisk()))
        written.append(disk.bytes)
    assert max(written[32:]) <= 2 * max(written[:8])


def test_small_segments_are_taken_in_together(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTMEM_DIRECT", "1")

    def syncs(count):
        folder, store, disk = tmp_path / f"f{count}", new_store(tmp_path, count), CountingDisk()
        ok(new_store(tmp_path, f"first{count}"), "sync", "init", folder)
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
