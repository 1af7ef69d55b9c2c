"""Which blocks a wake shows, and where a long wake is cut into parts."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from heapq import heappop, heappush

from optmemd.core.blocks import Block

Age = Callable[[Block], int]  # how many notes are newer than all of a block's


def coarsest(count: int) -> list[Block]:
    """One tile per set bit of `count`, largest first."""
    sizes = [1 << bit for bit in reversed(range(count.bit_length())) if count >> bit & 1]
    return [Block(size, count & -2 * size) for size in sizes]


@lru_cache(maxsize=32)
def tiling(count: int, budget: int) -> tuple[Block, ...]:
    """At most `budget` tiles over `count` notes, oldest first and finer towards the present.

    Where even the coarsest tiling exceeds the budget, that is the answer.
    """
    if count <= budget:
        return tuple(Block(1, first) for first in range(count))

    def age(block: Block) -> int:
        return count - block.first - block.size

    tiles = _split_coarsest_first(coarsest(count), budget, age)
    return _by_id(_split_newest_first(tiles, budget, age, most_notes=budget))


def tiling_by_age(count: int, budget: int, age: Age) -> tuple[Block, ...]:
    """Like `tiling`, but finer towards the newest notes, wherever they lie.

    Scattered notes cost more lines, which older tiles give up.
    """
    in_full = len([tile for tile in tiling(count, budget) if tile.size == 1])
    tiles = _split_newest_first(coarsest(count), budget, age, most_notes=in_full)
    tiles = _split_coarsest_first(tiles, budget, age)
    return _by_id(_split_newest_first(tiles, budget, age, most_notes=budget))


def without_gone(
    tiles: Sequence[Block], budget: int, gone: Sequence[int], age: Age
) -> Sequence[Block]:
    """Leaves out the notes in `gone`, which is sorted, and uses their lines by the same rules.

    It only ever splits, so no other note loses its line. `age` must not count those notes.
    """
    tiles = _split_coarsest_first(narrowed(tiles, gone), budget, age, gone)
    return _by_id(_split_newest_first(tiles, budget, age, budget, gone))


def with_newest_note(
    tiles: Sequence[Block], budget: int, gone: Sequence[int], age: Age
) -> Sequence[Block]:
    """Splits until the newest note that is not gone is a tile, if the budget allows."""
    return _by_id(_split_newest_first(list(tiles), budget, age, 1, gone))


def narrowed(blocks: Sequence[Block], gone: Sequence[int]) -> list[Block]:
    """For each block with notes that are not gone, the smallest block that holds them all."""
    if not gone:
        return list(blocks)
    smallest = []
    for block in blocks:
        if not (notes := _notes_in(block, gone)):
            continue
        while block.size > 1 and notes <= block.size // 2:
            older, newer = block.halves()
            if 0 < (in_older := _notes_in(older, gone)) < notes:
                break
            block = older if in_older else newer
        smallest.append(block)
    return smallest


def _notes_in(block: Block, gone: Sequence[int]) -> int:
    return block.size - bisect_left(gone, block.end) + bisect_left(gone, block.first)


def _split_newest_first(
    tiles: list[Block], budget: int, age: Age, most_notes: int, gone: Sequence[int] = ()
) -> list[Block]:
    """Until the budget is used, or that many of the newest notes are tiles."""
    if len(tiles) >= budget:
        return tiles
    heap = sorted((age(tile), tile) for tile in tiles)
    notes: list[Block] = []
    while heap and len(heap) + len(notes) < budget and len(notes) < most_notes:
        _, tile = heappop(heap)
        if tile.size == 1:
            notes.append(tile)
            continue
        for half in narrowed(tile.halves(), gone):
            heappush(heap, (age(half), half))
    return notes + [tile for _, tile in heap]


def _split_coarsest_first(
    tiles: list[Block], budget: int, age: Age, gone: Sequence[int] = ()
) -> list[Block]:
    # A half is never coarser than its block, so lowering the threshold is popping a heap.
    # Division rounds correctly, which makes equal ratios equal floats.
    def ranked(tile: Block) -> tuple[float, Block]:
        size = _notes_in(tile, gone) if gone else tile.size
        return -size / (age(tile) + size), tile

    heap = sorted(ranked(tile) for tile in tiles if tile.size > 1)
    notes = [tile for tile in tiles if tile.size == 1]
    while heap:
        threshold, before, notes_before = heap[0][0], heap.copy(), len(notes)
        while heap and heap[0][0] == threshold:
            for half in narrowed(heappop(heap)[1].halves(), gone):
                if half.size == 1:
                    notes.append(half)
                else:
                    heappush(heap, ranked(half))
        if len(heap) + len(notes) > budget:
            return notes[:notes_before] + [tile for _, tile in before]
    return notes


def _by_id(tiles: list[Block]) -> tuple[Block, ...]:
    return tuple(sorted(tiles, key=lambda tile: tile.first))


def cut_into_parts(line_bytes: Sequence[int], max_bytes: int, max_lines: int) -> list[range]:
    """Greedy parts. A line larger than `max_bytes` gets a part of its own."""
    parts, start, used = [], 0, 0
    for position, size in enumerate(line_bytes):
        if position > start and (used + size > max_bytes or position - start == max_lines):
            parts.append(range(start, position))
            start, used = position, 0
        used += size
    return [*parts, range(start, len(line_bytes))]
