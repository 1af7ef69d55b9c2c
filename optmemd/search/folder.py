"""The folder that holds a store's indexes. It must not outlive the store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from optmemd.machine import paths
from optmemd.memory.memory import Memory


@contextmanager
def cache_folder(memory: Memory) -> Iterator[str]:
    """Around every write to it.

    A removal takes the store away first and its cache second. So if the store is still there after
    our last write, the removal will find that write; and if not, we clear up ourselves.
    """
    folder = paths.store_cache(memory.path)
    memory.store.require_folder()
    try:
        memory.disk.make_folder(folder)
        yield folder
    finally:
        if not os.path.isdir(memory.path):
            import shutil

            shutil.rmtree(folder, ignore_errors=True)
