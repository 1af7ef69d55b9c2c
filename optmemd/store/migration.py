"""Reads ORIGINS.dat, the file that had notes' origins before DETAILS.txt. A writer moves them over.

It has a 160-byte record at the place of each note's id. Tabs separate a version, the CRC-32 of the
note's body, and four columns.
"""

import os
from collections.abc import Iterator
from zlib import crc32

from optmemd.core.details import NO_DETAILS, Details, origin_from_columns
from optmemd.store.log import Log

_WIDTH = 160


def old_origins(path: str, log: Log, start: int, end: int) -> Iterator[tuple[int, Details]]:
    """Those of the notes in this range that have one."""
    try:
        with open(path, "rb", buffering=0) as file:
            content = os.pread(file.fileno(), (end - start) * _WIDTH, start * _WIDTH)
    except FileNotFoundError:
        return
    for note_id, body in log.bodies(start, min(end, log.count)):
        offset = (note_id - start) * _WIDTH
        if origin := _decoded(content[offset : offset + _WIDTH], body):
            yield note_id, origin


def _decoded(record: bytes, body: bytes) -> Details:
    if not (record.endswith(b"\n") and record.startswith(b"1\t%08x\t" % crc32(body))):
        return NO_DETAILS
    columns = record.rstrip(b" \n").decode(errors="replace").split("\t")[2:]
    return origin_from_columns(*columns) if len(columns) == 4 else NO_DETAILS
