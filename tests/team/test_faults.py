"""SIGKILL at each step, and the simulation."""

import os
import shutil
import signal
import subprocess
from collections import Counter
from itertools import count
from unittest import mock

import pytest

from optmemd.machine.disk import Disk
from tests.support.economy import extent
from tests.support.leaks import SECRET, traces
from tests.support.scenes import put_back
from tests.support.teams import all_objects
from tests.team.conftest import NO_VPN, RATES, VPN
from tests.team.simulation import World, simulate

CODE = f"The vault's code is {SECRET}."
STEPS = [(Disk, name) for name in ("write", "rename", "remove", "commit", "truncate", "vacuum")]
STEPS.append((subprocess.Popen, "_execute_child"))


def is_killed(step, member, *argv):
    """Runs a command in a child that gets SIGKILL before that many writes and runs of git."""
    if not (child := os.fork()):
        steps = count()

        def mortal(function):
            def wrapper(*arguments, **options):
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*arguments, **options)

            return wrapper

        try:
            for owner, name in STEPS:
                mock.patch.object(owner, name, mortal(getattr(owner, name))).start()
            os._exit(member.machine.run(*argv, cwd=member.clone).returncode)
        finally:
            os._exit(2)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def first_share(ada, remote):
    ada.note("unshared")
    return ["share", ada.note(VPN), ada.note(RATES), "--yes"], [RATES, VPN]


def correction(ada, remote):
    ada.share(RATES), remote.edit({"notes/a.txt": VPN}), ada.note("unshared")
    ada("amend", ada.fetch().id_of(VPN), NO_VPN), remote.edit({"notes/b.txt": "news"})
    return ["share", "--yes"], [RATES, NO_VPN, "news"]


def joining(ada, remote):
    remote.edit({"notes/a.txt": VPN, "notes/b.txt": RATES}), ada.note("unshared"), ada.fetch()
    return ["team", "join"], [RATES, VPN]


def fetched_changes(ada, remote):
    ada.share(VPN), remote.edit({"notes/a.txt": "old", "notes/b.txt": "gone"})
    ada.note("unshared"), ada.fetch().knows()
    remote.edit({remote.path_of(VPN): NO_VPN, "notes/a.txt": RATES, "notes/b.txt": None})
    ada.fetch()
    return ["wake", "--here"], [RATES, NO_VPN]


def redaction(ada, remote):
    ada.share(CODE, RATES), ada.note("unshared")
    return ["redact", "api:0", "--yes"], [RATES]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("scene", [first_share, correction, joining, fetched_changes, redaction])
def test_a_command_that_is_killed_at_any_step_can_be_run_again(ada, remote, tmp_path, scene):
    ada.machine.in_process = True
    argv, shared = scene(ada, remote)
    copies = {each: tmp_path / f"copy-{n}" for n, each in enumerate([ada.home, remote.path])}
    for folder, copy in copies.items():
        shutil.copytree(folder, copy)
    for step in count(extent(3, 0), extent(7, 1)):
        for folder, copy in copies.items():
            put_back(copy, folder)
        if not is_killed(step, ada, *argv):
            break
        ada(*argv)
        if scene is redaction:
            ada("share", "--yes")
            assert traces(ada.home / ".optmem") == [], step
        assert remote.texts() == shared and ada.knows() == [*shared, "unshared"], step
        assert ada.json("team")["waiting"] == ada.json("check")["damage"] == [], step
        assert "unshared" not in all_objects(remote.path) + all_objects(ada.clone / ".git")
    assert step > 10


@pytest.mark.long
def test_members_converge_and_nothing_unshared_is_in_git():
    happened = sum(map(simulate, range(extent(5, 40))), Counter())
    usual = [name for name, weight in World.ACTIONS.items() if weight >= extent(4, 1)]
    assert all(happened[name] for name in [*usual, "unshared"]), happened
