"""A scratch HOME with a clean environment, driven as a user would drive it."""

import contextlib
import fcntl
import json
import logging
import os
import posix
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import trio

import optmem_client
from optmem_client import SERVED
from optmemd.machine.install import client_source

BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).parents[2]
DATA = REPOSITORY / "tests" / "data"
PERSON = {"TERM": "xterm"}  # what makes a `Terminal` a person's
ABOUT_PROCESSES = ("daemon", "mcp")


def wait_until(condition, seconds=20):
    """For other processes, whose time no virtual clock can move. Gives the condition's value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def model_hub_variables():
    """What it takes to reach Hugging Face from this network, and no credential."""
    wanted = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "REQUESTS_CA_", "HTTPS_PROXY", "https_proxy")
    return {name: value for name, value in os.environ.items() if name.startswith(wanted)}


def memory_lines(output):
    return [line for line in output.splitlines() if line.startswith("#")]


class Machine:
    """With `in_process`, a command gets a process of its own only where that could matter."""

    def __init__(
        self, mode="direct", home_name="h", program=BIN / "memo", parent="/tmp", in_process=False
    ):
        self.root = Path(tempfile.mkdtemp(prefix="om", dir=parent)).resolve()  # short, for sockets
        self.home = self.root / home_name
        self.home.mkdir()
        self.mode = mode
        self.program = program
        self.in_process = in_process and program == BIN / "memo"
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        if mode == "direct":
            self.env["OPTMEM_DIRECT"] = "1"
        self.base = self.home / ".optmem"
        self.store = self.base / "memory"
        self.log = self.store / "LOG.txt"
        self.client = self.base / "memo"
        self.socket = self.base / "run" / "daemon.sock"
        self._children = []
        self._daemons = set()

    def init(self):
        self("init")
        return self

    def command(self, *argv):
        program = self.client if self.client.exists() else self.program
        return [program, *(word if isinstance(word, bytes) else str(word) for word in argv)]

    def run(self, *argv, stdin=b"", env=None, cwd=None, **options):
        """`options` are those of `subprocess.run`. With any, the command gets a real process."""
        command, env, cwd = self.command(*argv), self.env | (env or {}), cwd or self.root
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        if options or self._needs_a_process(command[1:], env):
            options = {"capture_output": True, "timeout": 120, **options}
            done = subprocess.run(command, input=stdin, env=env, cwd=cwd, **options)
        else:
            done = run_client(command, stdin, env, cwd)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def _needs_a_process(self, words, env):
        name = " ".join(map(os.fsdecode, words[: 2 if words[:1] == ["hook"] else 1]))
        goes_to_the_daemon = name in SERVED and env.get("OPTMEM_DIRECT", "") in ("", "0")
        return (
            not self.in_process
            or goes_to_the_daemon
            or name in ABOUT_PROCESSES
            or not self._has_this_client()
            or threading.current_thread() is not threading.main_thread()
            or trio.lowlevel.in_trio_run()  # some commands call trio.run
        )

    def _has_this_client(self):
        if self.client.exists():
            return self.client.read_bytes() == client_source()
        return self.program == BIN / "memo"

    def __call__(self, *argv, **options):
        """The output of a command that must succeed."""
        done = self.run(*argv, **options)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout

    def fails(self, *argv, **options):
        """The message of a command that must fail."""
        done = self.run(*argv, **options)
        assert done.returncode == 1, done.stdout + done.stderr
        assert done.stderr and "Traceback" not in done.stderr and "Internal" not in done.stderr
        return done.stderr

    def json(self, *argv, **options):
        return json.loads(self(*argv, "--json", **options))

    def backup(self):
        """The export of every memory."""
        done = self.run("export", "--json", "--all")
        assert done.returncode == 0, done.stderr
        assert not done.stderr or done.stderr.startswith("This export holds private projects: ")
        return done.stdout

    def shell(self, script):
        return subprocess.run(
            ["/bin/sh", "-c", script], env=self.env, capture_output=True, text=True, timeout=60
        )

    def spawn(self, command, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        child = subprocess.Popen(command, env=self.env | (env or {}), **(pipes | options))
        self._children.append(child)
        return child

    def fill(self, texts, date="2026-01-01"):
        self("import", "-", stdin="".join(f"{date} {text}\n" for text in texts))

    def texts(self):
        return [line.split(" ", 2)[2].rstrip() for line in self.log.read_text().splitlines()]

    def files(self):
        """The bytes of the original's files."""
        paths = [self.log, *sorted(self.store.glob("TREE/*"))]
        return {path.name: path.read_bytes() for path in paths if path.stat().st_size}

    def use_fixture_store(self):
        shutil.copytree(DATA / "original-store", self.store, dirs_exist_ok=True)

    def daemon_pid(self):
        pid = self.json("status")["pid"]
        assert pid
        self._daemons.add(pid)
        return pid

    def close(self):
        for child in self._children:
            child.kill()
            child.wait()
            for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
                with contextlib.suppress(OSError):
                    pipe.close()
        for lock in self.base.glob("run/*.lock"):
            self._daemons.update(map(int, lock.read_text().split()))
        for pid in self._daemons:
            command = subprocess.run(["ps", "-o", "args=", "-p", str(pid)], capture_output=True)
            if b"optmemd" in command.stdout:  # the id may be another process's by now
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        shutil.rmtree(self.root, ignore_errors=True)
        if self.root.exists():
            subprocess.run(["chmod", "-R", "u+rwX", self.root], capture_output=True)
            shutil.rmtree(self.root, ignore_errors=True)


_INTERRUPTED = 130


def run_client(command, stdin, env, cwd):
    """Like `subprocess.run`. It changes the whole process meanwhile, so one call at a time."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(cwd))
        stack.enter_context(_environment(env))
        stack.enter_context(_test_timeout_kept())
        stack.enter_context(_stream("stdin", 0, "r", stdin))
        stdout = stack.enter_context(_stream("stdout", 1, "w"))
        stderr = stack.enter_context(_stream("stderr", 2, "w"))
        stack.enter_context(patch.object(sys, "argv", list(map(os.fsdecode, command))))
        stack.enter_context(patch.object(posix, "_exit", sys.exit))
        # The session is the same as that of the test's real processes.
        stack.enter_context(patch.object(posix, "getppid", os.getpid))
        # Without pytest's handlers, what is logged reaches stderr.
        stack.enter_context(patch.object(logging.root, "handlers", []))
        try:
            optmem_client.main()
        except SystemExit as leaving:
            code = leaving.code
        if code == _INTERRUPTED:
            raise KeyboardInterrupt
        return subprocess.CompletedProcess(command, code, _content(stdout), _content(stderr))


@contextlib.contextmanager
def _environment(env):
    """`os.environ` keeps its values in `posix.environ`, which the client reads."""
    variables = {name: os.fspath(value) for name, value in env.items()}
    try:
        with patch.dict(os.environ, variables, clear=True):
            time.tzset()
            yield
    finally:
        time.tzset()


@contextlib.contextmanager
def _test_timeout_kept():
    """`recall` cancels the process's one alarm, which pytest-timeout has set."""
    seconds, _ = signal.getitimer(signal.ITIMER_REAL)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, seconds)


@contextlib.contextmanager
def _stream(name, fd, mode, content=b""):
    """Puts a file in the place of a standard stream: both its descriptor and its `sys` object."""
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(content)
        file.seek(0)
        before = os.dup(fd)
        os.dup2(file.fileno(), fd)
        try:
            with open(fd, mode, encoding="utf-8", closefd=False) as text:
                text.reconfigure(line_buffering=True)
                with patch.object(sys, name, text):
                    yield file
        finally:
            os.dup2(before, fd)
            os.close(before)


def _content(file):
    file.seek(0)
    return file.read()


def _obeying_ctrl_c():
    """A test run in a shell's background ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, machine, *argv, env=None, cwd=None, program=None, **streams):
        self._ours, self._theirs = os.openpty()
        self.screen, self._answered = "", 0
        self.process = machine.spawn(
            [program, *argv] if program else machine.command(*argv),
            env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs) | streams,
            cwd=cwd or machine.root,
            start_new_session=True,
            preexec_fn=_obeying_ctrl_c,
        )

    def answer(self, prompt, typed):
        while prompt not in self.screen:
            assert self._read(20), self.screen
        os.write(self._ours, typed.encode())
        return self

    def press(self, prompt, keys):
        """Like `answer`, for a prompt that has been shown before."""
        while prompt not in self.screen[self._answered :]:
            assert self._read(20), self.screen
        self._answered = len(self.screen)
        return self.answer(prompt, keys)

    def finish(self):
        """Gives the exit code."""
        wait_until(lambda: not self._read(0) and self.process.poll() is not None)
        self._read(0)
        with suppress(termios.error):  # macOS revokes a terminal whose session has ended
            assert termios.tcgetattr(self._theirs)[3] & termios.ECHO
        os.close(self._ours), os.close(self._theirs)
        assert "Traceback" not in self.screen and "Internal" not in self.screen
        return self.process.returncode

    def _read(self, seconds):
        is_ready = select.select([self._ours], [], [], seconds)[0]
        data = os.read(self._ours, 1 << 16) if is_ready else b""
        self.screen += data.decode()
        return data
