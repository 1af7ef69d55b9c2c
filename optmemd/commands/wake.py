"""wake: the whole memory within a budget."""

from collections.abc import Sequence
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import Line, block_of, line_bytes
from optmemd.core.text import MAX_TEXT_BYTES, clipped, counted
from optmemd.core.tiling import coarsest, cut_into_parts, tiling
from optmemd.store.store import Store
from optmemd.summaries.joining import settle_by_joining
from optmemd.summaries.offers import BRIEF_WAIT_SECONDS, is_eager
from optmemd.summaries.requests import Compression
from optmemd.summaries.standins import shown_line

MIN_BYTES = 400
_FRAME_BYTES = len("You are awake.\n")
_SHORTEST_SUMMARY = 40
_OUT_OF_ORDER = "Some notes arrived late. Where two disagree, the later date wins."
_LEFT_OUT = "Older memories did not fit."


class Wake(TypedDict):
    memories: int
    part: int
    parts: int
    lines: list[Line]
    notices: list[str]
    request: Compression | None


def wake(
    context: Context, part: int = 1, as_of: int | None = None, bytes: int | None = None
) -> Wake:
    store = context.store
    count = store.log.count if as_of is None else as_of
    if count > store.log.count:
        held = counted(store.log.count, "memory", "memories")
        raise MemoError(f"There is no wake as of {count}: the log holds {held}.", "wake")
    tiles = tiling(count, store.config.wake_lines)
    notices = _notices(store, tiles)
    lines = _lines(store, tiles)
    if not context.request.readonly and _joined_any(store, _stand_ins(lines)):
        lines = _lines(store, tiles)
    if bytes is not None:
        parts = [_within_bytes(store, count, bytes, notices)]
    else:
        parts = _parts(store, lines, continuing=part > 1 and as_of is not None)
    if not 1 <= part <= len(parts):
        raise MemoError(f"There is no part {part}: this wake has {len(parts)}.", "wake")
    is_last = part == len(parts)
    asks = is_last and bytes is None and not context.request.readonly
    return {
        "memories": count,
        "part": part,
        "parts": len(parts),
        "lines": parts[part - 1],
        "notices": notices if is_last else [],
        "request": context.asker().unprompted(_stand_ins(lines)) if asks else None,
    }


def _lines(store: Store, tiles: Sequence[Block]) -> list[Line]:
    limit = store.config.entry_chars
    return [shown_line(store, tile, limit) for tile in tiles]


def _stand_ins(lines: list[Line]) -> list[Block]:
    return [block_of(line) for line in lines if line["kind"] == "stand-in"]


def _joined_any(store: Store, blocks: list[Block]) -> bool:
    try:
        return not is_eager() and settle_by_joining(store, blocks, BRIEF_WAIT_SECONDS)
    except (MemoError, OSError):  # the store is read-only or busy, and the stand-ins will do
        store.refresh()
        return False


def _notices(store: Store, tiles: Sequence[Block]) -> list[str]:
    notices = []
    if store.state.fault:
        notices.append("STATE.db cannot be read, so some summaries and corrections are missing.")
    dates = [store.log.date(first + size - 1) for size, first in tiles]
    if dates != sorted(dates):
        notices.append(_OUT_OF_ORDER)
    return notices


def _parts(store: Store, lines: list[Line], continuing: bool) -> list[list[Line]]:
    """Several parts are cut where a summary that arrives in between cannot move the cut."""
    config = store.config
    sizes = [line_bytes(line) for line in lines]
    if not continuing and sum(sizes) <= config.part_chars and len(lines) <= config.part_lines:
        return [lines]
    largest = [
        size if line["first"] == line["last"] else len(f"#{block_of(line)} \n") + MAX_TEXT_BYTES
        for line, size in zip(lines, sizes, strict=True)
    ]
    cuts = cut_into_parts(largest, config.part_chars, config.part_lines)
    return [lines[cut.start : cut.stop] for cut in cuts]


def _within_bytes(store: Store, count: int, limit: int, notices: list[str]) -> list[Line]:
    """The finest tiling that fits `limit` and shows the newest note in full."""
    if limit < MIN_BYTES:
        raise MemoError(f"--bytes must be at least {MIN_BYTES}, to leave room for one note.")
    if limit < MIN_BYTES * 2:
        notices.clear()
    room = limit - _FRAME_BYTES - sum(len(notice.encode()) + 1 for notice in notices)
    known: dict[Block, tuple[Line, int]] = {}

    def measured(tile: Block) -> tuple[Line, int]:
        if tile not in known:
            (line,) = _lines(store, [tile])
            known[tile] = line, line_bytes(line)
        return known[tile]

    low, high, best = 1, store.config.wake_lines, None
    budget = high
    while low <= high:
        tiles = _with_newest_note(tiling(count, budget), store.config.wake_lines)
        if sum(measured(tile)[1] for tile in tiles) <= room:
            low, best = budget + 1, tiles
        else:
            high = budget - 1
        budget = (low + high) // 2
    if best is not None:
        return [known[tile][0] for tile in best]
    tiles = _with_newest_note(coarsest(count), store.config.wake_lines)
    return _squeezed(_lines(store, tiles), room, notices)


def _with_newest_note(tiles: Sequence[Block], most: int) -> list[Block]:
    split = list(tiles)
    while split and split[-1].size > 1 and len(split) < most:
        split[-1:] = split[-1].halves()
    return split


def _squeezed(lines: list[Line], room: int, notices: list[str]) -> list[Line]:
    """When no tiling fits: shortens the summaries, then leaves out the oldest lines."""
    for limit in range(MAX_TEXT_BYTES, _SHORTEST_SUMMARY - 1, -10):
        for line in lines[:-1]:
            line["text"] = clipped(line["text"], limit)
        if sum(map(line_bytes, lines)) <= room:
            return lines
    notices.append(_LEFT_OUT)
    while len(lines) > 1 and sum(map(line_bytes, lines)) > room - len(_LEFT_OUT) - 1:
        del lines[0]
    return lines
