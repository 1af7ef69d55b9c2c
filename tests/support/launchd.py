"""An imitation of launchd for one agent, after launchd.plist(5) and reports on launchctl.

It has never been compared with the real one. Its waits are shorter.
"""

import json
import os
import plistlib
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path

THROTTLE_SECONDS = 4
BOOTOUT_SECONDS = 1

_LAUNCHCTL = """\
#!{python} -IS
import json, socket, sys
launchd = socket.socket(socket.AF_UNIX)
launchd.connect({address!r})
launchd.sendall(json.dumps(sys.argv[1:]).encode() + b"\\n")
code, text = json.load(launchd.makefile())
print(text, file=sys.stderr if code else sys.stdout)
sys.exit(code)
"""
_MEMO = """\
#!{python}
import optmem_client
from optmemd.machine import service
service.USES_LAUNCHD = True
optmem_client.main()
"""


class Launchd:
    """Gives a machine `launchctl`, and a `memo` that uses it."""

    def __init__(self, machine):
        self.agent = self.process = None
        self.exit_codes = []
        self._machine, self._lock = machine, threading.RLock()
        self._is_wanted, self._next_start, self._gone_at = False, 0, None
        address = str(machine.root / "launchd")
        (programs := machine.root / "bin").mkdir()
        for name, source in (("launchctl", _LAUNCHCTL), ("memo", _MEMO)):
            (programs / name).write_text(source.format(python=sys.executable, address=address))
            (programs / name).chmod(0o700)
        machine.env["PATH"] = f"{programs}:{machine.env['PATH']}"
        machine.command = lambda *argv: [programs / "memo", *argv]
        self._server = socketserver.ThreadingUnixStreamServer(address, self._answer)
        self._server.daemon_threads = True
        self._server.service_actions = self._supervise
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def launchctl(self, verb, target, path=None):
        """Gives the exit code and the text."""
        with self._lock:
            if verb == "bootstrap":
                assert target == f"gui/{os.getuid()}"
                if self.agent:
                    return 5, "Bootstrap failed: 5: Input/output error"
                self.agent = plistlib.loads(Path(path).read_bytes())
                self._is_wanted, self._next_start = self.agent.get("RunAtLoad"), 0
                return 0, ""
            if not self.agent or target != f"gui/{os.getuid()}/{self.agent['Label']}":
                return (3, "No such process") if verb == "bootout" else (113, "No such service")
            if verb == "print":
                state = f"running\n\tpid = {self.process.pid}" if self.process else "not running"
                return 0, f"{target} = {{\n\tstate = {state}\n}}"
            if verb == "bootout":  # returns before the label is gone
                self._is_wanted, self._gone_at = False, time.monotonic() + BOOTOUT_SECONDS
                if self.process:
                    self.process.terminate()
                return 0, ""
            assert verb == "kickstart"
            self._is_wanted = not self.process and not self._gone_at
        while self._is_wanted and self._server.fileno() >= 0:  # throttled
            time.sleep(0.02)
        return 0, ""

    def _answer(self, connection, *_):
        with connection.makefile() as lines:
            reply = self.launchctl(*json.loads(lines.readline()))
        connection.sendall(json.dumps(reply).encode())

    def _supervise(self):
        with self._lock:
            if self.process and (code := self.process.poll()) is not None:
                self.process = None
                self.exit_codes.append(code)
                rule = self.agent.get("KeepAlive")
                is_kept = rule is True or rule == {"SuccessfulExit": code == 0}
                self._is_wanted = is_kept and not self._gone_at
            if self._gone_at and not self.process and time.monotonic() > self._gone_at:
                self.agent = self._gone_at = None
            if self._is_wanted and time.monotonic() > self._next_start:
                with open(self.agent["StandardErrorPath"], "ab") as log:
                    self.process = self._machine.spawn(
                        self.agent["ProgramArguments"], stdin=subprocess.DEVNULL, stderr=log
                    )
                self._is_wanted, self._next_start = False, time.monotonic() + THROTTLE_SECONDS
