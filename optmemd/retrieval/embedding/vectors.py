"""The vectors of notes and of their cues, in flat files where a note's id is its position."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from functools import reduce
from itertools import islice
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from optmemd.core.progress import Advance, unwatched
from optmemd.machine import traces
from optmemd.memory.details import cues_of
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding.model import Embedder, Vector, second_core
from optmemd.retrieval.index.log_index import cache_folder

_ROWS_AT_ONCE = 384  # as floats, these stay in the processor's cache
_WORTH_TWO_CORES = 30_000  # rows
_NOTES_AT_ONCE = 50  # of a backlog
_MOST_FOLLOWED = 1000  # with more changes, it is quicker to look at the notes that have cues
_MOST_RECHECKED = 16  # notes whose cues each call compares, before a write spares it that


class Vectors:
    """A row is a checksum of the note's record, or 0 if it has no vector, then int8 components.

    Where the cache cannot be written, as in a sandbox, changed rows are kept in memory.
    """

    NAME, PER_ROW = "", 1

    def __init__(self, memory: Memory, embedder: Embedder) -> None:
        self.memory, self._embedder = memory, embedder
        self._unsaved: dict[int, bytes] = {}
        self._scale = embedder.profile.scale
        self._step = -(-_ROWS_AT_ONCE // self.PER_ROW)
        shape = (self.PER_ROW, embedder.dimensions)
        self._row = np.dtype([("checksum", "<u4"), ("vectors", "i1", shape)])
        self.family = f"vectors-2-{embedder.checksum:08x}"  # how this model's files start
        self.path = traces.row_file(memory.path, self.family + self.NAME, self._row.itemsize)
        self.problem: OSError | None = None  # why the file cannot be written
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._opened.enter_context(cache_folder(self.memory, os.path.dirname(self.path)))
            self._fd = self.memory.disk.open_for_writing(self.path)
        except OSError as error:
            self.problem = error
            self._fd = os.open(self.path if os.path.exists(self.path) else os.devnull, os.O_RDONLY)
        self._opened.callback(os.close, self._fd)
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def missing(self, most: int) -> list[int]:
        """Newest first; if over `most`, maybe not all. It skips what `add_newest` left complete."""
        rows = min(os.fstat(self._fd).st_size // self._row.itemsize, self.memory.log.count)
        complete = self._complete_rows()
        return list(self._missing_from(complete if 0 <= complete <= rows else 0).tolist())

    def add_newest(self, most: int, advance: Advance) -> int:
        """Looks at every row, and notes where the first gap is. Gives how many are left."""
        epoch, missing = self.memory.store.epochs().log, self._missing_from(0)
        self._add_backlog(missing[:most].tolist(), advance)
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
        checksum = self._checksum_of(note_id)
        self._put(note_id, checksum, map(self._embedder.embed_note, self._texts_of(note_id)))

    def _add_backlog(self, note_ids: Sequence[int], advance: Advance) -> None:
        for start in range(0, len(note_ids), _NOTES_AT_ONCE):
            some = note_ids[start : start + _NOTES_AT_ONCE]
            notes = [(each, self._checksum_of(each), self._texts_of(each)) for each in some]
            vectors = iter(self._embedder.embed_backlog([t for *_, own in notes for t in own]))
            for note_id, checksum, texts in notes:
                self._put(note_id, checksum, islice(vectors, len(texts)))
            advance(len(some))

    def _put(self, note_id: int, checksum: int, vectors: Iterable[Vector]) -> None:
        row = np.zeros(1, self._row)
        row["checksum"] = checksum
        for at, vector in enumerate(vectors):
            row["vectors"][0, at] = np.clip(np.round(vector * self._scale), -127, 127)
        with nullcontext() if self.problem else traces.rows_locked(self.memory.path):
            if self._checksum_of(note_id) == checksum:  # not redacted meanwhile
                self._write(note_id, row.tobytes())

    def of(self, note_ids: Iterable[int]) -> NDArray[np.float32]:
        """The vectors in each note's row. Embeds those that have none, or have changed."""
        rows = []
        for note_id in note_ids:
            if not (row := self._current_row(note_id)):
                self.add(note_id)
            rows.append(row or self._whole_row(note_id))
        vectors = np.frombuffer(b"".join(rows), self._row)["vectors"]
        return np.asarray(vectors / np.float32(self._scale))

    def sum_of_newest(self, most: int) -> NDArray[np.float32]:
        rows = self._rows(max(self.memory.log.count - most, 0), most)
        return np.asarray(rows["vectors"][:, 0].sum(0, np.int32) / self._scale, np.float32)

    def products(self, probes: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each note, the greatest product of one of its vectors with a probe."""
        columns = np.ascontiguousarray(probes.T / np.float32(self._scale))
        count = self.memory.log.count
        products = np.zeros((count * self.PER_ROW, len(probes)), np.float32)

        def fill(start: int, end: int) -> None:
            floats = np.empty((self._step, self.PER_ROW, len(columns)), np.float32)
            for first, rows in self._chunks(start, end):
                if np.count_nonzero(rows["checksum"]):
                    floats[: len(rows)] = rows["vectors"]
                    vectors = floats[: len(rows)].reshape(-1, len(columns))
                    np.dot(vectors, columns, out=products[first * self.PER_ROW :][: len(vectors)])

        if os.fstat(self._fd).st_size < _WORTH_TWO_CORES * self._row.itemsize:
            fill(0, count)
        else:
            half = count // 2 // self._step * self._step
            older = second_core.submit(fill, 0, half)
            try:
                fill(half, count)
            finally:
                older.result()
        return np.asarray(reduce(np.maximum, products.reshape(count, self.PER_ROW * len(probes)).T))

    def _texts_of(self, note_id: int) -> list[str]:
        note = self.memory.log.note(note_id)
        return [note.text if note else ""]

    def _checksum_of(self, note_id: int) -> int:
        """That which the note's row should have."""
        return _checksum(self.memory.log.file.read(note_id))

    def _current_row(self, note_id: int) -> bytes | None:
        row = self._whole_row(note_id)
        return row if int.from_bytes(row[:4], "little") == self._checksum_of(note_id) else None

    def _whole_row(self, note_id: int) -> bytes:
        return self._read(note_id, 1).ljust(self._row.itemsize, b"\0")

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
        if not self._unsaved:
            end = min(end, os.fstat(self._fd).st_size // self._row.itemsize)
        for first in range(start, end, self._step):
            if len(rows := self._rows(first, min(self._step, end - first))):
                yield first, rows

    def _rows(self, first: int, count: int) -> NDArray[np.void]:
        data = self._read(first, count)
        return np.frombuffer(data, self._row, len(data) // self._row.itemsize)

    def _read(self, first: int, count: int) -> bytes:
        width = self._row.itemsize
        data = os.pread(self._fd, count * width, first * width)
        for note_id in [each for each in self._unsaved if first <= each < first + count]:
            at = (note_id - first) * width
            data = data[:at].ljust(at, b"\0") + self._unsaved[note_id] + data[at + width :]
        return data


class CueVectors(Vectors):
    """A row has a vector for each cue, and zeros for the rest. Notes without cues leave holes."""

    NAME, PER_ROW = "-cues", 3

    def missing(self, most: int) -> list[int]:
        """If there are none, it notes how far the details were read."""
        details, epoch = self.memory.store.details, self.memory.store.epochs().log
        cursor, count = details.cursor(), self.memory.log.count
        suspects = self._changed_lately(epoch)
        is_worth_noting = cursor if suspects is None else len(suspects) > _MOST_RECHECKED
        if suspects is None:
            present = (at + np.flatnonzero(rows["checksum"]) for at, rows in self._chunks(0, count))
            embedded = {note_id for each in present for note_id in each.tolist()}
            suspects = [*sorted(details.ids_with("when") - embedded, reverse=True), *embedded]
        stale = (each for each in suspects if each < count and not self._current_row(each))
        missing = list(islice(stale, most + 1))
        if is_worth_noting and not (missing or self.problem):
            with suppress(OSError):
                self.memory.disk.publish(f"{self.path}.complete", [f"{epoch} {cursor}".encode()])
        return missing

    def add_newest(self, most: int, advance: Advance) -> int:
        self._add_backlog(self.missing(most)[:most], unwatched)
        return len(self.missing(0))

    def drop_stale(self) -> None:
        """A new epoch makes `missing` look at every row."""

    def _changed_lately(self, epoch: str) -> list[int] | None:
        """The notes whose details were set since all was complete. None if any may have been."""
        with suppress(OSError, ValueError), open(f"{self.path}.complete") as file:
            saved_epoch, _, cursor = file.read().partition(" ")
            changed = self.memory.store.details.changed_since(cursor)
            if saved_epoch == epoch and changed is not None:
                note_ids = list(islice(changed, _MOST_FOLLOWED))
                return sorted(set(note_ids)) if len(note_ids) < _MOST_FOLLOWED else None
        return None

    def _texts_of(self, note_id: int) -> list[str]:
        cues, last = cues_of(self.memory, note_id), self.PER_ROW - 1
        return [*cues[:last], "; ".join(cues[last:])][: len(cues)]

    def _checksum_of(self, note_id: int) -> int:
        texts = self._texts_of(note_id)
        return _checksum(repr(texts).encode()) if texts else 0


def _checksum(record: bytes) -> int:
    return crc32(record) or 1
