"""Runs the client's `main` in the test's own process, which stands in for a new one."""

import contextlib
import logging
import os
import posix
import signal
import subprocess
import sys
import tempfile
import time
from unittest.mock import patch

import optmem_client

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
