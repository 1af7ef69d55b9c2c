import plistlib
import shutil
import socket
import subprocess
import sys

import pytest

from optmemd.machine.service import install, launchd_agent
from tests.support.machine import BIN, wait_until

pytestmark = pytest.mark.processes

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


@pytest.fixture
def managed(served):
    """A machine whose systemctl only records its arguments."""
    stub = served.root / "bin" / "systemctl"
    stub.parent.mkdir()
    stub.write_text(f'#!/bin/sh\necho "$@" >> {served.root}/calls\n')
    stub.chmod(0o700)
    served.env["PATH"] = f"{stub.parent}:{served.env['PATH']}"
    return served


@needs_systemd
def test_the_installed_units_verify_and_can_be_removed(managed):
    assert "The service is running." in managed("service", "install")
    units = sorted((managed.home / ".config/systemd/user").iterdir())
    verify = subprocess.run(
        ["systemd-analyze", "verify", "--user", "--recursive-errors=no", *units],
        env=managed.env | {"XDG_RUNTIME_DIR": str(managed.root)},
        capture_output=True,
    )
    assert (len(units), verify.returncode, verify.stderr) == (2, 0, b"")
    managed("service", "remove")
    assert not any(unit.exists() for unit in units)
    assert (managed.root / "calls").read_text().splitlines()[1:4] == [
        "--user stop optmemd.socket optmemd.service",
        "--user enable --now optmemd.socket optmemd.service",
        "--user disable --now optmemd.socket optmemd.service",
    ]


@needs_systemd
def test_without_a_service_manager_the_user_is_told_what_is_left(managed):
    (managed.root / "bin" / "systemctl").write_text("#!/bin/sh\necho no bus >&2; exit 1\n")
    output = managed("service", "install")
    assert "no bus" in output and "enable --now" in output


def test_a_manager_that_takes_too_long_has_not_refused(managed, monkeypatch):
    (managed.root / "bin" / "systemctl").write_text("#!/bin/sh\necho Done >&2; exec sleep 9\n")
    monkeypatch.setenv("PATH", managed.env["PATH"])
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr("optmemd.machine.service.USES_LAUNCHD", False)
    monkeypatch.setattr("optmemd.machine.service._STEP_SECONDS", 0.2)
    problem, advice = install(stop_daemon=lambda: None)[2:]
    assert "has not finished" in problem and "enable --now" in advice


@needs_systemd
def test_socket_activation_readiness_and_watchdog(served):
    served.socket.parent.mkdir()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(served.root / "notify"))
        manager.settimeout(20)
        variables = [f"HOME={served.home}", f"NOTIFY_SOCKET={served.root}/notify"]
        settings = [f"--setenv={pair}" for pair in [*variables, "WATCHDOG_USEC=300000"]]
        command = ["systemd-socket-activate", "-l", served.socket, *settings, BIN / "optmemd"]
        service = served.spawn(command)
        wait_until(served.socket.exists)
        assert served("note", "activated") == "Saved as #0.\n"
        assert served.daemon_pid() == service.pid
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    service.terminate()
    assert service.wait(20) == 0
    assert served.socket.exists()  # it belongs to the manager


def test_a_second_foreground_daemon_gives_way(served):
    served.daemon_pid()
    second = served.spawn([BIN / "optmemd"])
    assert b"Another daemon" in second.communicate()[1] and second.returncode == 1


def test_the_launchd_agent_runs_this_interpreter():
    agent = plistlib.loads(launchd_agent())
    assert agent["ProgramArguments"][0] == sys.executable and agent["MaterializeDatalessFiles"]
