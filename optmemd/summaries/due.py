"""Which blocks lack a summary, and which of them can be written now."""

from collections.abc import Iterator

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block, level_sizes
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
