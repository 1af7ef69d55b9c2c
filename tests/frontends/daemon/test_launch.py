"""Starting the daemon, on Pythons and machines where parts of that fail."""

import os
import sys

import pytest

pytestmark = pytest.mark.processes

_CLIENT = """
import os, sys, optmem_client
from optmemd.frontends import launch

def fail(*arguments, **options):
    raise {error}

def spawn_without_setsid(*arguments, spawn=os.posix_spawn, **options):
    return fail() if "setsid" in options else spawn(*arguments, **options)

{fault}
optmem_client.main()
"""


def run_with(machine, fault, error, *argv):
    script = _CLIENT.format(fault=fault, error=error)
    client = machine.spawn([sys.executable, "-c", script, *argv])
    out, err = client.communicate()
    assert (client.returncode, err) == (0, b"")
    return out.decode()


def test_the_daemon_gets_its_own_session_where_posix_spawn_cannot_give_one(served):
    fault = "os.posix_spawn = spawn_without_setsid"
    status = run_with(served, fault, "NotImplementedError", "status")
    pid = served.daemon_pid()
    assert f"{pid}\n" in status and os.getsid(pid) == pid


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("os.posix_spawn", "NotImplementedError"),
        ("launch.bind", "ValueError"),
        ("launch.exchange_with_new_daemon", "RuntimeError"),
    ],
)
def test_whatever_stops_the_daemon_direct_mode_answers(served, step, error):
    fault = f"{step} = fail", f"{error}('out of luck')"
    assert run_with(served, *fault, "note", "kept") == "Saved as #0.\n"
    assert "kept" in run_with(served, *fault, "wake")
    status = run_with(served, *fault, "status")
    assert "direct" in status and "out of luck" in status
