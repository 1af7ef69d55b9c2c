"""What keeps the suite fast: scratch folders in memory, and slices of the longest runs."""

import os
import shutil
import tempfile
from contextlib import ExitStack, contextmanager, nullcontext
from unittest import mock

_IN_MEMORY = "/dev/shm"
_ROOM = 4 << 30


def keep_scratch_in_memory():
    """There, an fsync costs nothing. A TMPDIR that is set stays."""
    if "TMPDIR" in os.environ or not os.access(_IN_MEMORY, os.W_OK):
        return
    runs_programs = not os.statvfs(_IN_MEMORY).f_flag & os.ST_NOEXEC
    if runs_programs and shutil.disk_usage(_IN_MEMORY).free > _ROOM:
        os.environ["TMPDIR"] = tempfile.tempdir = _IN_MEMORY


def machines_parent():
    """Other temporary folders, such as that of macOS, can be too long for a socket's path."""
    return _IN_MEMORY if os.environ.get("TMPDIR") == _IN_MEMORY else "/tmp"


def extent(usual, long):
    return long if os.environ.get("OPTMEM_LONG") else usual


@contextmanager
def never_giving_way():
    """Where a single thread works, nobody waits for the lock: pauses and heartbeats are waste."""
    with ExitStack() as stack:
        for module in "sync.replica.intake", "sync.replica.capture", "memory.archive.load":
            stack.enter_context(mock.patch(f"optmemd.{module}.give_way", lambda: None))
        stack.enter_context(mock.patch("optmemd.store.store.at_work", nullcontext))
        yield
