"""ORIGINS.dat: where each note came from, at the place of its id. Notes without one leave holes.

It is not synced to disk with each note, so a power cut can lose the last few.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, islice
from zlib import crc32

from optmemd.core.origins import Origin, origin_from
from optmemd.machine.disk import Disk

_WIDTH = 160
_RECORDS_PER_WRITE = 4096


class OriginFile:
    def __init__(self, folder: str, disk: Disk) -> None:
        self._path, self._disk = f"{folder}/ORIGINS.dat", disk

    def of_notes(self, first_id: int, bodies: Sequence[bytes]) -> list[tuple[int, Origin]]:
        """For consecutive notes, each origin with its position in `bodies`."""
        try:
            with open(self._path, "rb", buffering=0) as file:
                content = os.pread(file.fileno(), len(bodies) * _WIDTH, first_id * _WIDTH)
        except FileNotFoundError:
            return []
        found = []
        for position, body in enumerate(bodies):
            record = content[position * _WIDTH : (position + 1) * _WIDTH]
            if record.endswith(b"\n") and record.startswith(_start(body)):
                fields = record.rstrip(b" \n").decode(errors="replace").split("\t")[2:]
                if len(fields) == len(Origin._fields):
                    found.append((position, origin_from(fields)))
        return found

    def put(self, origins: Mapping[int, tuple[bytes, Origin]]) -> None:
        """By id, each with its note's body."""
        lines = ((n, _start(body) + "\t".join(o).encode()) for n, (body, o) in origins.items())
        self._write((note_id, line.ljust(_WIDTH - 1) + b"\n") for note_id, line in lines)

    def erase(self, note_ids: Iterable[int]) -> None:
        if os.path.exists(self._path):
            count = -(-os.path.getsize(self._path) // _WIDTH)
            self._write(((n, bytes(_WIDTH)) for n in note_ids if n < count), is_durable=True)

    def _write(self, records: Iterable[tuple[int, bytes]], is_durable: bool = False) -> None:
        fd = self._disk.open_for_writing(self._path)
        try:
            for _, group in groupby(enumerate(records), lambda each: each[1][0] - each[0]):
                while batch := list(islice(group, _RECORDS_PER_WRITE)):  # noqa: B031
                    ids, neighbours = zip(*(record for _, record in batch), strict=True)
                    self._disk.write(fd, b"".join(neighbours), ids[0] * _WIDTH)
            if is_durable:
                self._disk.sync(fd)
        finally:
            os.close(fd)


def _start(body: bytes) -> bytes:
    """The format's version, and a checksum that tells whether the log still has this note."""
    return b"1\t%08x\t" % crc32(body)
