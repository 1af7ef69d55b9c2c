"""Which blocks a wake shows, and where a long wake is cut into parts."""

from collections.abc import Sequence
from functools import lru_cache
from heapq import heapify, heappop, heappush

from optmemd.core.blocks import Block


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
    tiles = _split_coarsest_first(count, budget)
    newest_notes: list[Block] = []
    while len(tiles) + len(newest_notes) < budget:
        tile = tiles.pop()
        if tile.size == 1:
            newest_notes.append(tile)
        else:
            tiles.extend(tile.halves())
    return (*tiles, *reversed(newest_notes))


def _split_coarsest_first(count: int, budget: int) -> list[Block]:
    # A half is never coarser than its block, so lowering the threshold is popping a heap.
    # Sizes are powers of two, which makes equal ratios equal floats.
    heap = [(-size / (count - first), first, size) for size, first in coarsest(count)]
    heapify(heap)
    notes: list[tuple[float, int, int]] = []
    while heap:
        threshold, before = heap[0][0], heap + notes
        while heap and heap[0][0] == threshold:
            _, first, size = tile = heappop(heap)
            if size == 1:
                notes.append(tile)
                continue
            half = size // 2
            heappush(heap, (-half / (count - first), first, half))
            heappush(heap, (-half / (count - first - half), first + half, half))
        if len(heap) + len(notes) > budget:
            heap, notes = before, []
            break
    return [Block(size, first) for first, size in sorted(tile[1:] for tile in heap + notes)]


def cut_into_parts(line_bytes: Sequence[int], max_bytes: int, max_lines: int) -> list[range]:
    """Greedy parts. A line larger than `max_bytes` gets a part of its own."""
    parts, start, used = [], 0, 0
    for position, size in enumerate(line_bytes):
        if position > start and (used + size > max_bytes or position - start == max_lines):
            parts.append(range(start, position))
            start, used = position, 0
        used += size
    return [*parts, range(start, len(line_bytes))]
