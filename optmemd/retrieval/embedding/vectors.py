"""One vector per note, in a flat file where a note's id is its position."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from optmemd.core.progress import Advance
from optmemd.machine.lock import locked
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding.model import Embedder
from optmemd.retrieval.memories import key_of

MIN_SIMILARITY = 0.15  # below this, unrelated sentences
_RUNNER_UP_SIMILARITY = 0.1  # enough, once some note is related
_SCALE = 254  # no component of a unit vector this long comes near a half
_ROWS_AT_ONCE = 384  # as floats, these stay in the processor's cache
_MEAN_SAMPLE = 2000
_MEAN_PRIOR = 20  # the mean of a few notes would be most of each of them


class Vectors:
    """A row is a checksum of the note's record, or 0 if it has no vector, then int8 components."""

    def __init__(self, memory: Memory, folder: str, model: str, embedder: Embedder) -> None:
        self._memory, self._embedder = memory, embedder
        self._row = np.dtype([("checksum", "<u4"), ("vector", "i1", embedder.dimensions)])
        self._folder = folder
        name = f"vectors-1-{crc32(model.encode()):08x}-{self._row.itemsize}"
        self._path = f"{self._folder}/{name}"

    def __enter__(self) -> Self:
        self._fd = self._memory.disk.open_for_writing(self._path)
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def missing(self) -> NDArray[np.int64]:
        """Newest first. It skips the rows that `add_newest` left complete."""
        rows = min(os.fstat(self._fd).st_size // self._row.itemsize, self._memory.log.count)
        complete = self._complete_rows()
        return self._missing_from(complete if 0 <= complete <= rows else 0)

    def add_newest(self, most: int, advance: Advance) -> int:
        """Looks at every row, and notes where the first gap is. Gives how many are left."""
        epoch, missing = self._memory.store.epochs().log, self._missing_from(0)
        for note_id in missing[:most].tolist():
            self.add(note_id)
            advance(1)
        complete = int(missing[-1]) if len(missing) > most else self._memory.log.count
        if not 0 <= complete - self._complete_rows() < _ROWS_AT_ONCE:
            self._memory.disk.publish(f"{self._path}.complete", [f"{epoch} {complete}".encode()])
        return len(missing[most:])

    def drop_stale(self) -> None:
        """After another program has written the log, drops the vectors of notes that changed."""
        epoch = self._memory.refresh_between_writes().log
        with suppress(OSError), open(f"{self._path}.epoch", errors="replace") as file:
            if file.read() == epoch:
                return
        self._drop(self._changed(), epoch)

    def add(self, note_id: int) -> None:
        log, row = self._memory.log, np.zeros(1, self._row)
        record, note = log.file.read(note_id), log.note(note_id)
        vector = self._embedder.embed(note.text if note else "")
        row[0] = _checksum(record), np.clip(np.round(vector * _SCALE), -127, 127)
        self._keep(note_id, record, row.tobytes())

    def of(self, note_id: int) -> NDArray[np.float32]:
        """Embeds the note if it has no vector, or has changed."""
        checksum = _checksum(self._memory.log.file.read(note_id)).to_bytes(4, "little")
        width = self._row.itemsize
        if not self._read(note_id, 1).startswith(checksum):
            self.add(note_id)
        row = self._read(note_id, 1).ljust(width, b"\0")
        return np.asarray(np.frombuffer(row, np.int8, offset=len(checksum)) / _SCALE, np.float32)

    def sample(self, total: int) -> NDArray[np.int8]:
        """Its share of the newest vectors, among memories that have `total` notes together."""
        count = self._memory.log.count
        share = -(-_MEAN_SAMPLE * count // max(total, 1))
        return self._rows(max(count - share, 0), share)["vector"]

    def products(self, probes: NDArray[np.float32]) -> NDArray[np.float32]:
        """A row for each probe, and a column for each note."""
        columns = np.ascontiguousarray(probes.T)
        count = self._memory.log.count
        products = np.zeros((len(probes), count), np.float32)
        for first, rows in self._chunks(0, count):
            chunk = rows["vector"].astype(np.float32) @ columns
            products[:, first : first + len(rows)] = chunk.T
        return products

    def _missing_from(self, start: int) -> NDArray[np.int64]:
        count = self._memory.log.count
        present = np.zeros(count - start, dtype=bool)
        for first, rows in self._chunks(start, count):
            present[first - start :][: len(rows)] = rows["checksum"] != 0
        return start + np.flatnonzero(~present)[::-1]

    def _complete_rows(self) -> int:
        """A note loses its vector only when its record changes, and that starts an epoch."""
        with suppress(OSError, ValueError), open(f"{self._path}.complete") as file:
            epoch, count = file.read().split()
            if epoch == self._memory.store.epochs().log:
                return int(count)
        return 0

    def _changed(self) -> Iterator[int]:
        for first, rows in self._chunks(0, self._memory.log.count):
            records = self._memory.log.file.records(first, first + len(rows))
            for checksum, (note_id, record) in zip(
                rows["checksum"].tolist(), records, strict=False
            ):
                if checksum not in (0, _checksum(record)):
                    yield note_id

    def _drop(self, note_ids: Iterable[int], epoch: str) -> None:
        width = self._row.itemsize
        for note_id in note_ids:
            os.pwrite(self._fd, bytes(width), note_id * width)
        os.ftruncate(self._fd, min(os.fstat(self._fd).st_size, self._memory.log.count * width))
        self._memory.disk.publish(f"{self._path}.epoch", [epoch.encode()])

    def _keep(self, note_id: int, record: bytes, row: bytes) -> None:
        with locked(f"{self._folder}/vectors.lock", 5):
            if self._memory.log.file.read(note_id) == record:  # not redacted meanwhile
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
        return os.pread(self._fd, count * width, first * width)


class ReadOnlyVectors(Vectors):
    """For a cache that cannot be written. What would change in the file is kept in this object."""

    def __init__(self, memory: Memory, folder: str, model: str, embedder: Embedder) -> None:
        super().__init__(memory, folder, model, embedder)
        self._own_rows: dict[int, bytes] = {}

    def __enter__(self) -> Self:
        self._fd = os.open(self._path if os.path.exists(self._path) else os.devnull, os.O_RDONLY)
        return self

    def again(self, memory: Memory) -> Self:
        """For the same memory, which may have been closed and opened since."""
        self._memory = memory
        return self

    def _drop(self, note_ids: Iterable[int], epoch: str) -> None:
        self._own_rows |= dict.fromkeys(note_ids, bytes(self._row.itemsize))

    def _keep(self, note_id: int, record: bytes, row: bytes) -> None:
        self._own_rows[note_id] = row

    def _read(self, first: int, count: int) -> bytes:
        width = self._row.itemsize
        data = bytearray(super()._read(first, count).ljust(count * width, b"\0"))
        for note_id in self._own_rows.keys() & range(first, first + count):
            at = (note_id - first) * width
            data[at : at + width] = self._own_rows[note_id]
        return bytes(data)


class Comparison:
    """Of a query with the notes of any number of memories. What all have in common is taken out."""

    def __init__(self, asked: NDArray[np.float32], samples: Sequence[NDArray[np.int8]]) -> None:
        sample = np.concatenate(samples)
        self._asked = asked
        self._mean = (sample.sum(0, np.int32) / _SCALE / (len(sample) + _MEAN_PRIOR)).astype(
            np.float32
        )
        self._products: list[NDArray[np.float32]] = []

    def add(self, vectors: Vectors) -> None:
        """Each memory's, in the order of their positions."""
        probes = np.stack([self._asked, self._mean]) / np.float32(_SCALE)
        self._products.append(vectors.products(probes.astype(np.float32)))

    def best_cosine(self) -> float:
        return max((float(each[0].max()) for each in self._products if each.size), default=0)

    def closest(self, most: int) -> dict[int, float]:
        """By key, scored from 0 to 1."""
        asked, mean = self._asked, self._mean
        cosine, with_mean = np.concatenate(self._products, axis=1)
        if self.best_cosine() < MIN_SIMILARITY:
            return {}
        distance = np.sqrt(np.maximum(1 - 2 * with_mean + mean @ mean, 1e-3))
        centred = (cosine - with_mean - (asked - mean) @ mean) / distance
        scores = (centred - centred.min() + 1e-6) / (np.ptp(centred) + 1e-6)
        rows = np.flatnonzero(cosine >= _RUNNER_UP_SIMILARITY)
        if len(rows) > most:
            rows = rows[np.argpartition(-scores[rows], most)[:most]]
        counts = [each.shape[1] for each in self._products]
        keys = np.concatenate([key_of(at, 0) + np.arange(n) for at, n in enumerate(counts)])
        return dict(zip(keys[rows].tolist(), scores[rows].tolist(), strict=True))


def _checksum(record: bytes) -> int:
    return crc32(record) or 1
