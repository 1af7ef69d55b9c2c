"""The launchd agent, against an imitation of launchd."""

import json
import os
import plistlib
import time

import pytest

from tests.support.launchd import THROTTLE_SECONDS, Launchd
from tests.support.machine import is_running, wait_until

pytestmark = pytest.mark.processes

PLIST = "Library/LaunchAgents/dev.optmemd.plist"
DOMAIN = f"gui/{os.getuid()}"


@pytest.fixture
def launchd(served):
    launchd = Launchd(served)
    assert served("service", "install").endswith("The service is running.\n")
    assert wait_until(lambda: served.json("status")["pid"]) == launchd.process.pid
    yield launchd
    launchd.close()


def doctor_on_service(machine):
    findings = json.loads(machine.run("doctor", "--json").stdout)
    return next(finding["level"] for finding in findings if finding["area"] == "service")


def unload(launchd):
    launchd.launchctl("bootout", f"{DOMAIN}/dev.optmemd")
    wait_until(lambda: not launchd.agent)


def test_a_second_install_loads_the_new_definition(served, launchd):
    launchd.agent["KeepAlive"] = True  # as an earlier release had it
    first = served.daemon_pid()
    assert served("service", "install").endswith("The service is running.\n")
    assert launchd.agent == plistlib.loads((served.home / PLIST).read_bytes())
    assert served.daemon_pid() == launchd.process.pid != first
    assert served("service", "remove") == f"Removed {served.home / PLIST}.\n"
    assert not launchd.agent and served.daemon_pid()


def test_a_stop_lasts_until_a_command_has_launchd_start_the_daemon(served, launchd):
    served("daemon", "stop")
    time.sleep(THROTTLE_SECONDS + 0.5)
    assert not launchd.process
    assert served("note", "after a stop") == "Saved as #0.\n"
    assert served.daemon_pid() == launchd.process.pid and launchd.exit_codes == [0]


def test_a_restart_that_launchd_puts_off_is_no_failure(served, launchd):
    for _ in range(2):
        assert served("daemon", "restart").endswith(f"running, pid {launchd.process.pid}.\n")
    assert launchd.exit_codes == [0, 0] and doctor_on_service(served) == "ok"


def test_a_crash_loses_no_note_and_launchd_gets_the_daemon_back(served, launchd):
    killed = served.daemon_pid()
    launchd.process.kill()
    assert served("note", "meanwhile") == "Saved as #0.\n"
    assert wait_until(lambda: served.json("status")["pid"]) == launchd.process.pid != killed
    assert served.texts() == ["meanwhile"] and launchd.exit_codes == [-9]


def test_the_agent_replaces_a_daemon_that_memo_started_before_login(served, launchd):
    unload(launchd)
    own = served.daemon_pid()
    assert doctor_on_service(served) == "problem"
    launchd.launchctl("bootstrap", DOMAIN, served.home / PLIST)
    wait_until(lambda: not is_running(own))
    assert wait_until(lambda: served.json("status")["pid"]) == launchd.process.pid
    assert launchd.exit_codes == [0] and doctor_on_service(served) == "ok"


def test_loaded_is_not_running(served, launchd):
    served("daemon", "stop")
    served.env["OPTMEM_DIRECT"] = "1"
    assert launchd.agent and doctor_on_service(served) == "problem"


def test_another_socket_gets_a_daemon_of_its_own(served, launchd):
    served.env["OPTMEM_SOCKET"] = str(served.socket.with_name("other.sock"))
    assert served.daemon_pid() != launchd.process.pid


def test_an_agent_that_is_not_loaded_is_removed_without_complaint(served, launchd):
    unload(launchd)
    assert served("service", "remove") == f"Removed {served.home / PLIST}.\n"
