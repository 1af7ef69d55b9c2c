"""`sync encrypt`, and the machines that follow it."""

import json
import re
import shutil
from contextlib import suppress

import pytest

from optmemd.machine.disk import Disk
from optmemd.machine.settings import load_settings
from optmemd.sync.format.folder import key_check
from optmemd.sync.format.keys import read_key
from optmemd.sync.link import open_folder
from tests.support.economy import extent
from tests.support.fakedisk import FakeDisk, PowerCut
from tests.support.inprocess import ok
from tests.support.machine import Terminal, wait_until
from tests.support.pairs import Stranger, contents, segments_of, settle
from tests.support.repositories import texts_of


@pytest.fixture
def key(tmp_path):
    return tmp_path / "key"


def note(machine, text):
    """Writes it to the global memory and to a project."""
    (machine.home / "work").mkdir(exist_ok=True)
    machine("note", f"heron {text}")
    machine("note", "--here", f"heron {text}", cwd=machine.home / "work")


def assert_has(machine, *texts):
    expected = sorted(f"heron {text}" for text in texts)
    assert sorted(machine.texts()) == sorted(texts_of(machine, "--project", "work")) == expected


def plain(folder):
    files = contents(folder).items()
    return {
        path
        for path, data in files
        if data.startswith((b"OPTMEMSG\x01P", b"OPTMEMSG\x02P")) or b"heron" in data
    }


def problems(machine):
    return "\n".join(machine.json("sync", "status")["problems"])


def test_machines_follow_and_only_our_files_go(pair, folder, key, new_machine):
    first, second = pair
    note(first, "a"), settle(first, second)
    note(second, "not taken in"), second("sync", "now")
    note(first, "b"), note(second, "unpublished")
    subfolder = segments_of(first, folder)[0].parent
    users = [folder / "list.txt", subfolder / "list.txt", folder / "projects-1/list.txt"]
    ours = [folder / "projects-1/0123456789abcdef.later", subfolder / f".{'0' * 32}.seg.0a.tmp"]
    for path in users + ours:
        path.write_text("text")
    shutil.copy(segments_of(first, folder)[0], subfolder / "conflicted copy")
    marker_copy = shutil.copy(folder / "optmem-sync.json", folder / "optmem-sync (copy).json")

    assert "plain files are deleted" in first("sync", "encrypt", "--key-file", key)
    assert not plain(folder) and not any(path.exists() for path in [*ours, marker_copy])
    assert [path.read_text() for path in users] == ["text"] * 3
    users[1].unlink(), first("sync", "now")
    assert re.fullmatch(r"\S+ \(\w+\) has yet to follow.*", problems(first))

    before = contents(folder)
    assert f"memo sync join {folder}" in problems(second)
    assert "encrypted now" in second.fails("sync", "now")
    assert "encrypted now" in second.fails("sync", "encrypt", "--key-file", "another")
    assert "--key-file" in second.fails("sync", "join", folder) and contents(folder) == before
    second("sync", "join", folder, "--key-file", key)
    fresh = new_machine().init()
    fresh("sync", "join", folder, "--key-file", key)
    settle(first, second)
    for machine in (first, second, fresh):
        assert_has(machine, "a", "b", "not taken in", "unpublished")
        assert problems(machine) == "" and machine.json("sync", "status")["encrypted"]
    assert not plain(folder)


@pytest.mark.parametrize("state", ["late", "torn", "past a gap"])
def test_notes_in_transit_are_not_lost(pair, folder, key, state):
    first, second = pair
    note(first, "a"), settle(first, second)
    before = contents(folder)
    note(second, "on its way"), second("sync", "now")
    sent = {path: data for path, data in contents(folder).items() if path not in before}
    if state == "past a gap":
        note(second, "overtook it"), second("sync", "now")
    for path, data in sent.items():
        path.write_bytes(data[:30]) if state == "torn" else path.unlink()
    first("sync", "encrypt", "--key-file", key)
    assert plain(folder) == (sent.keys() if state == "torn" else set())
    overtaking = ["overtook it"] * (state == "past a gap")
    assert_has(first, "a", *overtaking)
    for path, data in sent.items():
        path.write_bytes(data)
    assert "still has 2 plain files" in first("sync", "encrypt") and plain(folder) == sent.keys()
    assert second.json("sync", "join", folder, "--key-file", key)["round"]["problems"] == []
    settle(first)
    assert_has(first, "a", "on its way", *overtaking)
    assert not plain(folder) and problems(first) == ""


def test_declining_publishes_nothing_and_hides_nothing(pair, folder):
    first, second = pair
    note(first, "a")
    before = contents(folder)
    assert "--key-file" in first.fails("sync", "encrypt")
    assert Terminal(first, "sync", "encrypt").answer("[y/N]", "n\n").finish() == 1
    assert contents(folder) == before and not first.json("sync", "status")["encrypted"]
    settle(first, second)
    assert_has(second, "a")
    terminal = Terminal(first, "sync", "encrypt").answer("[y/N]", "y\n")
    assert terminal.finish() == 0 and not plain(folder)
    shown = re.search(r"optmem-sync-key-1:\w+", terminal.screen)[0]
    assert Terminal(second, "sync", "join", folder).answer("Paste", f"{shown}\n").finish() == 0


def test_a_damaged_note_is_repaired_first(pair, key):
    first, _ = pair
    first.fill(["one", "two", "three"]), first("sync", "now")
    first.log.write_bytes(first.log.read_bytes().replace(b"one", b"onx"))
    assert "check --repair" in first.fails("sync", "encrypt", "--key-file", key)
    first.run("check", "--repair"), first("sync", "encrypt", "--key-file", key)
    assert first.texts() == ["one", "two", "three"]


def test_a_plain_marker_never_brings_plain_text_back(pair, folder, key):
    first, second = pair
    marker, stranger = folder / "optmem-sync.json", Stranger(folder)
    plain_marker = marker.read_text()
    first("sync", "encrypt", "--key-file", key), note(first, "a")
    folder.joinpath("optmem-sync (copy).json").write_text(plain_marker)
    assert "encrypted now" in second.fails("sync", "now")
    marker.write_text(plain_marker)
    assert "memo sync encrypt" in first.fails("sync", "now")
    assert "marked as plain" in first.fails("sync", "join", folder, "--plain")
    first("sync", "off")
    assert "marked as plain" in first.fails("sync", "join", folder)
    marker.write_text(json.dumps(json.loads(plain_marker) | {"memory": "1" * 32}))
    assert "add --plain" in first.fails("sync", "join", folder)
    assert not plain(folder)

    marker.write_text(json.dumps(json.loads(plain_marker) | {"key_check": check_of(key)}))
    first("sync", "join", folder)
    marker.write_text(plain_marker), stranger.publish(["planted"], [])
    assert "not encrypted" in first("sync", "encrypt")
    assert_has(first, "a")
    assert json.loads(marker.read_text())["key_check"] == check_of(key)


def check_of(key):
    return key_check(read_key(key))


def test_a_daemon_goes_on_under_the_key_even_with_the_link_from_before(
    served, folder, key, monkeypatch
):
    served("sync", "init", folder, "--plain"), served("note", "heron a")
    served("sync", "encrypt", "--key-file", key), served("note", "heron b")
    wait_until(lambda: served.json("sync", "status")["unpublished"] == 0)
    assert not plain(folder)
    monkeypatch.setenv("HOME", str(served.home))
    link = load_settings().link(str(served.store))._replace(encrypted=False)
    assert open_folder(link, Disk()).key == read_key(key)


def test_the_first_release_pauses(new_machine, release, direct, folder, key):
    old = new_machine(program=release).init()
    direct("sync", "init", folder, "--plain"), old("sync", "join", folder)
    direct("sync", "encrypt", "--key-file", key), old("note", "heron a")
    assert "paused" in old.fails("sync", "now") and not plain(folder)


@pytest.mark.long
def test_an_interrupted_run_is_finished_by_the_next(pair, folder, tmp_path, monkeypatch, alone):
    first, second = pair
    note(second, "a"), second("sync", "now"), note(first, "b")
    monkeypatch.setenv("OPTMEM_DIRECT", "1")
    monkeypatch.setenv("HOME", str(first.home))
    key, stages, published = first.home / "key", set(), plain(folder)
    copies = {
        each: shutil.copytree(each, tmp_path / f"{each.name}-0") for each in (first.home, folder)
    }
    for step in range(1, 1000, extent(usual=7, long=1)):
        for place, copy in copies.items():
            shutil.rmtree(place), shutil.copytree(copy, place)
        disk = FakeDisk(first.home, step)
        with suppress(PowerCut):
            ok(first.store, "sync", "encrypt", "--key-file", key, disk=disk)
        disk.close()
        if not disk.fired:
            break
        assert plain(folder) <= published
        if is_marked := json.loads((folder / "optmem-sync.json").read_text())["key_check"]:
            assert is_marked == check_of(key)
        stages.add((key.exists(), bool(is_marked), plain(folder) == published))
        ok(first.store, "sync", "encrypt", "--key-file", key)
        assert not plain(folder)
        (fresh := tmp_path / f"fresh-{step}").mkdir()
        ok(fresh, "sync", "join", folder, "--key-file", key)
        assert ok(fresh, "recall", "heron [ab]", "--all").endswith("4 matches.\n")
    assert not disk.fired and len(stages) == 4
