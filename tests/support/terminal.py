"""A command in a real pseudo-terminal, as a person runs it."""

import fcntl
import os
import select
import signal
import termios
from contextlib import suppress

from tests.support.machine import wait_until


def _obeying_ctrl_c():
    """A test run in a shell's background ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, machine, *argv, env=None, **streams):
        self._ours, self._theirs = os.openpty()
        self.screen = ""
        self.process = machine.spawn(
            machine.command(*argv),
            env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs) | streams,
            cwd=machine.root,
            start_new_session=True,
            preexec_fn=_obeying_ctrl_c,
        )

    def answer(self, prompt, typed):
        while prompt not in self.screen:
            assert self._read(20), self.screen
        os.write(self._ours, typed.encode())
        return self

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
