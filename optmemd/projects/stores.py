"""What can be told of a project's store without opening it."""

import os
from contextlib import suppress

from optmemd.core.blocks import level_sizes
from optmemd.core.records import NOTE_WIDTH
from optmemd.machine import paths
from optmemd.machine.disk import Signature, signature


def is_private(store: str) -> bool:
    return os.path.lexists(paths.privacy_marker(store))


def count_notes(store: str) -> int:
    log = signature(f"{store}/LOG.txt")
    return log[1] // NOTE_WIDTH if log else 0


def store_signature(store: str) -> tuple[Signature | None, ...]:
    """Changes whenever any program writes to the memory."""
    levels = [f"TREE/{size}" for size in level_sizes(count_notes(store))]
    return tuple(
        signature(f"{store}/{name}") for name in ["LOG.txt", "STATE.db", "MARKS.txt", *levels]
    )


def record_use(store: str) -> None:
    with suppress(OSError):
        os.close(os.open(f"{store}/.used", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))


def last_use(store: str) -> float:
    """When a note last arrived, or a session last started in it."""
    times = [0.0]
    for name in ("LOG.txt", ".used"):
        with suppress(OSError):
            times.append(os.path.getmtime(f"{store}/{name}"))
    return max(times)
