"""What this home keeps about a store's text outside the store.

Another home may have the store mounted, with a cache that we cannot reach. So the store has a
journal that names the memory of each erasure, and each home records how far it has followed that.
"""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress

from optmemd.core.names import is_memory_id
from optmemd.machine import paths
from optmemd.machine.disk import Disk, open_private, signature
from optmemd.machine.lock import locked

_INDEX_STEP_SECONDS = 60
_ROWS = "-rows-"
_GLOBAL = "."  # in the journal, where a project has its id


def row_file(store: str, name: str, width: int) -> str:
    """The path for a cache with a row of `width` bytes for each note, and nothing else.

    An erasure zeroes the note's row in such a file, under `rows_locked`. It deletes all others.
    """
    return f"{paths.store_cache(store)}/{name}{_ROWS}{width}"


def rows_locked(store: str) -> AbstractContextManager[object]:
    return locked(f"{paths.store_cache(store)}/rows.lock", 5)


def remove_traces(store: str, note_ids: Sequence[int]) -> None:
    """Removes those in this home, and tells any other home to."""
    is_project = paths.is_project_store(store)
    root = os.path.dirname(os.path.dirname(store)) if is_project else store
    line = f"{os.path.basename(store) if is_project else _GLOBAL}\n".encode()
    _remove_here(store, note_ids)
    with suppress(OSError), open(_journal(root), "ab", 0, opener=open_private) as journal:
        journal.write(line)
        if _followed(root) == journal.tell() - len(line):
            _set_followed(root, journal.tell())


def follow_other_homes(root: str, redacted_in: Callable[[str], Sequence[int]]) -> None:
    """Removes our traces of what other homes have erased. `redacted_in` takes a memory's path."""
    if not (found := signature(_journal(root))) or (start := _followed(root)) == found[1]:
        return
    with open(_journal(root), "rb") as file:
        journal = file.read()
    names = journal[start if start <= len(journal) else 0 :].decode(errors="replace").split()
    for name in {name for name in names if name == _GLOBAL or is_memory_id(name)}:
        store = root if name == _GLOBAL else f"{paths.projects(root)}/{name}"
        has_both = os.path.isdir(store) and os.path.isdir(paths.store_cache(store))
        _remove_here(store, redacted_in(store) if has_both else [])
        if not os.path.isdir(store):
            import shutil

            shutil.rmtree(paths.store_cache(store), ignore_errors=True)
    _set_followed(root, len(journal))


def _journal(root: str) -> str:
    return f"{root}/.erasures-1"


def _progress_file(root: str) -> str:
    return f"{paths.cache()}/erasures-1/{os.path.basename(paths.store_cache(root))}"


def _followed(root: str) -> int:
    with suppress(OSError, ValueError), open(_progress_file(root)) as file:
        return int(file.read())
    return 0


def _set_followed(root: str, size: int) -> None:
    """Not flushed: if it is lost, the work is only repeated."""
    for folder in paths.base(), paths.cache(), os.path.dirname(_progress_file(root)):
        os.makedirs(folder, 0o700, exist_ok=True)
    with open(_progress_file(root), "w", opener=open_private) as file:
        file.write(str(size))


def _remove_here(store: str, note_ids: Sequence[int]) -> None:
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
