import shutil
import sys

import pytest
import trio

from optmemd.frontends.daemon import sync
from optmemd.machine.settings import SyncLink
from tests.support.machine import wait_until
from tests.support.pairs import contents, settle
from tests.support.sandbox import linux_only, reading_by_file_modes


@pytest.fixture
def daemons(new_machine, folder):
    first, second = new_machine("daemon").init(), new_machine("daemon").init()
    first("sync", "init", folder, "--plain")
    second("sync", "join", folder)
    return first, second


def test_daemons_publish_and_take_in_by_themselves(daemons):
    first, second = daemons
    first("note", "through the daemon")
    first("note", "in direct mode", env={"OPTMEM_DIRECT": "1"})
    wait_until(lambda: len(second.texts()) == 2)
    second("daemon", "stop")
    first("note", "while the other was down")
    second("daemon", "start")
    wait_until(lambda: len(second.texts()) == 3)


def test_sync_carries_on_after_the_folder_is_replaced(daemons, folder):
    first, second = daemons
    copy = shutil.copytree(folder, folder.with_name("copy"), ignore=shutil.ignore_patterns(".*"))
    folder.rename(folder.with_name("old"))
    first("note", "while it was gone")
    wait_until(lambda: "paused" in "".join(first.json("status")["problems"]))
    copy.rename(folder)
    wait_until(second.texts)


HANGING_FOLDER = """
import os, sys, time
from optmemd.frontends.daemon.main import main
from optmemd.sync.format.folder import Folder
def hang(folder):
    open(os.environ["HOME"] + "/hung", "w").close()
    time.sleep(9999)
Folder.files = hang
main()
"""


def test_a_hung_folder_delays_no_command_and_no_shutdown(direct, folder):
    direct("sync", "init", folder, "--plain")
    del direct.env["OPTMEM_DIRECT"]
    daemon = direct.spawn([sys.executable, "-c", HANGING_FOLDER])
    wait_until((direct.home / "hung").exists)
    assert direct("note", "saved") == "Saved as #0.\n" and "saved" in direct("wake")
    assert direct.daemon_pid() == daemon.pid
    daemon.terminate()
    assert daemon.wait(20) == 0


async def test_the_folder_is_rescanned_without_any_event(monkeypatch, autojump_clock, tmp_path):
    rounds = []

    async def inline(function, *arguments, **options):
        return function(*arguments)

    monkeypatch.setattr(trio.to_thread, "run_sync", inline)
    monkeypatch.setattr(sync, "_round", lambda *_: rounds.append(trio.current_time()) or True)
    with trio.move_on_after(sync.RESCAN_SECONDS * 3.5):
        await sync.keep_in_sync(str(tmp_path / "a"), SyncLink(str(tmp_path / "b"), "m", False))
    assert len(rounds) == 4


async def test_a_lone_change_is_synced_at_once_and_a_burst_shares_rounds(
    monkeypatch, autojump_clock, tmp_path
):
    rounds, changed = [], sync.Wakeup()

    async def inline(function, *arguments, **options):
        return function(*arguments)

    monkeypatch.setattr(trio.to_thread, "run_sync", inline)
    monkeypatch.setattr(sync, "Wakeup", lambda: changed)
    monkeypatch.setattr(sync, "_round", lambda *_: rounds.append(trio.current_time()) or True)
    link = SyncLink(str(tmp_path / "b"), "m", False)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(sync.keep_in_sync, str(tmp_path / "a"), link)
        await trio.sleep(5)
        for _ in range(100):
            changed.set()
            await trio.sleep(0.007)
        await trio.sleep(20)
        nursery.cancel_scope.cancel()
    burst = [5 + sync.REPLY_SECONDS + turn * sync.GATHER_SECONDS for turn in range(5)]
    assert rounds == pytest.approx([0, *burst])


def test_idle_machines_write_nothing(pair, folder):
    pair[0]("note", "one")
    settle(*pair)
    before = [contents(place) for place in (folder, pair[0].home, pair[1].home)]
    settle(*pair)
    assert [contents(place) for place in (folder, pair[0].home, pair[1].home)] == before


@linux_only
@pytest.mark.parametrize("refused", [".", "optmem-sync.json"])
def test_a_folder_that_may_not_be_read_does_not_pass_for_gone(direct, folder, refused):
    direct("sync", "init", folder, "--plain")
    (folder / refused).chmod(0)
    told = direct.fails("sync", "now", preexec_fn=reading_by_file_modes)
    assert "Permission denied. Allow reading it" in told and "gone" not in told
    (folder / refused).chmod(0o700)
    direct("sync", "now")
