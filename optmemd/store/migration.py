"""Reads ORIGINS.dat, the file that had notes' origins before DETAILS.txt. A writer moves them over.

It has a 160-byte record at the place of each note's id. Tabs separate a version, the CRC-32 of the
note's body, and four columns.
"""

import os
from collections.abc import Iterable
from zlib import crc32

from optmemd.core.details import NO_DETAILS, Details, origin_from_columns

_WIDTH = 160


def old_origins(path: str, notes: Iterable[tuple[int, bytes]]) -> dict[int, Details]:
    """By id, for those of the notes that have one. Each is given by its id and body."""
    try:
        with open(path, "rb", buffering=0) as file:
            found = {n: _decoded(os.pread(file.fileno(), _WIDTH, n * _WIDTH), b) for n, b in notes}
    except FileNotFoundError:
        return {}
    return {note_id: origin for note_id, origin in found.items() if origin}


def _decoded(record: bytes, body: bytes) -> Details:
    if not (record.endswith(b"\n") and record.startswith(b"1\t%08x\t" % crc32(body))):
        return NO_DETAILS
    columns = record.rstrip(b" \n").decode(errors="replace").split("\t")[2:]
    return origin_from_columns(*columns) if len(columns) == 4 else NO_DETAILS
