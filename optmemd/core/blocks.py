"""Aligned power-of-two ranges of note ids: the nodes of the summary tree."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.names import split_id
from optmemd.core.text import is_number, quoted

LARGEST_FROM_NOTES = 16  # larger blocks are summarised from their halves


# Its annotations are not deferred: NamedTuple would compile each, which slows every start.
class Block(NamedTuple):
    """Sorts smallest first, then oldest. Size 1 is a single note."""

    size: int
    first: int

    @classmethod
    def at(cls, size: int, slot: int) -> "Block":
        return cls(size, slot * size)

    @classmethod
    def parse(cls, name: str) -> "Block":
        """A project's name before it is passed over: the caller has chosen the memory by it."""
        first, _, last = split_id(name)[1].removeprefix("#").partition("-")
        if is_number(first) and is_number(last):
            size = int(last) - int(first) + 1
            if size >= 2 and size.bit_count() == 1 and int(first) % size == 0:
                return cls(size, int(first))
        raise MemoError(
            f"{quoted(name)} is not a block. A block is a range such as 0-1 or 16-31: its size is "
            "a power of two and it starts at a multiple of its size. Copy one from a wake."
        )

    def __str__(self) -> str:
        return f"{self.first}-{self.end - 1}"

    @property
    def end(self) -> int:
        return self.first + self.size

    @property
    def slot(self) -> int:
        """The record's position in the tree file of this size."""
        return self.first // self.size

    @property
    def parent(self) -> "Block":
        return Block.at(self.size * 2, self.slot // 2)

    def halves(self) -> "tuple[Block, Block]":
        half = self.size // 2
        return Block(half, self.first), Block(half, self.first + half)

    def contains(self, other: "Block") -> bool:
        return self.first <= other.first and other.end <= self.end

    def ancestors(self, count: int) -> "Iterator[Block]":
        """The larger blocks around this one that are complete in a log of `count` notes."""
        block = self.parent
        while block.end <= count:
            yield block
            block = block.parent


def level_sizes(count: int) -> list[int]:
    """The block sizes of which a log of `count` notes has at least one."""
    return [1 << level for level in range(1, count.bit_length())]


def blocks_over(note_ids: Iterable[int], count: int) -> list[Block]:
    """The complete blocks that hold any of these notes, smallest first."""
    blocks, slots = [], set(note_ids)
    for size in level_sizes(count):
        slots = {slot // 2 for slot in slots}
        blocks += [Block(size, slot * size) for slot in sorted(slots) if slot < count // size]
    return blocks
