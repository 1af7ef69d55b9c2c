"""The current summary of every block, as readers see it.

A summary is in TREE/, or is staged in STATE.db on its way there. A block can be due although
TREE/ has a record for it. Over a corrected note, only a text that is vouched for counts.
"""

from collections.abc import Callable, Iterator
from zlib import crc32

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.marks import any_within
from optmemd.memory.marks.reader import Marks
from optmemd.state.state import State
from optmemd.state.summaries import Level
from optmemd.store.store import Store

_NO_LEVEL = Level()
_LARGEST_PAGE = 4096


def checksum(text: str) -> int:
    return crc32(text.encode())


class Summaries:
    def __init__(self, store: Store, state: State, marks: Marks) -> None:
        self.levels: dict[int, Level] = {}
        self.cut_by_another: Block | None = None  # counts as forgotten, with its ancestors
        self._store, self._log, self._tree = store, store.log, store.tree
        self._state, self._marks = state, marks

    def refresh(self) -> None:
        self.read_levels()
        lost = [
            Block.at(size, self._tree.length(size))
            for size, level in self.levels.items()
            if self._tree.length(size) < min(level.length, self._log.count // size)
            and size not in self._tree.out_of_step
        ]
        self.cut_by_another = min(lost, default=None)

    def read_levels(self) -> None:
        self.levels = self._state.summaries.levels()

    def get(self, block: Block) -> str | None:
        lost = self.cut_by_another
        if block.first + block.size > self._log.count or lost and block.contains(lost):
            return None
        text = self.stored(block)
        return text if text and self.is_trusted(block, text) else None

    def stored(self, block: Block) -> str | None:
        """The text that the store has for the block, whether or not it can be trusted."""
        size, slot = block.size, block.first // block.size
        level = self.levels.get(size, _NO_LEVEL)
        is_cut_off = level.must_be_cut and slot >= level.length
        text = None if is_cut_off else self._tree.get(size, slot)
        if level.has_staged and (text is None or slot < level.length):
            staged = self._state.summaries.staged_at(block)
            if staged and staged.anchor == self.anchor(block):
                return staged.text
        return text

    def is_trusted(self, block: Block, text: str) -> bool:
        known = self._marks.known
        if known.outdated and any_within(known.outdated, block) and not self.predate_vouching:
            return False
        if not known.corrections.any_in(block):
            return not self.is_due(block)
        if self.predate_vouching:
            return True
        return self._state.summaries.vouched_checksum(block) == checksum(text)

    @property
    def predate_vouching(self) -> bool:
        """Whether STATE.db is of revision 1, in which a correction only dropped summaries."""
        return self._state.revision == 1 and not self._store.marks.file.size

    def is_due(self, block: Block) -> bool:
        level = self.levels.get(block.size, _NO_LEVEL)
        return level.has_due and self._state.summaries.is_due(block)

    def in_tree(self, size: int) -> int:
        """How many records of this size's file count."""
        length = min(self._tree.length(size), self._log.count // size)
        level = self.levels.get(size, _NO_LEVEL)
        return min(length, level.length) if level.must_be_cut else length

    def anchor(self, block: Block) -> int:
        """A checksum that ties a staged summary to its notes, in case the log is replaced."""
        return self._log.checksum(block.end - 1)

    def of_size(self, size: int, start: int = 0) -> Iterator[tuple[Block, str]]:
        """Every summary of one level from slot `start`, oldest first."""
        in_tree = self.in_tree(size)
        known = self._marks.known
        special = {note_id // size for note_id in (*known.corrections.corrected, *known.outdated)}
        special.update(self._due(size, start), self.staged_slots(size, start))
        for slot, text in self._tree.texts(size, start, in_tree):
            block = Block.at(size, slot)
            if slot in special or self.cut_by_another:
                text = self.get(block)
            if text:
                yield block, text
        for slot in self.staged_slots(size, max(start, in_tree)):
            block = Block.at(size, slot)
            if text := self.get(block):
                yield block, text

    def missing(self, size: int) -> Iterator[Block]:
        """The complete blocks of one level that have no summary, oldest first."""
        start, end = self.in_tree(size), self._log.count // size
        for slot in self._due(size, 0):
            if slot >= start:
                break
            yield Block.at(size, slot)
        for slot in self.staged_slots(size, start):
            yield from (Block.at(size, gap) for gap in range(start, min(slot, end)))
            start = slot + 1
        yield from (Block.at(size, gap) for gap in range(start, end))

    def count_missing(self) -> int:
        total, tables = 0, self._state.summaries
        for size in level_sizes(self._log.count):
            start, end = self.in_tree(size), self._log.count // size
            total += end - start
            level = self.levels.get(size, _NO_LEVEL)
            if level.has_staged:
                total -= tables.count_staged(size, start, end)
            if level.has_due:
                total += tables.count_due(size, start)
        return total

    def _due(self, size: int, start: int) -> Iterator[int]:
        if self.levels.get(size, _NO_LEVEL).has_due:
            yield from _paged(self._state.summaries.due_slots, size, start)

    def staged_slots(self, size: int, start: int) -> Iterator[int]:
        if self.levels.get(size, _NO_LEVEL).has_staged:
            yield from _paged(self._state.summaries.staged_slots, size, start)


def _paged(slots: Callable[[int, int, int], list[int]], size: int, start: int) -> Iterator[int]:
    limit = 16  # most callers want only the first few
    while page := slots(size, start, limit):
        yield from page
        start, limit = page[-1] + 1, min(limit * 4, _LARGEST_PAGE)
