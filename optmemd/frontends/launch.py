"""Starts, stops and replaces the daemon.

Whoever takes the daemon's lock binds the socket, and hands both to the new process. Callers can
connect at once, and twenty cold clients start one interpreter between them. With a service, only
its manager starts the daemon, for as long as it is able to.
"""

import fcntl
import os
import socket
import stat
import time
from contextlib import suppress
from typing import Any

from optmem_client import RELEASE, at_socket, content, exchange, socket_path
from optmemd.core.errors import Busy, Unavailable
from optmemd.machine import paths, service
from optmemd.machine.disk import Disk
from optmemd.machine.lock import acquire

BACKLOG = 512
HANDOVER_SECONDS = 2.0
STOP_SECONDS = 15.0
RETRY_AFTER_SECONDS = 30


def control(op: str) -> dict[str, Any] | None:
    """The reply to ping, reload or stop. None if no daemon gives one."""
    try:
        return exchange({"op": op})
    except (OSError, ValueError, LookupError, TypeError):
        return None


def exchange_with_new_daemon(message: dict[str, Any], failure: dict[str, Any]) -> dict[str, Any]:
    if failure["status"] == "outdated":
        _replace_once(failure["release"])
    if message["argv"][0] != "status":
        _raise_recent_failure()
    message["release"] = RELEASE
    reply = _started(message, HANDOVER_SECONDS)
    if reply["status"] != "done":
        raise Unavailable(f"The daemon answered: {reply.get('err') or reply['status']}.")
    return reply


def start() -> int:
    """Starts a daemon unless one answers, and gives its pid."""
    seconds = service.START_SECONDS if service.is_installed() else HANDOVER_SECONDS
    return int(_started({"op": "ping"}, seconds)["pid"])


def stop() -> int | None:
    """Waits for the daemon to finish. Gives its pid, or None if none was running."""
    if service.is_installed():  # its daemon may still be starting
        deadline = time.monotonic() + service.START_SECONDS
        while not _lock_is_free(0) and not control("ping") and time.monotonic() < deadline:
            time.sleep(0.1)
    if _lock_is_free(0):  # a request would have systemd start one
        return None
    reply = control("stop")
    if not _lock_is_free(STOP_SECONDS if reply else 1):
        pid = content(paths.beside_socket("lock")).decode(errors="replace").strip()
        if not reply or pid == str(reply["pid"]):  # or else it is a successor's
            raise Unavailable(f"The daemon, pid {pid}, does not stop. Resume or kill it.")
    return int(reply["pid"]) if reply else None


def _lock_is_free(within_seconds: float) -> bool:
    try:
        if os.path.exists(paths.beside_socket("lock")):
            os.close(acquire(paths.beside_socket("lock"), within_seconds))
    except Busy:
        return False
    return True


def take_lock(seconds: float) -> int:
    Disk().make_folder(os.path.dirname(socket_path()))
    return acquire(paths.beside_socket("lock"), seconds)


def bind() -> socket.socket:
    """Binds the socket. Only the lock's holder may: any socket that is there is then a leftover."""
    listener = socket.socket(socket.AF_UNIX)
    path = socket_path()
    with suppress(FileNotFoundError):
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise FileExistsError(f"{path} is a file, not a socket")
        os.unlink(path)
    at_socket(listener.bind)
    os.chmod(path, 0o600)  # nobody can connect before listen()
    listener.listen(BACKLOG)
    return listener


def _started(message: dict[str, Any], seconds: float) -> dict[str, Any]:
    deadline = time.monotonic() + seconds
    while True:
        spawned = left_to_service = False
        try:
            with suppress(Busy):  # another client is starting it, or the last one is leaving
                spawned = _spawn()
                left_to_service = not spawned
            reply = exchange(message)
            if reply["status"] != "stopping":
                return reply
        except (ConnectionError, FileNotFoundError):
            if spawned:
                raise _failed(f"The daemon cannot start: {_last_log_line()}") from None
        except Unavailable:
            raise
        except Exception as error:  # whatever it is, commands must go on without a daemon
            if not isinstance(error, TimeoutError) or time.monotonic() > deadline:
                raise Unavailable(f"The daemon cannot start: {error}.") from None
        if time.monotonic() > deadline:
            if left_to_service:
                raise _failed("The service has not started the daemon yet.")
            raise Unavailable("A daemon holds its lock but does not answer.")
        time.sleep(0.05 if left_to_service else 0.01)


def _spawn() -> bool:
    """Starts a daemon. False if that is left to systemd, whose socket listens, or to launchd."""
    lock = take_lock(0)
    try:
        if _is_listening() or service.kickstart():
            return False
        with bind() as listener:
            _exec_daemon(listener.fileno(), lock)
        return True
    finally:
        os.close(lock)


def _is_listening() -> bool:
    probe = socket.socket(socket.AF_UNIX)
    try:
        probe.setblocking(False)
        at_socket(probe.connect)
    except (ConnectionRefusedError, FileNotFoundError):
        return False
    finally:
        probe.close()
    return True


def _exec_daemon(listener: int, lock: int) -> None:
    """Spawns the daemon, which leaves our session itself: posix_spawn often lacks setsid."""
    from optmemd.machine import approved_key, environment, install
    from optmemd.machine.settings import load_settings

    python = install.python()
    settings = load_settings()
    variables = environment.for_daemon(settings) | approved_key.if_approved(settings)
    # Copies above the targets, so that placing one cannot overwrite the other.
    copies = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in (listener, lock)]
    log_flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
    try:
        os.posix_spawn(
            python,
            [python, "-EPm", "optmemd.frontends.daemon", "--handed-over"],
            variables,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, paths.beside_socket("log"), log_flags, 0o600),
                (os.POSIX_SPAWN_DUP2, 1, 2),
                (os.POSIX_SPAWN_DUP2, copies[0], 3),
                (os.POSIX_SPAWN_DUP2, copies[1], 4),
            ],
        )
    except Exception as error:  # some builds of Python raise others than OSError here
        raise _failed(f"The daemon cannot start: {error}.") from None
    finally:
        for fd in copies:
            os.close(fd)


def release_order(release: str) -> list[int]:
    return [int(part) if part.isdecimal() else 0 for part in release.split(".")]


def _replace_once(running: str) -> None:
    """Stops an older daemon, but only once: a service manager may bring that release back."""
    if release_order(running) >= release_order(RELEASE):
        return
    marker, attempt = paths.beside_socket("replaced"), f"{running} by {RELEASE}"
    if _recent(marker, 3600) == attempt:
        return
    with suppress(OSError), open(marker, "w", opener=_private) as file:
        file.write(attempt)
    with suppress(OSError):
        exchange({"op": "stop", "if_release": running})


def _failed(cause: str) -> Unavailable:
    """Records a failed start for a while, so that each call does not pay for another attempt."""
    with suppress(OSError), open(paths.beside_socket("failed"), "w", opener=_private) as file:
        file.write(cause)
    return Unavailable(cause)


def _raise_recent_failure() -> None:
    if cause := _recent(paths.beside_socket("failed"), RETRY_AFTER_SECONDS):
        raise Unavailable(cause)


def _recent(path: str, seconds: float) -> str | None:
    with suppress(OSError), open(path) as file:
        if 0 <= time.time() - os.path.getmtime(path) < seconds:
            return file.read()
    return None


def _last_log_line() -> str:
    path = paths.beside_socket("log")
    with suppress(OSError, IndexError), open(path, errors="replace") as log:
        return f"{log.read().splitlines()[-1]} (see {path})"
    return "it exited without a word."


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
