"""Which blocks lack a summary, and which of them can be written now."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block, level_sizes
from optmemd.core.tiling import narrowed
from optmemd.memory.kept import while_unchanged
from optmemd.memory.memory import Memory
from optmemd.memory.wake.budget import Budget, recent_budgets, wake_layout


class Shown(NamedTuple):
    tiles: Sequence[Block]  # the finest tiling first
    stand_ins: Sequence[Block]


def can_build(memory: Memory, block: Block) -> bool:
    if block.end > memory.log.count:
        return False
    return block.size <= LARGEST_FROM_NOTES or all(map(memory.summaries.get, block.halves()))


def to_ask_for(memory: Memory, block: Block) -> Iterator[Block]:
    """For a block without a summary: itself, or else what it is waiting for.

    Over a correction it is the whole chain, from the bottom up.
    """
    if can_build(memory, block):
        yield block
        return
    for half in block.halves():
        if not memory.summaries.get(half):
            yield from to_ask_for(memory, half)
    if memory.corrections.any_in(block):
        yield block


def smallest_first(memory: Memory) -> Iterator[Block]:
    """What can be built, in the original's order. A block can come more than once."""
    for size in level_sizes(memory.log.count):
        for block in memory.summaries.missing(size):
            yield from (each for each in to_ask_for(memory, block) if can_build(memory, each))


def for_the_wake(memory: Memory) -> Iterator[Block]:
    """What to ask for, so that no wake has a stand-in. A block comes after those within it."""
    for tile in shown_by_wakes(memory).stand_ins:
        yield from to_ask_for(memory, tile)


def needed_soon(memory: Memory, tiles: Sequence[Block]) -> Iterator[Block]:
    """Blocks that later wakes will show in place of today's tiles, the least coarse first."""
    count, above = memory.log.count, set[Block]()
    for tile in tiles:
        for ancestor in tile.ancestors(count):
            if ancestor in above:
                break
            above.add(ancestor)
    age = memory.store.dates.timeline().age
    threshold = max(
        (tile.size / (age(tile) + tile.size) for tile in tiles if tile.size > 1), default=1
    )

    def notes_until_shown(block: Block) -> float:
        return block.size / threshold - age(block) - block.size

    for block in sorted(above, key=lambda block: (notes_until_shown(block), block)):
        can_be_a_tile = narrowed([block], memory.corrections.withdrawn) == [block]
        if can_be_a_tile and not memory.summaries.get(block):
            yield from to_ask_for(memory, block)


def most_urgent_first(memory: Memory) -> Iterator[Block]:
    """Everything that can be built, and chains. A block can come more than once."""
    tiles, stand_ins = shown_by_wakes(memory)
    for tile in stand_ins:
        yield from to_ask_for(memory, tile)
    yield from needed_soon(memory, tiles)
    yield from smallest_first(memory)


def shown_by_wakes(memory: Memory) -> Shown:
    """What a wake shows now, and what a session-start hook does."""
    memory.store.dates.save()
    return _shown_within(memory, *recent_budgets(memory).values())


@while_unchanged  # each note in a project asks this of the global memory too
def _shown_within(memory: Memory, *budgets: Budget) -> Shown:
    # A project is never woken alone, so it has the lines that it had last.
    shares = {each.lines for each in budgets if memory.root or not each.bytes}
    if not (memory.root and shares):
        shares.add(memory.config.wake_lines)
    tiles: list[Block] = []
    for lines in sorted(shares, reverse=True):
        tiles += wake_layout(memory, memory.log.count, min(lines, memory.config.wake_lines)).tiles
    for budget in sorted(budgets, key=lambda each: -each.bytes):
        if budget.bytes:
            from optmemd.memory.wake.layout import hook_tiles

            tiles += hook_tiles(memory, budget, tiles)
    tiles = list(dict.fromkeys(tiles))
    return Shown(tiles, [t for t in tiles if t.size > 1 and not memory.summaries.get(t)])
