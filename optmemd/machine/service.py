"""Installs the daemon as a systemd user service or a launchd agent."""

import os
import plistlib
import shlex
import subprocess
import sys
from collections.abc import Callable
from importlib.resources import files

from optmem_client import home, socket_path
from optmemd.core.errors import MemoError
from optmemd.machine import install as installation
from optmemd.machine import paths
from optmemd.machine.disk import Disk

UNITS = ("optmemd.socket", "optmemd.service")
LAUNCHD_LABEL = "dev.optmemd"
_LONGEST_SOCKET_PATH = 107
_MODULE = "optmemd.frontends.daemon"


def service_files() -> dict[str, bytes]:
    """Each path of the service, with what belongs in it."""
    if sys.platform == "darwin":
        return {f"{home()}/Library/LaunchAgents/{LAUNCHD_LABEL}.plist": launchd_agent()}
    folder = f"{os.environ.get('XDG_CONFIG_HOME') or home() + '/.config'}/systemd/user"
    return {f"{folder}/{name}": _systemd_unit(name) for name in UNITS}


def install(stop_daemon: Callable[[], object]) -> list[str]:
    if sys.platform != "darwin" and len(os.fsencode(socket_path())) > _LONGEST_SOCKET_PATH:
        raise MemoError(
            f"systemd cannot listen on {socket_path()}: the path is too long. Go on without the "
            "service, since memo starts the daemon itself."
        )
    written, disk = service_files(), Disk()
    for path, content in written.items():
        disk.make_folder(os.path.dirname(path))
        disk.publish(path, [content])
    stop_daemon()
    if sys.platform == "darwin":
        steps = [["launchctl", "bootstrap", f"gui/{os.getuid()}", *written]]
    else:
        steps = [_systemctl("daemon-reload"), _systemctl("enable", "--now", *UNITS)]
    return [f"Wrote {path}." for path in written] + (_run(steps) or ["The service is running."])


def remove() -> list[str]:
    present = [path for path in service_files() if os.path.exists(path)]
    if not present:
        return ["No service is installed."]
    if sys.platform == "darwin":
        report = _run([["launchctl", "bootout", f"gui/{os.getuid()}/{LAUNCHD_LABEL}"]])
    else:
        report = _run([_systemctl("disable", "--now", *UNITS)])
    for path in present:
        os.unlink(path)
    if sys.platform != "darwin" and not report:
        report = _run([_systemctl("daemon-reload")])
    return [f"Removed {path}." for path in present] + report


def is_active() -> bool:
    if sys.platform == "darwin":
        return not _run([["launchctl", "print", f"gui/{os.getuid()}/{LAUNCHD_LABEL}"]])
    return not _run([_systemctl("is-active", "optmemd.socket")])


def launchd_agent() -> bytes:
    return plistlib.dumps(
        {
            "Label": LAUNCHD_LABEL,
            "ProgramArguments": [installation.python(), "-EPm", _MODULE],
            "RunAtLoad": True,
            "KeepAlive": True,
            "MaterializeDatalessFiles": True,  # or evicted cloud files cannot be read
            "StandardErrorPath": paths.beside_socket("log"),
            "Umask": 0o077,
        }
    )


def _systemd_unit(name: str) -> bytes:
    python = installation.python().replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    unit = files("optmemd_units").joinpath(name).read_text()
    return unit.replace("ExecStart=optmemd", f'ExecStart="{python}" -EPm {_MODULE}').encode()


def _systemctl(*arguments: str) -> list[str]:
    return ["systemctl", "--user", *arguments]


def _run(steps: list[list[str]]) -> list[str]:
    """Runs the service manager. Gives what is left for the user to do, if anything."""
    for done, step in enumerate(steps):
        try:
            subprocess.run(
                step, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=20
            )
        except (OSError, subprocess.SubprocessError) as error:
            cause = (getattr(error, "stderr", None) or str(error).encode()).decode(errors="replace")
            return [
                f"The service manager refused: {cause.strip()}",
                f"In a login session, run: {' && '.join(map(shlex.join, steps[done:]))}",
            ]
    return []
