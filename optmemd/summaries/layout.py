"""How a wake's budget is shared between pinned notes and tiles."""

from collections.abc import Sequence
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.lines import line_bytes
from optmemd.core.marks import MAX_PINS
from optmemd.core.tiling import tiling
from optmemd.store.store import Store
from optmemd.summaries.standins import stored_line


class Layout(NamedTuple):
    pins: Sequence[Block]  # those that are not among the tiles anyway
    tiles: Sequence[Block]


def fitting_pins(store: Store, pins: Sequence[int], max_bytes: int | None = None) -> list[Block]:
    """The earliest pins that fit in half of the line budget and half of the byte budget."""
    room, fitting = (max_bytes or store.config.part_chars) // 2, []
    for note_id in pins[: min(MAX_PINS, store.config.wake_lines // 2)]:
        line = stored_line(store, Block(1, note_id))
        line["pinned"] = True
        if (room := room - line_bytes(line)) < 0:
            break
        fitting.append(Block(1, note_id))
    return fitting


def layout(count: int, budget: int, pins: Sequence[Block]) -> Layout:
    """Pins give way only where even the coarsest tiling would leave them no line."""
    pins = [pin for pin in pins if pin.first < count]
    spare = max(budget - count.bit_count(), 0)
    lines = 0
    while True:
        tiles = tiling(count, budget - lines)
        outside = [pin for pin in pins if pin not in tiles]
        if len(outside) <= lines or lines == spare:
            return Layout(sorted(outside[:lines]), tiles)
        lines = min(len(outside), spare)


def wake_layout(store: Store, count: int) -> Layout:
    pins = store.corrections.pins
    return layout(count, store.config.wake_lines, fitting_pins(store, pins) if pins else [])
