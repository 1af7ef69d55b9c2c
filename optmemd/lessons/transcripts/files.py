"""Transcripts in JSON Lines. A line that is damaged, huge or of an unknown shape is skipped."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from glob import escape, iglob
from itertools import islice
from typing import Any

from optmemd.core.progress import Advance, unwatched
from optmemd.lessons.steps import Session, Step

Record = Any  # as JSON gave it
# Is given each record with its offset. It remembers the calls whose results are yet to come.
Reader = Callable[[Record, int], Iterable[Step]]

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
MOST_LINE_BYTES = 4 << 20
_HEAD_RECORDS = 200


def files_in(folder: str, *patterns: str) -> list[str]:
    found = (path for each in patterns for path in iglob(f"{escape(folder)}/{each}"))
    return sorted(filter(os.path.isfile, found))


def head_of(path: str, is_head: Callable[[Record], object]) -> Record:
    """The first such record, if it is near the file's start. Else an empty one."""
    with suppress(OSError):
        for record, _ in islice(_records(path, 0, unwatched), _HEAD_RECORDS):
            with suppress(*MISSHAPEN):
                if is_head(record):
                    return record
    return {}


def session_in(
    path: str, harness: str, session_id: object, folder: object, reader: Callable[[str], Reader]
) -> Iterator[Session]:
    """The file's session, unless its folder is unknown or the file has just gone."""
    if isinstance(folder, str) and folder:
        with suppress(OSError):
            status, read = os.stat(path), partial(_steps, path, partial(reader, folder))
            name = str(session_id or os.path.basename(path))
            yield Session(harness, name, folder, status.st_size, status.st_mtime, read)


def steps_of(reader: Reader, record: Record, offset: int) -> list[Step]:
    try:
        return list(reader(record, offset))
    except MISSHAPEN:
        return []


def texts_in(content: Record) -> list[str]:
    """Of a message's content, which is one text or a list of blocks."""
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or () if "text" in block]


def _steps(
    path: str, new_reader: Callable[[], Reader], start: int, advance: Advance
) -> Iterator[Step]:
    reader = new_reader()
    for record, offset in _records(path, start, advance):
        yield from steps_of(reader, record, offset)


def _records(path: str, offset: int, advance: Advance) -> Iterator[tuple[Record, int]]:
    with open(path, "rb") as file:
        file.seek(offset)
        starts_a_line = True
        while line := file.readline(MOST_LINE_BYTES):
            record = None
            if starts_a_line and len(line) < MOST_LINE_BYTES:
                with suppress(ValueError, RecursionError):
                    record = json.loads(line)
            if isinstance(record, dict):
                yield record, offset
            starts_a_line = line.endswith(b"\n")
            offset += len(line)
            advance(len(line))
