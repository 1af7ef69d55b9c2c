"""Installs the daemon as a systemd user service or a launchd agent."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from optmem_client import content, home, socket_path
from optmemd.core.errors import MemoError
from optmemd.machine import install as installation
from optmemd.machine import paths
from optmemd.machine.disk import Disk

USES_LAUNCHD = sys.platform == "darwin"
UNITS = ("optmemd.socket", "optmemd.service")
LAUNCHD_LABEL = "dev.optmemd"
START_SECONDS = 30  # launchd puts a start off by up to 10 s
_STEP_SECONDS = 100  # systemd gives up on a start or a stop after 90 s, and says why
_LONGEST_SOCKET_PATH = 107
_MODULE = "optmemd.frontends.daemon"


def service_files() -> dict[str, bytes]:
    """Each path of the service, with what belongs in it."""
    texts = [launchd_agent()] if USES_LAUNCHD else map(_systemd_unit, UNITS)
    return dict(zip(_paths(), texts, strict=True))


def install(stop_daemon: Callable[[], object]) -> list[str]:
    if not USES_LAUNCHD and len(os.fsencode(socket_path())) > _LONGEST_SOCKET_PATH:
        raise MemoError(
            f"systemd cannot listen on {socket_path()}: the path is too long. Go on without the "
            "service, since memo starts the daemon itself."
        )
    written, disk = service_files(), Disk()
    for path, text in written.items():
        disk.make_folder(os.path.dirname(path))
        disk.publish(path, [text])
    problem = _load_agent() if USES_LAUNCHD else _start_units(stop_daemon)
    return [f"Wrote {path}." for path in written] + (problem or ["The service is running."])


def remove() -> list[str]:
    present = list(filter(os.path.exists, _paths()))
    if not present:
        return ["No service is installed."]
    report = _unload_agent() if USES_LAUNCHD else _run([_systemctl("disable", "--now", *UNITS)])
    for path in present:
        os.unlink(path)
    if not USES_LAUNCHD and not report:
        report = _run([_systemctl("daemon-reload")])
    return [f"Removed {path}." for path in present] + report


def is_installed() -> bool:
    """Whether there is a service for this process's socket. It only ever has the default one."""
    return socket_path() == _own_file("sock") and all(map(os.path.exists, _paths()))


def is_running() -> bool:
    """Whether the daemon that has the lock is the service manager's."""
    if USES_LAUNCHD:
        state = _output(["launchctl", "print", _job()])
    else:
        state = _output(_systemctl("show", "--property=MainPID", "optmemd.service"))
    pid = re.search(rb"^(?:\s*pid = |MainPID=)(\d+)$", state, re.MULTILINE)
    return pid is not None and pid[1] == content(_own_file("lock")).strip()


def kickstart() -> bool:
    """Asks launchd, which holds no socket for us, to start the daemon. False if it will not."""
    if not (USES_LAUNCHD and is_installed()):
        return False
    try:
        _call(["launchctl", "kickstart", _job()], seconds=1)
    except TimeoutError:  # the start was put off
        pass
    except OSError:
        return False
    return True


def launchd_agent() -> bytes:
    import plistlib

    return plistlib.dumps(
        {
            "Label": LAUNCHD_LABEL,
            "ProgramArguments": [installation.python(), "-EPm", _MODULE, "--replace"],
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},  # so that `daemon stop` lasts
            "MaterializeDatalessFiles": True,  # or evicted cloud files cannot be read
            "StandardErrorPath": _own_file("log"),
            "Umask": 0o077,
        }
    )


def _systemd_unit(name: str) -> bytes:
    from importlib.resources import files

    python = installation.python().replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    unit = files("optmemd_units").joinpath(name).read_text()
    return unit.replace("ExecStart=optmemd", f'ExecStart="{python}" -EPm {_MODULE}').encode()


def _paths() -> list[str]:
    if USES_LAUNCHD:
        return [f"{home()}/Library/LaunchAgents/{LAUNCHD_LABEL}.plist"]
    folder = f"{os.environ.get('XDG_CONFIG_HOME') or home() + '/.config'}/systemd/user"
    return [f"{folder}/{name}" for name in UNITS]


def _own_file(suffix: str) -> str:
    """The service's socket, lock or log, whatever OPTMEM_SOCKET says here."""
    return f"{paths.base()}/run/daemon.{suffix}"


def _start_units(stop_daemon: Callable[[], object]) -> list[str]:
    """Stops the units first: an active socket unit does not notice that its file is gone."""
    start = _systemctl("enable", "--now", *UNITS)
    if problem := _run([_systemctl("daemon-reload"), _systemctl("stop", *UNITS)], then=start):
        return problem
    stop_daemon()
    return _run([start])


def _load_agent() -> list[str]:
    """Unloads it first, since launchd refuses a label that it has."""
    Disk().make_folder(os.path.dirname(_own_file("log")))
    load = ["launchctl", "bootstrap", f"gui/{os.getuid()}", *_paths()]
    if problem := _unload_agent(then=load) or _run([load]):
        return problem
    if _comes_true(is_running):
        return []
    return [f"launchd has loaded the service, but its daemon is not up. See {_own_file('log')}."]


def _unload_agent(then: list[str] | None = None) -> list[str]:
    """Waits until the label is gone, which `bootout` does not."""

    def is_gone() -> bool:
        return not _output(["launchctl", "print", _job()])

    if is_gone():
        return []
    problem = _run([["launchctl", "bootout", _job()]], then)
    if _comes_true(is_gone):  # also after an error, such as "in progress"
        return []
    return problem or ["launchd is still stopping the service. Then run this command again."]


def _comes_true(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _job() -> str:
    return f"gui/{os.getuid()}/{LAUNCHD_LABEL}"


def _systemctl(*arguments: str) -> list[str]:
    return ["systemctl", "--user", *arguments]


def _call(command: list[str], seconds: float) -> bytes:
    """Gives what it prints. Raises `TimeoutError`, or `OSError` with its own words."""
    from subprocess import DEVNULL, TimeoutExpired, run  # too slow to load for a direct call

    try:
        done = run(command, stdin=DEVNULL, capture_output=True, timeout=seconds)
    except TimeoutExpired:
        raise TimeoutError from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise OSError(cause or f"{command[0]} ended with {done.returncode}.")
    return done.stdout


def _output(command: list[str]) -> bytes:
    """What the command prints, or nothing if it fails."""
    with suppress(OSError):
        return _call(command, START_SECONDS)
    return b""


def _run(steps: list[list[str]], then: list[str] | None = None) -> list[str]:
    """Runs the service manager. Gives what is left for the user to do, with `then` at its end."""
    for done, step in enumerate(steps):
        try:
            _call(step, _STEP_SECONDS)
            continue
        except TimeoutError:
            problem = f"The service manager has not finished after {_STEP_SECONDS} seconds."
        except OSError as error:
            problem = f"The service manager refused: {error}"
        left = " && ".join(shlex.join(step) for step in [*steps[done:], then] if step)
        return [problem, f"In a login session, run: {left}"]
    return []
