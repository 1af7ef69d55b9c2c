"""How a wake's budget is shared between pinned notes and tiles."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.lines import Line, line_bytes
from optmemd.core.marks import MAX_PINS
from optmemd.core.tiling import tiling
from optmemd.memory.lines import stored_line
from optmemd.store.store import Store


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


def remember_hook_lines(store: Store, lines: Sequence[Line]) -> None:
    """A hook's byte cap makes its tiles coarser than a wake's, and those need summaries too."""
    tiles = len(lines) - sum("pinned" in line for line in lines)
    is_coarser = len(lines) < min(store.log.count, store.config.wake_lines)
    if (budget := tiles if is_coarser else 0) != hook_lines(store):
        with suppress(OSError), open(store.disk.open_for_writing(_hint(store)), "w") as file:
            file.write(f"{budget:<12}")


def hook_lines(store: Store) -> int:
    """How many tiles the last session-start hook had room for; 0 if it showed a whole wake."""
    try:
        with open(_hint(store), "rb", buffering=0) as file:
            return max(int(file.read(12)), 0)
    except (OSError, ValueError):
        return 0


def _hint(store: Store) -> str:
    return f"{store.path}/.hook-lines"
