"""The service under a real `systemd --user`. Only .ci/systemd-boot runs this, in its machine."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

assert __file__ == "/opt/guest.py", "these tests change the user's own services"

HOME = Path.home()
RUN = HOME / ".optmem/run"
UNITS = HOME / ".config/systemd/user"
DROP_IN = UNITS / "optmemd.service.d/test.conf"
SUMMARIZER = """\
import ctypes, os, struct, sys
OPENAT2, AT_FDCWD = 437, -100
how = struct.pack("3Q", os.O_RDONLY, 0, 0)
assert ctypes.CDLL(None).syscall(OPENAT2, AT_FDCWD, b"/", how, ctypes.c_size_t(len(how))) >= 0
os.makedirs(sys.argv[1], exist_ok=True)
os.chmod(sys.argv[1], 0o2700)
"""


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def memo(*argv):
    return run(HOME / ".optmem/memo", *argv)


def systemctl(*argv):
    return run("systemctl", "--user", *argv)


def unit(name):
    return systemctl("show", "--value", f"--property={name}", "optmemd.service").strip()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)
    return value


def status():
    return json.loads(memo("status", "--json"))


def serving_pid():
    """The pid of the daemon that answers, which must be systemd's."""
    pid = wait_until(lambda: status()["pid"])
    assert pid == int(unit("MainPID"))
    return pid


def restarted_after(pid):
    """Waits for systemd's next daemon, without a request that would activate one."""
    wait_until(lambda: int(unit("MainPID")) not in (0, pid) and unit("SubState") == "running")


def save(text):
    assert memo("note", text).startswith("Saved as #")
    assert (HOME / ".optmem/memory/LOG.txt").read_text().count(text) == 1


def doctor_on_service():
    done = subprocess.run([HOME / ".optmem/memo", "doctor", "--json"], capture_output=True)
    (finding,) = (found for found in json.loads(done.stdout) if found["area"] == "service")
    return finding["level"], finding["fix"]


def install():
    assert memo("service", "install").endswith("The service is running.\n")


def override(setting):
    DROP_IN.parent.mkdir(exist_ok=True)
    DROP_IN.write_text(f"[Service]\n{setting}\n")
    systemctl("daemon-reload")


@pytest.fixture(scope="module", autouse=True)
def initialised():
    run(sys.executable, "-c", "import optmem_client; optmem_client.main()", "init")


@pytest.fixture
def pid():
    """That of the installed service."""
    if not (UNITS / "optmemd.service").exists():
        install()
    systemctl("start", "optmemd.service")
    systemctl("reset-failed")  # the tests together would reach the limit on starts
    yield serving_pid()
    if DROP_IN.exists():
        shutil.rmtree(DROP_IN.parent)
        systemctl("daemon-reload")


def test_install_replaces_the_daemon_that_memo_started():
    own = wait_until(lambda: status()["pid"])
    install()
    assert (pid := serving_pid()) != own
    assert systemctl("is-enabled", "optmemd.socket", "optmemd.service") == "enabled\nenabled\n"
    process = Path(f"/proc/{pid}/status").read_text()
    assert "NoNewPrivs:\t1" in process and "Seccomp:\t2" in process
    save("The service is installed")
    assert doctor_on_service() == ("ok", None)


def test_a_stop_lasts_until_a_command_activates_the_socket(pid):
    assert memo("daemon", "stop") == f"Stopped the daemon, pid {pid}.\n"
    assert memo("daemon", "stop") == "No daemon was running.\n"
    time.sleep(2)  # RestartSec is 1
    assert unit("ActiveState") == "inactive"
    save("The socket was activated")
    restarted_after(pid)
    assert serving_pid() != pid


def test_a_killed_daemon_is_restarted(pid):
    os.kill(pid, signal.SIGKILL)
    restarted_after(pid)
    save("It came back after a kill")
    assert serving_pid() != pid


def test_the_watchdog_spares_a_working_daemon_and_replaces_a_frozen_one(pid):
    assert unit("WatchdogUSec") == "2min"
    override("WatchdogSec=10")
    systemctl("restart", "optmemd.service")
    pid = serving_pid()
    time.sleep(15)
    assert serving_pid() == pid
    os.kill(pid, signal.SIGSTOP)
    save("Written beside a frozen daemon")
    restarted_after(pid)
    assert "Watchdog timeout" in run("journalctl", "--user", "--unit=optmemd.service")
    assert serving_pid() != pid
    assert (HOME / ".optmem/memory/LOG.txt").read_text().count("beside a frozen daemon") == 1


@pytest.mark.parametrize("delete", [lambda: shutil.rmtree(RUN), (RUN / "daemon.sock").unlink])
def test_doctor_finds_a_deleted_socket_and_its_advice_mends_it(pid, delete):
    delete()
    wait_until(lambda: unit("ActiveState") == "inactive")
    save(f"The socket of {pid} was deleted")
    assert wait_until(lambda: status()["pid"]) != pid
    assert doctor_on_service() == ("problem", "memo service install")
    install()
    serving_pid()
    assert doctor_on_service() == ("ok", None)


def test_a_slow_start_is_no_failure(pid):
    override("ExecStartPre=sleep 22")
    install()
    override("ExecStartPre=sleep 5")
    os.kill(pid := serving_pid(), signal.SIGSTOP)
    threading.Timer(6, os.kill, (pid, signal.SIGCONT)).start()
    assert memo("daemon", "restart") == (
        f"Stopped the daemon, pid {pid}.\nThe daemon is running, pid {serving_pid()}.\n"
    )


def test_a_summarizers_command_has_openat2_and_setgid(pid):
    script, folder = HOME / "summarizer.py", HOME / "shared"
    script.write_text(SUMMARIZER)
    memo("settings", f"summarizer.command=python3 {script} {folder}")
    for number in range(16):
        memo("note", f"Shelf {number} holds crate {number * 7}")
    wait_until(lambda: folder.exists() and folder.stat().st_mode & 0o2000)
    assert serving_pid() == pid
    memo("settings", "summarizer.command=")


def test_after_an_upgrade_systemd_runs_the_new_release(pid):
    (wheel,) = Path("/opt/later").glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", wheel)
    save("The first note after the upgrade")
    assert serving_pid() != pid and status()["version"] == "99.0.0"
    assert doctor_on_service() == ("ok", None)


def test_after_removal_memo_starts_its_own_daemon(pid):
    assert [line.split()[0] for line in memo("service", "remove").splitlines()] == ["Removed"] * 2
    assert not list(UNITS.rglob("optmemd*")) and unit("LoadState") == "not-found"
    assert not Path(f"/proc/{pid}").exists() and not (RUN / "daemon.sock").exists()
    save("The service is gone")
    assert wait_until(lambda: status()["pid"]) and unit("MainPID") == "0"
