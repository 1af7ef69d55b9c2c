"""Exclusive flocks that give up in bounded time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from optmemd.core.errors import Busy
from optmemd.machine.disk import open_private

_LONGEST_PAUSE = 0.005
_HEARTBEAT_SECONDS = 1


@contextmanager
def locked(path: str, seconds: float, busy: str = "", longest: float = 0) -> Iterator[int]:
    """Holds the lock on `path`, which is made if need be, and gives its descriptor."""
    fd = acquire(path, seconds, busy, longest)
    try:
        yield fd
    finally:
        os.close(fd)


def acquire(path: str, seconds: float, busy: str = "", longest: float = 0) -> int:
    """Waits for `seconds`; or, while the holder shows that it is at work, for up to `longest`."""
    started, pause = time.monotonic(), 0.0002
    last_sign_of_life, last_heartbeat = started, None
    while True:
        fd = open_private(path, os.O_RDWR)
        try:
            status = os.fstat(fd)
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if status.st_ino == os.stat(path).st_ino:  # a deleted lock excludes nobody
                return fd
        except (BlockingIOError, FileNotFoundError):
            pass
        except BaseException:
            os.close(fd)
            raise
        os.close(fd)
        now = time.monotonic()
        if status.st_mtime_ns != last_heartbeat:
            last_sign_of_life, last_heartbeat = now, status.st_mtime_ns
        if now - last_sign_of_life >= seconds or now - started >= max(seconds, longest):
            raise Busy(busy or f"Another process holds the lock {path}. Try again.")
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)


@contextmanager
def at_work(path: str) -> Iterator[None]:
    """Touches a held lock's file every second. A process that is stopped no longer does."""
    import threading

    done = threading.Event()

    def beat() -> None:
        while not done.wait(_HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def give_way() -> None:
    """Between two holds of a lock, lets in whoever waits for it."""
    time.sleep(_LONGEST_PAUSE * 1.2)
