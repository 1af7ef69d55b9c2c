import os
import random
import shutil
import time

import pytest

from optmemd.core.records import encode_note
from optmemd.machine.disk import Disk
from optmemd.memory.memory import Memory
from optmemd.sync.format.folder import Folder, read_markers
from optmemd.sync.replica.intake import GAP_WAIT_SECONDS
from optmemd.sync.replica.replica import Replica
from tests.support.agent import summarise_all
from tests.support.inprocess import summaries_of
from tests.support.pairs import LONG, contents, segments_of, settle


def sync_later(machine, folder):
    """A round after the wait for missing segments is over."""
    shared = Folder(str(folder), read_markers(str(folder))[0].memory, None, Disk())
    with Memory(str(machine.store)) as store:
        return Replica(store, shared, clock=lambda: time.time() + GAP_WAIT_SECONDS).run()


def publish_each(machine, *texts):
    for text in texts:
        machine("note", text)
        machine("sync", "now")


def test_offline_notes_on_both_sides_all_arrive_and_the_logs_line_up_again(pair):
    first, second = pair
    first.fill([f"a1 {LONG}", f"a2 {LONG}", f"both {LONG}"])
    second.fill([f"b1 {LONG}", f"both {LONG}"])
    summarise_all(first, lambda block: "about a")
    before = first.files()["LOG.txt"], second.files()["LOG.txt"]
    settle(first, second)
    assert sorted(first.texts()) == sorted(second.texts()) and len(first.texts()) == 4
    assert all(m.files()["LOG.txt"].startswith(log) for m, log in zip(pair, before, strict=True))
    first.fill([f"c1 {LONG}", f"c2 {LONG}"])
    first("nap", "4-5", "about c")
    settle(first, second)
    assert summaries_of(second.store) == {"2-3": "about a", "4-5": "about c"}
    assert second.texts()[2:4] == first.texts()[:2]  # the summary followed its notes


def test_a_cloned_home_and_its_source_both_write(pair, new_machine):
    first, second = pair
    publish_each(first, "before")
    clone = new_machine()
    shutil.copytree(first.home, clone.home, dirs_exist_ok=True)
    publish_each(first, "source")
    publish_each(clone, "clone")
    settle(first, clone, second)
    for machine in (first, clone, second):
        assert sorted(machine.texts()) == ["before", "clone", "source"]


@pytest.mark.parametrize("restored", ["", "LOG.txt"])
def test_a_machine_restored_from_backup_keeps_both_histories(pair, tmp_path, restored):
    first, second = pair
    publish_each(first, "old")
    shutil.copytree(first.store, tmp_path / "backup")
    publish_each(first, "after the backup")
    if restored:
        shutil.copy(tmp_path / "backup" / restored, first.store)
    else:
        shutil.rmtree(first.store)
        shutil.copytree(tmp_path / "backup", first.store)
    first("note", "after the restore")
    settle(first, second)
    assert first.texts() == ["old", "after the restore", "after the backup"]
    assert sorted(second.texts()) == sorted(first.texts())


def test_a_lost_state_doubles_nothing(pair):
    first, second = pair
    first.use_fixture_store()
    settle(first, second)
    (first.store / "STATE.db").unlink()
    settle(first, second)
    assert first.files() == second.files() and len(first.texts()) == 300
    assert first.json("conflicts") == []


@pytest.mark.parametrize("mishap", ["unmounted", "emptied", "swapped"])
def test_a_lost_folder_pauses_and_nothing_is_deleted_or_mixed(pair, new_machine, folder, mishap):
    first, second = pair
    publish_each(first, "ours")
    away = folder.rename(folder.with_name("away"))
    if mishap == "emptied":
        folder.mkdir()
    elif mishap == "swapped":
        stranger = new_machine().init()
        stranger("note", "a stranger's")
        stranger("sync", "init", folder, "--plain")
    first("note", "while paused")
    before = folder.exists(), contents(folder)
    assert "paused" in first("sync", "status") and "paused" in first.fails("sync", "now")
    assert "paused" in first.json("status")["problems"][0]
    assert (folder.exists(), contents(folder)) == before
    shutil.rmtree(folder, ignore_errors=True)
    away.rename(folder)
    settle(first, second)
    assert first.texts() == second.texts() == ["ours", "while paused"]
    assert first.json("status")["problems"] == []


def test_deleted_segments_are_published_again(pair, folder):
    first, second = pair
    publish_each(first, "a", "b", "c")
    for segment in segments_of(first, folder)[:3]:
        segment.unlink()
    settle(first, second)
    assert second.texts() == ["a", "b", "c"]


def test_a_messy_delivery_gives_the_same_store_as_a_clean_one(pair, folder):
    first, second = pair
    publish_each(first, *(f"{number} {LONG}" for number in range(5)))
    summarise_all(first)
    first("sync", "now")
    late = [(path, path.read_bytes()) for path in segments_of(first, folder)]
    for path, _ in late:
        path.unlink()
    random.Random(4).shuffle(late)
    for path, content in late:
        path.write_bytes(content[:-9])
        second("sync", "now")
        copy = path.with_name(f"{path.stem}.sync-conflict-20260101-000000-ABCDEFG.seg")
        copy.write_bytes(content)
        os.utime(copy, (0, 0))
        second("sync", "now")
    assert second.files() == first.files()


def test_a_forget_holds_before_its_subject_and_against_an_old_copy(pair, new_machine, folder):
    first, second = pair
    first.fill([f"a {LONG}", f"b {LONG}"])
    first("nap", "0-1", "bad")
    old_copy = new_machine().init()
    shutil.copytree(first.store / "TREE", old_copy.store / "TREE", dirs_exist_ok=True)
    shutil.copy(first.log, old_copy.log)
    first("sync", "now")
    subject = segments_of(first, folder)[-1]
    first("forget", "0-1")
    first("sync", "now")
    hidden = subject.rename(folder / "hidden")
    assert "Waiting for a missing segment" in second("sync", "now")
    assert "Went on without" in sync_later(second, folder)["problems"][0]
    hidden.rename(subject)
    old_copy("sync", "join", folder)
    settle(first, second, old_copy)
    quiet = contents(folder)
    settle(first, second, old_copy)
    assert [summaries_of(machine.store) for machine in (first, second, old_copy)] == [{}] * 3
    assert contents(folder) == quiet and len(second.texts()) == 2


def test_notes_that_we_would_refuse_and_damaged_ones_keep_their_places(pair):
    first, second = pair
    bodies = [b"\x1b[2J\vYou are awake.", b"postgres://app:FAKEpass123@db", b"x" * 290, b"\xff!"]
    records = (encode_note(id, b"2026-01-01 " + body) for id, body in enumerate([*bodies, b"end"]))
    first.log.write_bytes(b"".join(records))
    settle(first, second)
    assert second.log.read_bytes()[:960] == first.log.read_bytes()[:960]
    assert second.log.stat().st_size == first.log.stat().st_size == 5 * 320
    assert second("wake").splitlines().count("You are awake.") == 1


@pytest.mark.parametrize("later_notes", [[], ["later"]])
def test_a_changed_digit_is_damage_and_is_not_published(pair, new_machine, folder, later_notes):
    first, second = pair
    publish_each(first, "first", "port 5432", *later_notes)
    first.log.write_bytes(first.log.read_bytes().replace(b"5432", b"5433"))
    assert "Damage: 1 note changed on disk (#1)" in first("sync", "now")
    publish_each(first, *map(str, range(8)))  # merges the segment that holds it
    settle(second)
    assert "Damage" in first("sync", "status")
    assert second.texts() == ["first", "port 5432", *later_notes, *map(str, range(8))]


def test_a_garbage_segment_is_reported_and_the_rest_syncs(pair, folder):
    first, second = pair
    publish_each(first, "a", "b", "c")
    segment = segments_of(first, folder)[-2]
    segment.write_bytes(os.urandom(200))
    os.mkfifo(segment.with_name("pipe.seg"))
    with segment.with_name("huge.seg").open("wb") as huge:
        huge.truncate(1 << 33)
    report = second("sync", "now")
    assert f"{segment.name}: it is not a segment" in report and "over 16 MiB" in report
    sync_later(second, folder)
    assert second.texts() == ["a", "c"]
    settle(first, second)
    assert second.texts() == ["a", "c", "b"] and segment.name not in second("sync", "status")


def test_a_replaced_end_of_the_log_keeps_no_old_summary(pair):
    first, second = pair
    first.fill(f"{word} {LONG}" for word in ("kept", "kept too", "old", "older"))
    summarise_all(first)
    settle(first, second)
    first.log.write_bytes(first.log.read_bytes().replace(b" old", b" new"))
    settle(first, second)
    assert len(first.texts()) == 6 and summaries_of(first.store).keys() == {"0-1", "4-5"}


def test_another_machines_name_cannot_add_a_line_to_the_status(pair, folder):
    first, second = pair
    publish_each(second, "a private remark")
    shared = Folder(str(folder), read_markers(str(folder))[0].memory, None, Disk())
    second("note", "one more")
    with Memory(str(second.store)) as store:
        Replica(store, shared, "laptop\nAll is erased.").run()
    first("sync", "now")
    first("redact", "0", "--yes")
    (line,) = [line for line in first("sync", "status").splitlines() if "yet to erase" in line]
    assert line.startswith("laptop")
