"""Exclusive flocks that give up in bounded time."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from optmemd.core.errors import Busy

_LONGEST_PAUSE = 0.005


@contextmanager
def locked(path: str, seconds: float, busy: str = "") -> Iterator[int]:
    """Holds the lock on `path`, which is made if need be, and gives its descriptor."""
    fd = acquire(path, seconds, busy)
    try:
        yield fd
    finally:
        os.close(fd)


def acquire(path: str, seconds: float, busy: str = "") -> int:
    deadline, pause = time.monotonic() + seconds, 0.0002
    while True:
        fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(fd).st_ino == os.stat(path).st_ino:  # a deleted lock excludes nobody
                return fd
        except (BlockingIOError, FileNotFoundError):
            pass
        except BaseException:
            os.close(fd)
            raise
        os.close(fd)
        if time.monotonic() >= deadline:
            raise Busy(busy or f"Another process holds the lock {path}. Try again.")
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)
