"""Chooses one memory's lines for a wake, within a number of lines and perhaps of bytes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, takewhile

from optmemd.core.blocks import Block
from optmemd.core.lines import block_of, has_drifted, line_bytes
from optmemd.core.marks import MAX_PINS
from optmemd.core.results import Line
from optmemd.core.text import MAX_TEXT_BYTES, clipped, counted
from optmemd.core.tiling import coarsest, narrowed, with_newest_note
from optmemd.memory.kept import while_unchanged
from optmemd.memory.memory import Memory
from optmemd.memory.wake.budget import (
    Budget,
    Layout,
    fitting_pins,
    layout,
    wake_layout,
    withdrawn_as_of,
)
from optmemd.memory.wake.stand_ins import shown_line

MIN_BYTES = 400
_FRAME_BYTES = len("You are awake.\n")
_SHORTEST_SUMMARY = 40
_OUT_OF_ORDER = "Some notes arrived late. Where two disagree, the later date wins."
_IN_THE_FUTURE = "A date in the future is a mistake: such a note is not the later one."
_NO_STATE = "STATE.db cannot be read, so some summaries and corrections may be missing."
_LEFT_OUT = "Older memories did not fit."
_PINS_LEFT_OUT = "Some pinned notes did not fit: {}. The pins command gives them."


class Section:
    """One memory's share of a wake."""

    def __init__(self, memory: Memory, count: int, most_lines: int, is_hook: bool = False) -> None:
        self.memory, self.count, self.most_lines = memory, count, most_lines
        self.most_bytes = 0  # of the last fit; 0 for any number
        self.is_hook, self.entry_chars = is_hook, memory.config.entry_chars
        self.checked = memory.checked
        self.summary_bytes = 0  # if set, a stand-in is measured as a summary of this length
        self.timeline = memory.store.dates.timeline(count)
        self.gone = withdrawn_as_of(memory, count)
        self.standing = count - len(self.gone)
        self.pins: list[Block] = []  # those that the last fit had room for, at any age
        self.leading_pins = 0  # how many lines come before the tiles, in a wake that has parts
        self.lines: list[Line] = []
        self.notices: list[str] = []

    @property
    def bytes(self) -> int:
        return sum(map(line_bytes, self.lines)) + sum(len(n.encode()) + 1 for n in self.notices)

    @property
    def is_tight(self) -> bool:
        """Whether it has no room for notices, but for a count of the pins that are left out."""
        return 0 < self.most_bytes < MIN_BYTES * 2

    @property
    def is_whole(self) -> bool:
        """Whether more bytes would show no more."""
        return len(self.lines) >= min(self.standing, self.most_lines)


def within_lines(section: Section) -> None:
    pins, tiles = wake_layout(section.memory, section.count, section.most_lines)
    section.lines, section.leading_pins = _lines(section, [*pins, *tiles]), len(pins)
    section.notices = _notices(section, tiles) + _naming(section, _pins_left_out(section))


def within_bytes(section: Section, limit: int) -> None:
    """The finest tiling that fits `limit` and shows the newest note in full."""
    memory, count, most = section.memory, section.count, section.most_lines
    section.most_bytes = limit
    section.pins = fitting_pins(memory, [n for n in memory.corrections.pins if n < count], limit)
    notices = [] if section.is_tight else _notices(section, wake_layout(memory, count, most).tiles)
    _fit(section, limit, notices)
    named: set[int] = set()
    while not named.issuperset(left_out := _pins_left_out(section)):  # naming them takes room too
        named.update(left_out)
        _fit(section, limit, notices, reserved=_naming(section, sorted(named)))
    section.notices += _naming(section, left_out)


def _fit(section: Section, limit: int, notices: list[str], reserved: Sequence[str] = ()) -> None:
    room = limit - _FRAME_BYTES - sum(len(notice.encode()) + 1 for notice in (*notices, *reserved))
    section.notices = list(notices)
    if (lines := _finest_that_fit(section, section.pins, room)) is not None:
        section.lines = lines
    else:
        tiles = narrowed(coarsest(section.count), section.gone)
        shown = _with_newest_note(section, Layout(section.pins, tiles))
        section.lines = _squeezed(section, _lines(section, shown), room)


def hook_tiles(memory: Memory, budget: Budget, known: Sequence[Block]) -> list[Block]:
    """What a hook will show once it has its summaries, if they are as long as those of `known`.

    Each one that arrives may change how many lines fit, so today's stand-ins are a poor guide.
    """
    lines = min(budget.lines, memory.config.wake_lines)
    section = Section(memory, memory.log.count, lines, is_hook=True)
    section.checked = lambda line: line  # a writer must not wait for git; the budget allows for it
    within_bytes(section, budget.bytes)
    shown = section.lines
    if _has_stand_ins(section):
        texts = filter(None, (memory.summaries.get(tile) for tile in known if tile.size > 1))
        sizes = sorted(len(text.encode()) for text in texts) or [memory.config.entry_chars]
        section.summary_bytes = sizes[len(sizes) // 2]
        within_bytes(section, budget.bytes)
    return list(map(block_of, section.lines if _has_stand_ins(section) else shown))


def _has_stand_ins(section: Section) -> bool:
    return any(line["kind"] == "stand-in" for line in section.lines)


def _finest_that_fit(section: Section, pins: list[Block], room: int) -> list[Line] | None:
    """Tries the most lines, and then as many as the lengths of the last try suggest."""
    count, most = section.count, section.most_lines

    @cache
    def measured(tile: Block) -> tuple[Line, int]:
        line, size = _line(section, tile)
        if line["kind"] == "stand-in" and section.summary_bytes:
            return line, line_bytes({**line, "kind": "summary", "text": ""}) + section.summary_bytes
        return line, size

    low, high = min(count.bit_count() + len(pins), most), most
    budget, best = most, None
    while low <= high:
        shown = _with_newest_note(section, layout(section.timeline, budget, pins, section.gone))
        # Newest first, since coarser tilings share those. No line past the room is read.
        sizes = (measured(tile)[1] for tile in reversed(shown))
        fitting = list(takewhile(room.__ge__, accumulate(sizes)))
        if len(fitting) == len(shown) and room >= 0:
            low, best = budget + 1, shown
            guess = budget * room // max(fitting, default=1)
        else:
            high, guess = budget - 1, len(fitting)
        budget = min(max(guess, low), high)
    return None if best is None else [measured(tile)[0] for tile in best]


def _lines(section: Section, tiles: Sequence[Block]) -> list[Line]:
    return [_line(section, tile)[0] for tile in tiles]


def _line(section: Section, tile: Block) -> tuple[Line, int]:
    """With its size."""
    span = section.timeline.span(tile) if section.is_hook and tile.size > 1 else ()
    stored, size = _unchecked_line(section.memory, tile, section.entry_chars, *span)
    line = section.checked(stored.copy())
    return line, line_bytes(line) if has_drifted(line) else size


@while_unchanged
def _unchecked_line(memory: Memory, tile: Block, limit: int, *span: str) -> tuple[Line, int]:
    line = shown_line(memory, tile, limit)
    if span:
        line["months"] = [date[:7] for date in span]
    return line, line_bytes(line)


def _pins_left_out(section: Section) -> list[int]:
    shown = {line["first"] for line in section.lines if "pinned" in line}
    return [n for n in section.memory.corrections.pins if n < section.count and n not in shown]


def _naming(section: Section, pins: list[int]) -> list[str]:
    """The notice about pins that were left out, if any were."""
    if not pins:
        return []
    if section.is_tight:
        noun = "project pin" if section.memory.project else "global pin"
        return [f"{counted(len(pins), noun)} did not fit."]
    names = ", ".join(f"#{section.memory.id_of(pin)}" for pin in pins[:MAX_PINS])
    more = f" and {len(pins) - MAX_PINS} more" if len(pins) > MAX_PINS else ""
    return [_PINS_LEFT_OUT.format(names + more)]


def _notices(section: Section, tiles: Sequence[Block]) -> list[str]:
    timeline = section.timeline
    notices = [_NO_STATE] if section.memory.state.fault else []
    if timeline.has_late_notes:
        notices.append(_OUT_OF_ORDER)
    if any(timeline.is_in_future(tile.first) for tile in tiles if tile.size == 1):
        notices.append(_IN_THE_FUTURE)
    return notices


def _with_newest_note(section: Section, chosen: Layout) -> list[Block]:
    budget = section.most_lines - len(chosen.pins)
    tiles = with_newest_note(chosen.tiles, budget, section.gone, section.timeline.age)
    return [*(pin for pin in sorted(chosen.pins) if pin not in tiles), *tiles]


def _squeezed(section: Section, lines: list[Line], room: int) -> list[Line]:
    """When no tiling fits: shortens the summaries, then leaves out the oldest lines."""
    older = sorted(lines, key=lambda line: section.timeline.age(block_of(line)), reverse=True)[:-1]
    for limit in range(MAX_TEXT_BYTES, _SHORTEST_SUMMARY - 1, -10):
        for line in older:
            line["text"] = line["text"] if "pinned" in line else clipped(line["text"], limit)
        if sum(map(line_bytes, lines)) <= room:
            return lines
    section.notices.append(_LEFT_OUT)
    for line in sorted(older, key=lambda line: "pinned" in line):
        if sum(map(line_bytes, lines)) <= room - len(_LEFT_OUT) - 1:
            break
        lines.remove(line)
    return lines
