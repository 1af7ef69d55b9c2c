"""What this machine keeps about a store's text outside the store."""

import json
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.lock import locked

_INDEX_STEP_SECONDS = 60
_ROWS = "-rows-"


def row_file(store: str, name: str, width: int) -> str:
    """The path for a cache with a row of `width` bytes for each note, and nothing else.

    An erasure zeroes the note's row in such a file, under `rows_locked`. It deletes all others.
    """
    return f"{paths.store_cache(store)}/{name}{_ROWS}{width}"


def rows_locked(store: str) -> AbstractContextManager[object]:
    return locked(f"{paths.store_cache(store)}/rows.lock", 5)


def remove_traces(store: str, note_ids: Sequence[int]) -> None:
    """Indexes go whole. Vectors take long to make, so only these notes' are zeroed."""
    folder = paths.store_cache(store)
    if os.path.isdir(folder):
        try:
            # A step may have read the old text.
            with locked(f"{folder}/lock", _INDEX_STEP_SECONDS):
                _remove_from_cache(store, note_ids)
        except FileNotFoundError:
            if os.path.isdir(store):  # an indexer deletes the cache of one that is gone
                raise
    with suppress(FileNotFoundError):
        for name in os.listdir(paths.pages()):
            Disk().remove(f"{paths.pages()}/{name}")
    with suppress(FileNotFoundError, ValueError), open(paths.summarizer()) as file:
        health = json.load(file)
        quoting = [key for key in ("failing", "last_rejection") if health.get(key)]
        if quoting:  # these can quote a model's words
            health |= dict.fromkeys(quoting, "(the cause was erased by a redaction)")
            Disk().publish(paths.summarizer(), [json.dumps(health).encode()])


def _remove_from_cache(store: str, note_ids: Sequence[int]) -> None:
    for name in os.listdir(folder := paths.store_cache(store)):
        if (width := name.partition(_ROWS)[2]).isdecimal():
            with rows_locked(store), open(f"{folder}/{name}", "r+b") as rows:
                for note_id in note_ids:
                    os.pwrite(rows.fileno(), bytes(int(width)), note_id * int(width))
        elif not name.endswith("lock"):
            Disk().remove(f"{folder}/{name}")
