"""Writes the page to a file."""

import os
from collections.abc import Callable, Sequence

from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.machine import paths
from optmemd.memory.memory import Memory
from optmemd.view.data import page_data
from optmemd.view.page import page

MAX_NOTES = 500_000


def save_page(
    memory: Memory,
    output: str,
    today: str,
    conflicts: Callable[[Memory], Sequence[object]],
    advance: Advance,
) -> str:
    """Gives its path. If a note is redacted meanwhile, the page is made again without it."""
    if memory.log.count > MAX_NOTES:
        raise MemoError(f"A browser cannot hold over {MAX_NOTES:,} notes in one page.", "export")
    path = _checked_path(memory, output)
    while True:
        redacted = memory.corrections.redacted
        data = page_data(memory, today, conflicts(memory), advance)
        if _has_changed(memory, redacted):
            continue
        try:
            memory.disk.publish(path, page(data))
        except FileNotFoundError:  # a redaction deletes a page that is being written
            if not _has_changed(memory, redacted):
                raise
        if not _has_changed(memory, redacted):
            return path


def _has_changed(memory: Memory, redacted: object) -> bool:
    memory.refresh()
    return memory.corrections.redacted != redacted


def _checked_path(memory: Memory, output: str) -> str:
    if not output:  # where a redaction reaches it
        memory.disk.make_folder(paths.store_cache(memory.path))
    path = os.path.realpath(output or f"{paths.store_cache(memory.path)}/view.html")
    in_store = path.startswith(os.path.realpath(memory.root or memory.path) + "/")
    if in_store or os.path.exists(path) and not os.path.isfile(path):
        raise MemoError(f"{path} is in the store, or is not a file. Choose another --output.")
    if not os.path.isdir(os.path.dirname(path)):
        raise MemoError(f"{os.path.dirname(path)} does not exist. Choose another --output.")
    return path
