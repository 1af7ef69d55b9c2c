"""import: add a history of dated lines, all or nothing."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.core.errors import MemoError
from optmemd.core.history import parse_history
from optmemd.core.text import checked_line
from optmemd.store.store import Store
from optmemd.summaries.joining import extend_tree_by_joining
from optmemd.summaries.offers import is_eager

MAX_FILE_BYTES = 1 << 30
MAX_LINE_CHARS = 1 << 16


class Skipped(TypedDict):
    line: int
    text: str


class Imported(TypedDict):
    imported: int
    first_id: int
    already_present: int
    skipped: list[Skipped]


def import_history(context: Context, file: str) -> Imported:
    store = context.store
    limit = store.config.entry_chars
    history = parse_history(_lines(file), lambda text: checked_line(text, limit))
    bodies = [f"{entry.date} {entry.text}".encode() for entry in history.entries]
    # The long comparison runs before the lock is taken, and only the newest notes under it.
    compared, epoch = store.log.count, store.epochs().log
    present = _copies(store, set(bodies), 0)
    with context.writing():
        if store.epochs().log != epoch:
            compared, present = 0, Counter()
        present += _copies(store, set(bodies), compared)
        new = [body for body in bodies if not _take(present, body)]
        first_id = store.log.append(new)
    more = bool(new) and not is_eager()
    with suppress(MemoError, OSError):  # the notes are saved, whatever ails the summaries
        while more:
            with store.writing():
                more = extend_tree_by_joining(store)
    return {
        "imported": len(new),
        "first_id": first_id,
        "already_present": len(bodies) - len(new),
        "skipped": [{"line": line, "text": text} for line, text in history.skipped],
    }


def _lines(file: str) -> Iterator[str]:
    size = 0 if file == "-" else os.stat(file).st_size
    with (
        sys.stdin.buffer if file == "-" else open(file, "rb") as raw,
        io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape") as text,
        progress("Reading", size or None, "B") as advance,
    ):
        read = 0
        while line := text.readline(MAX_LINE_CHARS):
            read += len(line)
            if max(size, read) > MAX_FILE_BYTES:
                raise MemoError("Nothing was imported: the file is over 1 GiB. Split it.")
            if len(line) == MAX_LINE_CHARS:
                raise MemoError(
                    f"Nothing was imported. Too long: a line has over {MAX_LINE_CHARS} "
                    "characters. Give one note per line."
                )
            advance(len(line))
            yield line


def _copies(store: Store, wanted: set[bytes], start: int) -> Counter[bytes]:
    copies = Counter[bytes]()
    with progress("Comparing", store.log.count - start, " notes") as advance:
        for _, note in store.log.notes(start, store.log.count):
            if note and (body := note.body) in wanted:
                copies[body] += 1
            advance(1)
    return copies


def _take(copies: Counter[bytes], body: bytes) -> bool:
    if found := copies[body] > 0:
        copies[body] -= 1
    return found
