"""Which blocks lack a summary, and which of them can be written now."""

from collections.abc import Iterator, Sequence

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block, level_sizes
from optmemd.core.tiling import tiling
from optmemd.memory.layout import hook_lines, wake_layout
from optmemd.store.store import Store


def can_build(store: Store, block: Block) -> bool:
    if block.end > store.log.count:
        return False
    return block.size <= LARGEST_FROM_NOTES or all(map(store.summaries.get, block.halves()))


def buildable_under(store: Store, block: Block) -> Iterator[Block]:
    """For a block without a summary: itself, or else what it is waiting for."""
    if can_build(store, block):
        yield block
        return
    for half in block.halves():
        if not store.summaries.get(half):
            yield from buildable_under(store, half)


def smallest_first(store: Store) -> Iterator[Block]:
    """The original's order. A block can come twice: for itself, and for its parent."""
    for size in level_sizes(store.log.count):
        for block in store.summaries.missing(size):
            yield from buildable_under(store, block)


def needed_now(store: Store, tiles: Sequence[Block]) -> list[Block]:
    """The tiles that a wake would show as stand-ins."""
    return [tile for tile in tiles if tile.size > 1 and not store.summaries.has(tile)]


def needed_soon(store: Store, tiles: Sequence[Block]) -> Iterator[Block]:
    """Blocks that later wakes will show in place of today's tiles, the least coarse first."""
    count, above = store.log.count, set[Block]()
    for tile in tiles:
        for ancestor in tile.ancestors(count):
            if ancestor in above:
                break
            above.add(ancestor)
    threshold = max(
        (tile.size / (count - tile.first) for tile in tiles if tile.size > 1), default=1
    )
    for block in sorted(above, key=lambda block: (block.first + block.size / threshold, block)):
        if not store.summaries.has(block):
            yield from buildable_under(store, block)


def most_urgent_first(store: Store, tiles: Sequence[Block]) -> Iterator[Block]:
    """Everything that can be built. A block can come more than once."""
    for tile in needed_now(store, tiles):
        yield from buildable_under(store, tile)
    yield from needed_soon(store, tiles)
    yield from smallest_first(store)


def wake_tiles(store: Store) -> Sequence[Block]:
    """What a wake shows now, and what a session-start hook does."""
    count, fewer = store.log.count, hook_lines(store)
    tiles = wake_layout(store, count).tiles
    return list(dict.fromkeys([*tiles, *tiling(count, fewer)])) if fewer else tiles
