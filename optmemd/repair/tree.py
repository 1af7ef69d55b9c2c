"""Mends tree files. Their records have no ids, so a summary is kept only if its slot is certain."""

from collections.abc import Iterator
from itertools import takewhile

from optmemd.core.blocks import Block
from optmemd.core.records import SUMMARY_WIDTH, decode_summary, encode_summary
from optmemd.store.store import Store

_LINE = SUMMARY_WIDTH - 1
_SLACK = 16  # bytes that a line may be off by and still be counted


def unreadable_slots(store: Store, size: int) -> list[int]:
    return [slot for slot, text in store.tree.texts(size, 0, store.tree.length(size)) if not text]


def rebuild_level(store: Store, size: int) -> tuple[dict[Block, str], int]:
    """Writes the gap-free prefix. Gives the summaries past the gap, and how many are lost."""
    level = store.tree.levels[size]
    texts = list(_texts(store, size))[: store.log.count // size]
    prefix = list(takewhile(bool, texts))
    if store.state.exists:  # or the shorter file would look like another program's forget
        with store.state.transaction():
            query = "UPDATE levels SET length = min(length, ?) WHERE size = ?"
            store.state.execute(query, len(prefix), size)
    store.disk.publish(level.path, [b"".join(encode_summary(text or "") for text in prefix)])
    later = {Block.at(size, n): text for n, text in enumerate(texts) if text and n >= len(prefix)}
    return later, len(texts) - len(prefix) - len(later)


def _texts(store: Store, size: int) -> Iterator[str | None]:
    level = store.tree.levels[size]
    if size not in store.tree.out_of_step:
        yield from (text for _, text in store.tree.texts(size, 0, level.count))
        return
    lines = [line.removesuffix(b"\r") for line in level.read_bytes(0, level.size).split(b"\n")[:-1]]
    is_trimmed = not any(line.endswith(b" ") for line in lines)
    is_certain = True
    for line in lines:
        records = max(round((len(line) + 1) / SUMMARY_WIDTH), 1)
        is_whole = len(line) == _LINE or is_trimmed and 0 < len(line) < _LINE and b"\0" not in line
        if not is_whole and abs(len(line) + 1 - records * SUMMARY_WIDTH) > _SLACK:
            is_certain = False
        if is_whole and is_certain:
            yield decode_summary(line.ljust(_LINE) + b"\n")
        else:
            yield from [None] * records
