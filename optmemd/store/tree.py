"""TREE/: one file of summaries per block size, each without gaps."""

import os
from collections.abc import Iterable, Iterator, Sequence

from optmemd.core.errors import Damaged
from optmemd.core.records import PLACEHOLDER, SUMMARY_WIDTH, decode_summary, encode_summary
from optmemd.machine.disk import Disk
from optmemd.store.recordfile import RECORDS_PER_READ, RecordFile

_SIZE_OF_NAME = {str(1 << level): 1 << level for level in range(1, 48)}


class Tree:
    def __init__(self, folder: str, disk: Disk) -> None:
        self.levels: dict[int, RecordFile] = {}
        self.out_of_step: set[int] = set()  # levels whose records cannot be found by position
        self._folder = f"{folder}/TREE"
        self._disk = disk

    def refresh(self) -> None:
        try:
            names = os.listdir(self._folder)
        except FileNotFoundError:
            names = []
        for size in self.levels.keys() | {_SIZE_OF_NAME.get(name, 0) for name in names} - {0}:
            level = self._level(size)
            if level.refresh():
                self.out_of_step.discard(size)
                if not _in_step(level):
                    self.out_of_step.add(size)

    def close(self) -> None:
        for level in self.levels.values():
            level.close()

    def length(self, size: int) -> int:
        return self.levels[size].count if size in self.levels else 0

    def get(self, size: int, slot: int) -> str | None:
        level = self.levels.get(size)
        return decode_summary(level.read(slot)) if level and slot < level.count else None

    def has_placeholder(self, size: int, slot: int) -> bool:
        return self._level(size).read(slot) == encode_summary(PLACEHOLDER)

    def texts(self, size: int, start: int, end: int) -> Iterator[tuple[int, str | None]]:
        for slot, record in self._level(size).records(start, end):
            yield slot, decode_summary(record)

    def append(self, size: int, texts: Sequence[str]) -> None:
        self._writable(size).append(
            b"".join(map(encode_summary, texts[at : at + RECORDS_PER_READ]))
            for at in range(0, len(texts), RECORDS_PER_READ)
        )

    def overwrite(self, size: int, texts: Iterable[tuple[int, str]]) -> None:
        self._writable(size).overwrite((slot, encode_summary(text)) for slot, text in texts)

    def cut(self, size: int, length: int) -> None:
        if length < self.length(size):
            self._writable(size).cut(length)

    def mend_tails(self, note_count: int, backups: str) -> None:
        """Sets aside torn tails, and summaries of notes that the log no longer has."""
        for size, level in self.levels.items():
            keep = min(level.count, note_count // size)
            if level.size > keep * SUMMARY_WIDTH and size not in self.out_of_step:
                level.set_aside(keep, backups)

    def require_in_step(self) -> None:
        if self.out_of_step:
            raise Damaged(
                f"{self._folder}/{min(self.out_of_step)} needs repair: its records are out of "
                "step, as after CRLF, trimmed padding or lost bytes. No summary was changed."
            )

    def _writable(self, size: int) -> RecordFile:
        self.require_in_step()
        self._disk.make_folder(self._folder)
        return self._level(size)

    def _level(self, size: int) -> RecordFile:
        if size not in self.levels:
            self.levels[size] = RecordFile(f"{self._folder}/{size}", SUMMARY_WIDTH, self._disk)
        return self.levels[size]


def _in_step(level: RecordFile) -> bool:
    tail = level.tail(SUMMARY_WIDTH)
    if b"\n" in tail and b"\0\0" not in tail:
        return False
    return not level.count or b"\n" not in level.read(level.count - 1)[:-1]
