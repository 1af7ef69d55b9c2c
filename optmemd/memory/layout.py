"""How a wake's budget is shared between pinned notes and tiles."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.lines import Line, line_bytes
from optmemd.core.marks import MAX_PINS
from optmemd.core.tiling import tiling
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory


class Layout(NamedTuple):
    pins: Sequence[Block]  # those that are not among the tiles anyway
    tiles: Sequence[Block]


def fitting_pins(memory: Memory, pins: Sequence[int], max_bytes: int | None = None) -> list[Block]:
    """The earliest pins that fit in half of the line budget and half of the byte budget."""
    room, fitting = (max_bytes or memory.config.part_chars) // 2, []
    for note_id in pins[: min(MAX_PINS, memory.config.wake_lines // 2)]:
        line = stored_line(memory, Block(1, note_id))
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


def wake_layout(memory: Memory, count: int, budget: int | None = None) -> Layout:
    pins = memory.corrections.pins
    budget = memory.config.wake_lines if budget is None else budget
    return layout(count, budget, fitting_pins(memory, pins) if pins else [])


def remember_hook_lines(memory: Memory, lines: Sequence[Line], is_shared: bool) -> None:
    """A hook's byte cap makes its tiles coarser than a wake's, and those need summaries too.

    The global memory gets fewer where it shares the cap with a project, so both are remembered.
    """
    tiles = len([line for line in lines if "pinned" not in line])
    is_coarser = len(lines) < min(memory.log.count, memory.config.wake_lines)
    alone, shared = before = hook_lines(memory)
    budget = tiles if is_coarser else 0
    budgets = (alone, budget) if is_shared else (budget, shared)
    if budgets != before:
        with suppress(OSError), open(memory.disk.open_for_writing(_hint(memory)), "w") as file:
            file.write("".join(f"{each:<12}" for each in budgets))


def hook_lines(memory: Memory) -> tuple[int, int]:
    """How many tiles the last hook had room for, alone and shared; 0 for a whole wake."""
    try:
        with open(_hint(memory), "rb", buffering=0) as file:
            return max(int(file.read(12)), 0), max(int(file.read(12) or 0), 0)
    except (OSError, ValueError):
        return 0, 0


def _hint(memory: Memory) -> str:
    return f"{memory.path}/.hook-lines"
