"""How a wake's budget is shared between pins and tiles, and which budgets wakes have had."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.lines import line_bytes
from optmemd.core.marks import MAX_PINS
from optmemd.core.timeline import Timeline
from optmemd.memory.lines import stored_line
from optmemd.memory.memory import Memory
from optmemd.store.hints import read_hint, write_hint


class Layout(NamedTuple):
    pins: Sequence[Block]  # those that are not among the tiles anyway
    tiles: Sequence[Block]


def withdrawn_as_of(memory: Memory, count: int) -> Sequence[int]:
    """What a wake of `count` notes leaves out, sorted. A note stays if it lacks the successor."""
    corrections = memory.corrections
    if count == memory.log.count:
        return corrections.withdrawn
    stay = {n for n, later in corrections.successors.items() if min(later) >= count}
    stay.difference_update(corrections.redacted, corrections.retracted)
    return [n for n in corrections.withdrawn if n < count and n not in stay]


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


def layout(timeline: Timeline, budget: int, pins: Sequence[Block], gone: Sequence[int]) -> Layout:
    """Shares a wake's lines. Pins give way only if the coarsest tiling leaves them none."""
    count = timeline.count
    pins = [pin for pin in pins if pin.first < count]
    spare = max(budget - count.bit_count(), 0)
    lines = 0
    while True:
        tiles = timeline.tiling(budget - lines, gone)
        outside = [pin for pin in pins if pin not in tiles]
        if len(outside) <= lines or lines == spare:
            return Layout(sorted(outside[:lines]), tiles)
        lines = min(len(outside), spare)


def wake_layout(memory: Memory, count: int, budget: int) -> Layout:
    pins = memory.corrections.pins
    timeline = memory.store.dates.timeline(count)
    fitting = fitting_pins(memory, pins) if pins else []
    return layout(timeline, budget, fitting, withdrawn_as_of(memory, count))


Reader = Literal["hook", "shared-hook", "shared-wake"]


class Budget(NamedTuple):
    lines: int
    bytes: int  # 0 for any number


def remember_budget(memory: Memory, reader: Reader, budget: Budget) -> None:
    budgets = recent_budgets(memory)
    if budgets.get(reader) == budget:
        return
    budgets[reader] = budget
    entries = (f"{name}:{each.lines}:{each.bytes}" for name, each in budgets.items())
    write_hint(f"{memory.path}/.budgets", *entries)


def recent_budgets(memory: Memory) -> dict[str, Budget]:
    """The budget that each kind of reader had last."""
    fields = (entry.split(":") for entry in read_hint(f"{memory.path}/.budgets"))
    try:
        return {name: Budget(int(lines), int(size)) for name, lines, size in fields}
    except ValueError:
        return {}
