"""One vector per note, in a flat file where a note's id is its position."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from optmemd.core.progress import Advance
from optmemd.machine import traces
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding.model import Embedder
from optmemd.retrieval.index.log_index import cache_folder
from optmemd.retrieval.text.words import indexed_text

_ROWS_AT_ONCE = 384  # as floats, these stay in the processor's cache


class Vectors:
    """A row is a checksum of the note's record, or 0 if it has no vector, then int8 components.

    Where the cache cannot be written, as in a sandbox, changed rows are kept in `unsaved`.
    """

    def __init__(self, memory: Memory, embedder: Embedder, unsaved: dict[int, bytes]) -> None:
        self.memory, self._embedder, self._unsaved = memory, embedder, unsaved
        self._scale = embedder.profile.scale
        self._row = np.dtype([("checksum", "<u4"), ("vector", "i1", embedder.dimensions)])
        name = f"vectors-2-{embedder.checksum:08x}"
        self.path = traces.row_file(memory.path, name, self._row.itemsize)
        self.problem: OSError | None = None  # why the file cannot be written
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._opened.enter_context(cache_folder(self.memory))
            self._fd = self.memory.disk.open_for_writing(self.path)
        except OSError as error:
            self.problem = error
            self._fd = os.open(self.path if os.path.exists(self.path) else os.devnull, os.O_RDONLY)
        self._opened.callback(os.close, self._fd)
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def missing(self) -> NDArray[np.int64]:
        """Newest first. It skips the rows that `add_newest` left complete."""
        rows = min(os.fstat(self._fd).st_size // self._row.itemsize, self.memory.log.count)
        complete = self._complete_rows()
        return self._missing_from(complete if 0 <= complete <= rows else 0)

    def add_newest(self, most: int, advance: Advance) -> int:
        """Looks at every row, and notes where the first gap is. Gives how many are left."""
        epoch, missing = self.memory.store.epochs().log, self._missing_from(0)
        for note_id in missing[:most].tolist():
            self.add(note_id)
            advance(1)
        complete = int(missing[-1]) if len(missing) > most else self.memory.log.count
        if not 0 <= complete - self._complete_rows() < _ROWS_AT_ONCE:
            self.memory.disk.publish(f"{self.path}.complete", [f"{epoch} {complete}".encode()])
        return len(missing[most:])

    def drop_stale(self) -> None:
        """After another program has written the log, drops the vectors of notes that changed."""
        epoch = self.memory.refresh_between_writes().log
        with suppress(OSError), open(f"{self.path}.epoch", errors="replace") as file:
            if file.read() == epoch:
                return
        width = self._row.itemsize
        for note_id in self._changed():
            self._write(note_id, bytes(width))
        if not self.problem:
            os.ftruncate(self._fd, min(os.fstat(self._fd).st_size, self.memory.log.count * width))
            self.memory.disk.publish(f"{self.path}.epoch", [epoch.encode()])

    def add(self, note_id: int) -> None:
        log, row = self.memory.log, np.zeros(1, self._row)
        record, note = log.file.read(note_id), log.note(note_id)
        vector = self._embedder.embed_note(indexed_text(note) if note else "")
        row[0] = _checksum(record), np.clip(np.round(vector * self._scale), -127, 127)
        with nullcontext() if self.problem else traces.rows_locked(self.memory.path):
            if log.file.read(note_id) == record:  # not redacted meanwhile
                self._write(note_id, row.tobytes())

    def of(self, note_ids: Iterable[int]) -> NDArray[np.float32]:
        """Embeds those that have no vector, or have changed."""
        rows = []
        for note_id in note_ids:
            checksum = _checksum(self.memory.log.file.read(note_id)).to_bytes(4, "little")
            if not (row := self._read(note_id, 1)).startswith(checksum):
                self.add(note_id)
                row = self._read(note_id, 1)
            rows.append(row.ljust(self._row.itemsize, b"\0"))
        vectors = np.frombuffer(b"".join(rows), self._row)["vector"]
        return np.asarray(vectors / np.float32(self._scale), np.float32)

    def sum_of_newest(self, most: int) -> NDArray[np.float32]:
        rows = self._rows(max(self.memory.log.count - most, 0), most)
        return np.asarray(rows["vector"].sum(0, np.int32) / self._scale, np.float32)

    def products(self, probes: NDArray[np.float32]) -> NDArray[np.float32]:
        """A row for each probe, and a column for each note."""
        columns = np.ascontiguousarray(probes.T / np.float32(self._scale))
        count = self.memory.log.count
        products = np.zeros((len(probes), count), np.float32)
        for first, rows in self._chunks(0, count):
            chunk = rows["vector"].astype(np.float32) @ columns
            products[:, first : first + len(rows)] = chunk.T
        return products

    def _missing_from(self, start: int) -> NDArray[np.int64]:
        count = self.memory.log.count
        present = np.zeros(count - start, dtype=bool)
        for first, rows in self._chunks(start, count):
            present[first - start :][: len(rows)] = rows["checksum"] != 0
        return start + np.flatnonzero(~present)[::-1]

    def _complete_rows(self) -> int:
        """A note loses its vector only when its record changes, and that starts an epoch."""
        with suppress(OSError, ValueError), open(f"{self.path}.complete") as file:
            epoch, count = file.read().split()
            if epoch == self.memory.store.epochs().log:
                return int(count)
        return 0

    def _changed(self) -> Iterator[int]:
        for first, rows in self._chunks(0, self.memory.log.count):
            records = self.memory.log.file.records(first, first + len(rows))
            for checksum, (note_id, record) in zip(
                rows["checksum"].tolist(), records, strict=False
            ):
                if checksum not in (0, _checksum(record)):
                    yield note_id

    def _write(self, note_id: int, row: bytes) -> None:
        if self.problem:
            self._unsaved[note_id] = row
        else:
            os.pwrite(self._fd, row, note_id * len(row))

    def _chunks(self, start: int, end: int) -> Iterator[tuple[int, NDArray[np.void]]]:
        for first in range(start, end, _ROWS_AT_ONCE):
            if len(rows := self._rows(first, min(_ROWS_AT_ONCE, end - first))):
                yield first, rows

    def _rows(self, first: int, count: int) -> NDArray[np.void]:
        data = self._read(first, count)
        return np.frombuffer(data, self._row, len(data) // self._row.itemsize)

    def _read(self, first: int, count: int) -> bytes:
        width = self._row.itemsize
        data = os.pread(self._fd, count * width, first * width)
        for note_id in (each for each in self._unsaved if first <= each < first + count):
            at = (note_id - first) * width
            data = data[:at].ljust(at, b"\0") + self._unsaved[note_id] + data[at + width :]
        return data


def _checksum(record: bytes) -> int:
    return crc32(record) or 1
