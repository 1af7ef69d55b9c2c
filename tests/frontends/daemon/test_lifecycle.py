import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

import optmem_client
import optmemd
from tests.support.machine import is_running, wait_until
from tests.support.sandbox import denying, linux_only
from tests.support.wire import Wire

pytestmark = pytest.mark.processes


def daemons_of(machine):
    marker = f"OPTMEM_SOCKET={machine.socket}"
    listing = subprocess.run(["ps", "axeww", "-o", "pid=,args="], capture_output=True, text=True)
    lines = listing.stdout.splitlines()
    return [int(line.split()[0]) for line in lines if marker in line and ".daemon" in line]


def private_install(machine, name, release):
    """A client whose package is a copy, with the given release."""
    folder = machine.root / name
    for package in (optmemd, optmem_client):
        shutil.copytree(package.__path__[0], folder / package.__name__)
    source = folder / "optmem_client" / "__init__.py"
    source.write_text(source.read_text().replace(f'"{optmem_client.RELEASE}"', f'"{release}"'))
    python = folder / "python"
    path = [str(folder), *sys.path[1:]]
    python.write_text(
        f"#!{sys.executable}\nimport runpy, sys\nsys.path[:] = {path!r}\ndel sys.argv[:2]\n"
        "runpy.run_module(sys.argv[0], run_name='__main__')\n"
    )
    python.chmod(0o700)
    client, installed = folder / "memo", f"INSTALLED = {(str(python), sys.version, path)!r}"
    client.write_text(re.sub("^INSTALLED = .*", installed, machine.client.read_text(), flags=re.M))
    return client


def run_client(machine, client, *argv):
    out, err = machine.spawn([sys.executable, "-IS", client, *argv]).communicate()
    assert err == b""
    return out.decode()


def test_twenty_cold_clients_start_one_daemon(served):
    clients = [served.spawn(served.command("note", f"note {n}")) for n in range(20)]
    assert all(client.communicate()[0].startswith(b"Saved as #") for client in clients)
    assert sorted(served.texts()) == sorted(f"note {n}" for n in range(20))
    assert daemons_of(served) == [served.daemon_pid()]


def test_a_killed_daemons_socket_is_replaced(served):
    os.kill(killed := served.daemon_pid(), signal.SIGKILL)
    wait_until(lambda: not is_running(killed))
    assert served.socket.exists()
    served("note", "after")
    assert served.daemon_pid() != killed


@pytest.mark.parametrize(
    "names", [["daemon.sock"], ["daemon.lock"], ["daemon.sock", "daemon.lock"]]
)
def test_deleting_the_socket_or_lock_leaves_one_daemon(served, names):
    first = served.daemon_pid()
    for name in names:
        (served.socket.parent / name).unlink()
    served("note", "after")
    wait_until(lambda: not is_running(first))
    assert [served.daemon_pid()] == daemons_of(served)


@linux_only
@pytest.mark.parametrize("syscall", ["socket", "connect"])
def test_a_denied_socket_means_direct_mode_and_nothing_else(served, syscall):
    pid, inode = served.daemon_pid(), served.socket.stat().st_ino
    assert served("note", "sandboxed", preexec_fn=denying(syscall)) == "Saved as #0.\n"
    status = served.json("status", preexec_fn=denying(syscall))
    assert status["mode"] == "direct" and "not permitted" in status["problems"][0]
    assert (daemons_of(served), served.socket.stat().st_ino) == ([pid], inode)
    assert "sandboxed" in served("wake")


def test_the_daemon_inherits_no_pipe(served):
    reader, writer = os.pipe()
    script = f"{served.client} wake 2>&1 | cat"
    shell = served.spawn(["/bin/sh", "-c", script], pass_fds=[writer])
    os.close(writer)
    assert shell.wait(20) == 0 and b"awake" in shell.stdout.read()
    with open(reader, "rb") as extra:
        assert extra.read() == b""
    assert daemons_of(served)


def test_a_frozen_daemon_neither_blocks_nor_doubles_a_note(served):
    os.kill(pid := served.daemon_pid(), signal.SIGSTOP)
    started = time.monotonic()
    assert served("note", "once") == "Saved as #0.\n"
    assert time.monotonic() - started < 10
    os.kill(pid, signal.SIGCONT)
    assert served("note", "after").startswith("Saved as #1.")
    served("daemon", "stop")
    assert served.texts() == ["once", "after"]


def test_a_frozen_holder_of_the_lock_is_reported_in_time(served):
    served("note", "first")
    with (served.store / ".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.kill(pid := served.daemon_pid(), signal.SIGSTOP)
        started = time.monotonic()
        message = served.fails("note", "second")
        assert time.monotonic() - started < 10
    assert "held the lock" in message and "outcome is unknown" in message
    os.kill(pid, signal.SIGCONT)
    served("note", "third")
    assert served.texts() == ["first", "third"]


def test_sigterm_finishes_what_was_accepted(served):
    served("note", "first")
    pid = served.daemon_pid()
    with Wire(served) as wire, (served.store / ".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        wire.send("note", "accepted")
        served("wake")
        os.kill(pid, signal.SIGTERM)
        wait_until(lambda: not served.socket.exists())
        fcntl.flock(lock, fcntl.LOCK_UN)
        assert wire.receive()["out"].startswith("Saved as #1.")
    wait_until(lambda: not is_running(pid))


def test_old_and_new_clients_alternate_with_one_restart(served):
    clients = [served.client, private_install(served, "new", "99.0.0")]
    pids = {served.daemon_pid()}
    for number in range(50):
        run_client(served, clients[number % 2], "note", f"note {number}")
        pids.add(served.daemon_pid())
    assert len(served.texts()) == 50 and len(pids) == 2
    assert served.json("status")["version"] == "99.0.0"


def test_a_reinstall_replaces_the_daemon(served):
    client = private_install(served, "copy", optmem_client.RELEASE)
    run_client(served, client, "note", "before")
    first = served.daemon_pid()
    (client.parent / "optmemd" / "__init__.py").write_text("# reinstalled")
    run_client(served, client, "note", "after")
    assert served.daemon_pid() != first and served.texts() == ["before", "after"]


def test_a_daemon_that_cannot_start_stops_no_command(served):
    client = private_install(served, "broken", optmem_client.RELEASE)
    (client.parent / "trio.py").write_text("raise ImportError('trio is broken')")
    assert run_client(served, client, "note", "saved") == "Saved as #0.\n"
    status = run_client(served, client, "status")
    assert "direct" in status and "trio is broken" in status


@pytest.mark.parametrize("name", ["h" * 120, "it's my home"])
def test_an_awkward_home_works_and_printed_commands_run(new_machine, name):
    memo = new_machine("daemon", name).init()
    memo.use_fixture_store()
    command = memo("wake").rpartition("Run: ")[2]
    memo.env["PATH"] = ""
    assert memo.shell(command).stdout.startswith("Your memory, part 2 of 2")
    assert memo.daemon_pid()


def test_start_stop_restart(served):
    assert served("daemon", "stop") == "No daemon was running.\n"
    assert served("daemon", "start") == served("daemon", "start")
    first = served.daemon_pid()
    served("daemon", "restart")
    second = served.daemon_pid()
    assert f"pid {second}" in served("daemon", "stop")
    assert first != second and not served.socket.exists()
    wait_until(lambda: not daemons_of(served))


def test_a_new_idle_limit_applies_without_a_restart(served):
    pid = served.daemon_pid()
    served("settings", "daemon.idle_seconds=1")
    wait_until(lambda: not is_running(pid))
    assert "idle" in (served.socket.parent / "daemon.log").read_text()
