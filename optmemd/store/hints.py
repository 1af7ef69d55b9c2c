"""Hints: small files of words that spare some work. Losing one, or failing to write it, is fine."""

import os
from contextlib import suppress

from optmemd.machine.disk import open_private

_VERSION = "1"
_BYTES = 256  # each is padded to this, so that one write replaces it


def read_hint(path: str) -> list[str]:
    """The hint's words, or no words if it is missing, unreadable or of another version."""
    try:
        with open(path, "rb", buffering=0) as file:
            version, *words = file.read(_BYTES).decode().split()
    except (OSError, ValueError):
        return []
    return words if version == _VERSION else []


def write_hint(path: str, *words: str) -> None:
    with suppress(OSError):
        fd = open_private(path, os.O_WRONLY)
        try:
            os.write(fd, " ".join([_VERSION, *words]).ljust(_BYTES).encode())
        finally:
            os.close(fd)
