"""Tells in constant time whether another program has changed the log or the tree.

Each write leaves the files' signatures in a hint file beside an *epoch*. The epoch lasts for as
long as the next writer finds those signatures. Whoever has checked the files once need not check
again within the same epoch. Losing the hint only costs a check.
"""

import os
from contextlib import suppress
from typing import NamedTuple

_HINT_BYTES = 128


class Epochs(NamedTuple):
    log: str
    tree: str


def read_epochs(path: str, signatures: Epochs) -> Epochs:
    """Files that differ from the hint start an epoch named after their signature."""
    try:
        with open(path, "rb", buffering=0) as file:
            version, log, log_seen, tree, tree_seen = file.read(_HINT_BYTES).decode().split()
    except (OSError, ValueError):
        return signatures
    return Epochs(
        log if (version, log_seen) == ("1", signatures.log) else signatures.log,
        tree if (version, tree_seen) == ("1", signatures.tree) else signatures.tree,
    )


def write_epochs(path: str, epochs: Epochs, signatures: Epochs) -> None:
    hint = f"1 {epochs.log} {signatures.log} {epochs.tree} {signatures.tree}"
    with suppress(OSError):
        fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(fd, hint.ljust(_HINT_BYTES).encode())
        finally:
            os.close(fd)
