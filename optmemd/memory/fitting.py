"""Chooses one memory's lines for a wake, within a number of lines and perhaps of bytes."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from optmemd.core.blocks import Block
from optmemd.core.lines import Line, line_bytes
from optmemd.core.text import MAX_TEXT_BYTES, clipped
from optmemd.core.tiling import coarsest
from optmemd.memory.layout import fitting_pins, layout, wake_layout
from optmemd.memory.lines import shown_line
from optmemd.memory.memory import Memory

MIN_BYTES = 400
_FRAME_BYTES = len("You are awake.\n")
_SHORTEST_SUMMARY = 40
_OUT_OF_ORDER = "Some notes arrived late. Where two disagree, the later date wins."
_NO_STATE = "STATE.db cannot be read, so some summaries and corrections may be missing."
_LEFT_OUT = "Older memories did not fit."
_PINS_LEFT_OUT = "Some pinned notes did not fit."


class Section:
    """One memory's share of a wake."""

    def __init__(self, memory: Memory, count: int, most_lines: int) -> None:
        self.memory, self.count, self.most_lines = memory, count, most_lines
        self.lines: list[Line] = []
        self.notices: list[str] = []

    @property
    def bytes(self) -> int:
        return sum(map(line_bytes, self.lines)) + sum(len(notice) + 1 for notice in self.notices)

    @property
    def is_whole(self) -> bool:
        """More bytes would show no more."""
        return len(self.lines) >= min(self.count, self.most_lines)


def within_lines(section: Section) -> None:
    pins, tiles = wake_layout(section.memory, section.count, section.most_lines)
    section.lines = _lines(section.memory, [*pins, *tiles])
    section.notices = _notices(section.memory, tiles)
    if _lacks_pins(section):
        section.notices.append(_PINS_LEFT_OUT)


def within_bytes(section: Section, limit: int) -> None:
    """The finest tiling that fits `limit` and shows the newest note in full."""
    memory, count, most = section.memory, section.count, section.most_lines
    has_room_for_notices = limit >= MIN_BYTES * 2
    pins = [pin for pin in memory.corrections.pins if pin < count]
    notices = (
        _notices(memory, wake_layout(memory, count, most).tiles) if has_room_for_notices else []
    )
    reserved = [*notices, _PINS_LEFT_OUT] if pins and has_room_for_notices else notices
    room = limit - _FRAME_BYTES - sum(len(notice) + 1 for notice in reserved)
    pinned = fitting_pins(memory, pins, room)
    section.notices = notices
    if (lines := _finest_that_fit(section, pinned, room)) is not None:
        section.lines = lines
    else:
        shown = _with_newest_note(pinned, coarsest(count), most)
        section.lines = _squeezed(_lines(memory, shown), room, notices)
    if _lacks_pins(section) and has_room_for_notices:
        notices.append(_PINS_LEFT_OUT)


def _finest_that_fit(section: Section, pins: list[Block], room: int) -> list[Line] | None:
    """A binary search over the number of lines, which starts with the most."""
    memory, count, most = section.memory, section.count, section.most_lines
    limit = memory.config.entry_chars

    @cache
    def measured(tile: Block) -> tuple[Line, int]:
        line = shown_line(memory, tile, limit)
        return line, line_bytes(line)

    low, high = min(count.bit_count() + len(pins), most), most
    budget, best = most, None
    while low <= high:
        shown = _with_newest_note(*layout(count, budget, pins), most)
        # Newest first, since coarser tilings share those. No line past the room is read.
        sizes = (measured(tile)[1] for tile in reversed(shown))
        if all(used <= room for used in accumulate(sizes, initial=0)):
            low, best = budget + 1, shown
        else:
            high = budget - 1
        budget = (low + high) // 2
    return None if best is None else [measured(tile)[0] for tile in best]


def _lines(memory: Memory, tiles: Sequence[Block]) -> list[Line]:
    limit = memory.config.entry_chars
    return [shown_line(memory, tile, limit) for tile in tiles]


def _lacks_pins(section: Section) -> bool:
    pins = [pin for pin in section.memory.corrections.pins if pin < section.count]
    return len(pins) > len([line for line in section.lines if "pinned" in line])


def _notices(memory: Memory, tiles: Sequence[Block]) -> list[str]:
    notices = [_NO_STATE] if memory.state.fault else []
    dates = [memory.log.date(first + size - 1) for size, first in tiles]
    if dates != sorted(dates):
        notices.append(_OUT_OF_ORDER)
    return notices


def _with_newest_note(pins: Sequence[Block], tiles: Sequence[Block], most: int) -> list[Block]:
    split = list(tiles)
    while split and split[-1].size > 1 and len(pins) + len(split) < most:
        split[-1:] = split[-1].halves()
    return [pin for pin in sorted(pins) if pin not in split] + split


def _squeezed(lines: list[Line], room: int, notices: list[str]) -> list[Line]:
    """When no tiling fits: shortens the summaries, then leaves out the oldest lines."""
    for limit in range(MAX_TEXT_BYTES, _SHORTEST_SUMMARY - 1, -10):
        for line in lines[:-1]:
            line["text"] = line["text"] if "pinned" in line else clipped(line["text"], limit)
        if sum(map(line_bytes, lines)) <= room:
            return lines
    notices.append(_LEFT_OUT)
    while len(lines) > 1 and sum(map(line_bytes, lines)) > room - len(_LEFT_OUT) - 1:
        lines.remove(min(lines[:-1], key=lambda line: "pinned" in line))
    return lines
