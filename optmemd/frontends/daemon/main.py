"""The daemon's entry point: gets its lock and socket, however it was started."""

import gc
import logging
import os
import resource
import socket
import sys
import time
from contextlib import suppress

from optmem_client import RELEASE
from optmemd.core.errors import Busy
from optmemd.frontends import launch
from optmemd.machine import approved_key, environment, paths
from optmemd.machine.settings import load_settings

_SOCKET_FD, _LOCK_FD = 3, 4
_OPEN_FILES = 8192
_M_ARENA_MAX = -8
_OBJECTS_BETWEEN_COLLECTIONS = 5000  # more than most calls have at once
_FROM_SERVICE_MANAGER = {"NOTIFY_SOCKET", "WATCHDOG_USEC"}
_USAGE = """\
usage: optmemd [--help] [--version]

Runs the memory daemon in the foreground until SIGTERM. memo starts one itself when needed."""


def main() -> None:
    arguments = sys.argv[1:]
    handed_over, replaces = arguments == ["--handed-over"], arguments == ["--replace"]
    if arguments and not (handed_over or replaces):
        print(f"optmemd {RELEASE}" if arguments == ["--version"] else _USAGE)
        sys.exit(arguments[0] not in ("--help", "-h", "--version"))
    os.umask(0o077)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("optmemd").setLevel(logging.INFO)
    try:
        listener, lock, owns_socket = _handed_over() if handed_over else _acquired(replaces)
    except Busy:
        sys.exit("Another daemon is running. Stop it first: memo daemon stop")
    except OSError as error:
        sys.exit(f"The daemon cannot start: {error}")
    _replace_environment(handed_over)
    os.chdir("/")
    os.ftruncate(lock, 0)
    os.pwrite(lock, b"%d\n" % os.getpid(), 0)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))

    _allocate_from_one_heap()

    import trio

    from optmemd.frontends.daemon.server import Daemon

    with suppress(FileNotFoundError):
        os.unlink(paths.beside_socket("failed"))
    gc.freeze()  # what was imported stays, so no collection need walk through it
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    trio.run(Daemon(listener, lock, owns_socket, exits_when_idle=handed_over).run)
    os._exit(0)  # a thread may be stuck in a hung folder


def _allocate_from_one_heap() -> None:
    """glibc gives each thread a heap, and every one would grow to what the largest call needs."""
    import ctypes

    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _replace_environment(handed_over: bool) -> None:
    """Gives the daemon its own variables, whichever ones its starter passed on."""
    settings = load_settings()
    variables = environment.for_daemon(settings)
    if handed_over:
        variables |= approved_key.if_approved(settings)
    else:  # by the user or by the service manager, not by some session
        variables |= approved_key.in_this_process(settings)
        variables |= {name: os.environ[name] for name in _FROM_SERVICE_MANAGER & os.environ.keys()}
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()


def _handed_over() -> tuple[socket.socket, int, bool]:
    os.setsid()
    # A pipe inherited from the first caller would keep its reader waiting for us.
    os.closerange(_LOCK_FD + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
    for fd in (_SOCKET_FD, _LOCK_FD):
        os.set_inheritable(fd, False)
    return socket.socket(fileno=_SOCKET_FD), _LOCK_FD, True


def _acquired(replaces: bool) -> tuple[socket.socket, int, bool]:
    if replaces:  # launchd's daemon, which would fail in a loop beside one that memo started
        launch.control("stop")
    lock = launch.take_lock(launch.STOP_SECONDS if replaces else launch.HANDOVER_SECONDS)
    if os.environ.get("LISTEN_PID") == str(os.getpid()):
        os.set_inheritable(_SOCKET_FD, False)
        return socket.socket(fileno=_SOCKET_FD), lock, False
    return socket.socket(fileno=launch.bind().detach()), lock, True
