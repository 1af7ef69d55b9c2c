"""What this machine keeps about a store's text outside the store."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress

from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.lock import locked

_INDEX_STEP_SECONDS = 60


def remove_traces(store: str, note_ids: Sequence[int]) -> None:
    """Indexes go whole. Vectors take long to make, so only these notes' are zeroed."""
    folder = paths.store_cache(store)
    if os.path.isdir(folder):
        try:
            # A step may have read the old text.
            with locked(f"{folder}/lock", _INDEX_STEP_SECONDS):
                _remove_from_cache(folder, note_ids)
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


def _remove_from_cache(folder: str, note_ids: Sequence[int]) -> None:
    for name in os.listdir(folder):
        width = name.rpartition("-")[2]
        if name.startswith("vectors-") and width.isdecimal():
            with locked(f"{folder}/vectors.lock", 5), open(f"{folder}/{name}", "r+b") as vectors:
                for note_id in note_ids:
                    os.pwrite(vectors.fileno(), bytes(int(width)), note_id * int(width))
        elif not name.endswith("lock"):
            Disk().remove(f"{folder}/{name}")
