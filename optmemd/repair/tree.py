"""Mends tree files. Their records have no ids, so a summary is kept only if its slot is certain."""

from collections.abc import Iterator
from itertools import takewhile

from optmemd.core.blocks import Block
from optmemd.core.records import SUMMARY_WIDTH, decode_summary, encode_summary
from optmemd.memory.memory import Memory

_LINE = SUMMARY_WIDTH - 1
_SLACK = 16  # bytes that a line may be off by and still be counted


def unreadable_slots(memory: Memory, size: int) -> list[int]:
    tree = memory.tree
    without_text = (slot for slot, text in tree.texts(size, 0, tree.length(size)) if not text)
    return [slot for slot in without_text if not tree.has_placeholder(size, slot)]


def rebuild_level(memory: Memory, size: int) -> tuple[dict[Block, str], int]:
    """Writes the gap-free prefix. Gives the summaries past the gap, and how many are lost."""
    level = memory.tree.levels[size]
    texts = list(_texts(memory, size))[: memory.log.count // size]
    prefix = list(takewhile(bool, texts))
    if known := memory.summaries.levels.get(size):  # or it would look like a cut by the original
        with memory.state.transaction():
            length = min(known.length, len(prefix))
            memory.state.summaries.set_level(size, length, known.must_be_cut)
    memory.disk.publish(level.path, [b"".join(encode_summary(text or "") for text in prefix)])
    later = {Block.at(size, n): text for n, text in enumerate(texts) if text and n >= len(prefix)}
    return later, len(texts) - len(prefix) - len(later)


def _texts(memory: Memory, size: int) -> Iterator[str | None]:
    level = memory.tree.levels[size]
    if size not in memory.tree.out_of_step:
        yield from (text for _, text in memory.tree.texts(size, 0, level.count))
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
