"""The whole memory within a budget."""

from collections.abc import Sequence
from functools import cache
from typing import TypedDict

from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import Line, block_of, line_bytes
from optmemd.core.text import MAX_TEXT_BYTES, clipped, counted
from optmemd.core.tiling import coarsest, cut_into_parts
from optmemd.memory.joining import join_any_of
from optmemd.memory.layout import fitting_pins, layout, wake_layout
from optmemd.memory.lines import shown_line
from optmemd.memory.memory import Memory
from optmemd.memory.offers import BRIEF_WAIT_SECONDS, Offers, is_eager
from optmemd.memory.requests import Compression
from optmemd.memory.session import Session

MIN_BYTES = 400
_FRAME_BYTES = len("You are awake.\n")
_SHORTEST_SUMMARY = 40
_OUT_OF_ORDER = "Some notes arrived late. Where two disagree, the later date wins."
_NO_STATE = "STATE.db cannot be read, so some summaries and corrections may be missing."
_LEFT_OUT = "Older memories did not fit."
_PINS_LEFT_OUT = "Some pinned notes did not fit."


class Wake(TypedDict):
    memories: int
    part: int
    parts: int
    lines: list[Line]
    notices: list[str]
    request: Compression | None


def wake(
    memory: Memory,
    session: Session,
    part: int = 1,
    as_of: int | None = None,
    max_bytes: int | None = None,
) -> Wake:
    """With `max_bytes` there is one part, and no request for summaries."""
    return memory.even_without_state(lambda: _wake(memory, session, part, as_of, max_bytes))


def _wake(
    memory: Memory, session: Session, part: int, as_of: int | None, max_bytes: int | None
) -> Wake:
    count = memory.log.count if as_of is None else as_of
    if count > memory.log.count:
        notes = counted(memory.log.count, "memory", "memories")
        raise MemoError(f"There is no wake as of {count}: the log holds {notes}.", "wake")
    pins, tiles = wake_layout(memory, count)
    notices = _notices(memory, tiles)
    if max_bytes is not None:
        lines = _within_bytes(memory, count, max_bytes, notices)
        parts = [lines]
    else:
        lines = _lines(memory, [*pins, *tiles])
        if not session.readonly and _joined_any(memory, _stand_ins(lines)):
            lines = _lines(memory, [*pins, *tiles])
        parts = _parts(memory, lines, continuing=part > 1 and as_of is not None)
    if not 1 <= part <= len(parts):
        raise MemoError(f"There is no part {part}: this wake has {len(parts)}.", "wake")
    if _lacks_pins(memory, lines, count) and (max_bytes is None or max_bytes >= MIN_BYTES * 2):
        notices.append(_PINS_LEFT_OUT)
    is_last = part == len(parts)
    asks = is_last and max_bytes is None and not session.readonly
    return {
        "memories": count,
        "part": part,
        "parts": len(parts),
        "lines": parts[part - 1],
        "notices": notices if is_last else [],
        "request": Offers(memory, session).after_wake(_stand_ins(lines)) if asks else None,
    }


def _lines(memory: Memory, tiles: Sequence[Block]) -> list[Line]:
    limit = memory.config.entry_chars
    return [shown_line(memory, tile, limit) for tile in tiles]


def _stand_ins(lines: list[Line]) -> list[Block]:
    return [block_of(line) for line in lines if line["kind"] == "stand-in"]


def _lacks_pins(memory: Memory, lines: list[Line], count: int) -> bool:
    pins = sum(pin < count for pin in memory.corrections.pins)
    return pins > 0 and pins > sum("pinned" in line for line in lines)


def _joined_any(memory: Memory, blocks: list[Block]) -> bool:
    if not blocks or memory.state.fault or is_eager():
        return False
    try:
        return join_any_of(memory, blocks, BRIEF_WAIT_SECONDS)
    except (MemoError, OSError):  # the store is read-only or busy, and the stand-ins will do
        return False


def _notices(memory: Memory, tiles: Sequence[Block]) -> list[str]:
    notices = [_NO_STATE] if memory.state.fault else []
    dates = [memory.log.date(first + size - 1) for size, first in tiles]
    if dates != sorted(dates):
        notices.append(_OUT_OF_ORDER)
    return notices


def _parts(memory: Memory, lines: list[Line], continuing: bool) -> list[list[Line]]:
    """Several parts are cut where a summary that arrives in between cannot move the cut."""
    config = memory.config
    sizes = [line_bytes(line) for line in lines]
    if not continuing and sum(sizes) <= config.part_chars and len(lines) <= config.part_lines:
        return [lines]
    largest = [
        size if line["first"] == line["last"] else len(f"#{block_of(line)} \n") + MAX_TEXT_BYTES
        for line, size in zip(lines, sizes, strict=True)
    ]
    cuts = cut_into_parts(largest, config.part_chars, config.part_lines)
    return [lines[cut.start : cut.stop] for cut in cuts]


def _within_bytes(memory: Memory, count: int, limit: int, notices: list[str]) -> list[Line]:
    """The finest tiling that fits `limit` and shows the newest note in full."""
    if limit < MIN_BYTES:
        raise MemoError(f"--bytes must be at least {MIN_BYTES}, to leave room for one note.")
    most, pins = memory.config.wake_lines, memory.corrections.pins
    if limit < MIN_BYTES * 2:
        notices.clear()
    reserved = [*notices, _PINS_LEFT_OUT] if pins and limit >= MIN_BYTES * 2 else notices
    room = limit - _FRAME_BYTES - sum(len(notice) + 1 for notice in reserved)
    fitting = fitting_pins(memory, [pin for pin in pins if pin < count], room)

    @cache
    def measured(tile: Block) -> tuple[Line, int]:
        (line,) = _lines(memory, [tile])
        return line, line_bytes(line)

    low, high, best = count.bit_count() + len(fitting), most, None
    budget = high
    while min(low, most) <= high and budget <= high:
        outside, tiles = layout(count, budget, fitting)
        shown = _with_newest_note(outside, tiles, most)
        if sum(measured(tile)[1] for tile in shown) <= room:
            low, best = budget + 1, shown
        else:
            high = budget - 1
        budget = max((low + high) // 2, low)
    if best is not None:
        return [measured(tile)[0] for tile in best]
    shown = _with_newest_note(fitting, coarsest(count), most)
    return _squeezed(_lines(memory, shown), room, notices)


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
