"""Tells cheaply whether anything that the page shows may have changed."""

import os
from contextlib import suppress
from zlib import crc32

from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.retrieval.hooks.already_shown import Recollections

_WRITTEN = ("LOG.txt", "MARKS.txt", "DETAILS.txt", "STATE.db", "STATE.db-wal", "config", "PRIVATE")


def pulse_of(root: str, store: str, today: str) -> str:
    """`store` is the one on screen. Any other project rings the bell when it changes."""
    files = [paths.bell(root), paths.catalog(root), Recollections(root).record_path]
    for folder in dict.fromkeys([root, store]):
        files += [f"{folder}/{name}" for name in _WRITTEN]
        with suppress(OSError):
            files += [f"{folder}/TREE/{name}" for name in sorted(os.listdir(f"{folder}/TREE"))]
    return f"{today} {crc32(repr(list(map(signature, files))).encode()):08x}"
