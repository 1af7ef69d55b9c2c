"""view: the memory as one HTML file."""

import os
from typing import Any, TypedDict

from optmemd.commands.conflicts import conflicts
from optmemd.commands.context import Context, progress
from optmemd.core.blocks import Block, level_sizes
from optmemd.core.errors import MemoError
from optmemd.core.text import harmless
from optmemd.machine import paths
from optmemd.memory import due
from optmemd.memory.layout import wake_layout
from optmemd.memory.lines import shown_line, stored_line
from optmemd.store.store import Store
from optmemd.view.page import page

MAX_NOTES = 500_000


class Viewed(TypedDict):
    path: str
    memories: int


def view(context: Context, output: str = "") -> Viewed:
    store = context.store
    if store.log.count > MAX_NOTES:
        raise MemoError(f"A browser cannot hold over {MAX_NOTES:,} notes in one page.", "export")
    if not output:  # where a redaction reaches it
        store.disk.make_folder(paths.store_cache(store.path))
    path = os.path.realpath(output or f"{paths.store_cache(store.path)}/view.html")
    in_store = path.startswith(os.path.realpath(store.path) + "/")
    if in_store or os.path.exists(path) and not os.path.isfile(path):
        raise MemoError(f"{path} is in the store, or is not a file. Choose another --output.")
    if not os.path.isdir(os.path.dirname(path)):
        raise MemoError(f"{os.path.dirname(path)} does not exist. Choose another --output.")
    store.disk.publish(path, page(_data(context)))
    return {"path": path, "memories": store.log.count}


def _data(context: Context) -> dict[str, Any]:
    store, corrections = context.store, context.store.corrections
    pins, tiles = wake_layout(store, store.log.count)
    texts, dates = _notes(store)
    for note_id in corrections.redacted:
        texts[note_id] = stored_line(store, Block(1, note_id))["text"]
    return {
        "made": context.request.today,
        "texts": texts,
        "dates": dates,
        "summaries": {size: _level(store, size) for size in level_sizes(store.log.count)},
        "wake": [shown_line(store, tile, store.config.entry_chars) for tile in (*pins, *tiles)],
        "needed": due.needed_now(store, tiles),
        "replaced": corrections.successors,
        "retracted": sorted(corrections.retracted),
        "redacted": sorted(corrections.redacted),
        "pins": corrections.pins,
        "conflicts": conflicts(context),
    }


def _notes(store: Store) -> tuple[list[str | None], list[list[Any]]]:
    """The dates come as runs of [date, length]."""
    texts, dates = list[str | None](), list[list[Any]]()
    with progress("Reading", store.log.count, " notes") as advance:
        for _, note in store.log.notes(0, store.log.count):
            texts.append(harmless(note.text) if note else None)
            if not dates or note and note.date != dates[-1][0]:
                dates.append([note.date if note else "1970-01-01", 0])
            dates[-1][1] += 1
            advance(1)
    return texts, dates


def _level(store: Store, size: int) -> list[str | None]:
    texts: list[str | None] = [None] * (store.log.count // size)
    for block, text in store.summaries.of_size(size):
        texts[block.slot] = harmless(text)
    return texts
