"""Writes summaries. Only a change uses this.

Anything but an append is first committed to STATE.db, where readers already honour it. `settle`
then brings TREE/ in line, and any later writer finishes what a crash has left.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby

from optmemd.core.blocks import Block
from optmemd.core.records import PLACEHOLDER
from optmemd.memory.memory import Memory
from optmemd.memory.summaries.reader import checksum
from optmemd.state.summaries import Level, Staged

_PAGE = 4096
_MOST_MOVED = 4096  # summaries of one size that are moved out of TREE/ to cut it


def put(memory: Memory, texts: Mapping[Block, str]) -> None:
    """Saves summaries that were written here. A plain append needs no STATE.db."""
    others: dict[Block, str] = {}
    for size, blocks in _by_size(texts):
        appended: list[str] = []
        for block in blocks:
            is_next = block.slot == memory.tree.length(size) + len(appended)
            if (
                is_next
                and not memory.corrections.any_in(block)
                and not memory.summaries.is_due(block)
            ):
                appended.append(texts[block])
            else:
                others[block] = texts[block]
        if appended:
            memory.tree.append(size, appended)
    stage(memory, others)


def stage(memory: Memory, texts: Mapping[Block, str], from_sync: bool = False) -> None:
    """Puts summaries in STATE.db, vouching that they came after the corrections under them."""
    if not texts:
        return
    memory.tree.require_in_step()
    summaries, tables = memory.summaries, memory.state.summaries
    for size, blocks in _by_size(texts):
        length = summaries.in_tree(size)
        staged = [Staged(block.slot, texts[block], summaries.anchor(block)) for block in blocks]
        tables.stage(size, staged, reviewed=from_sync)
        tables.set_level(size, length, must_be_cut=length < memory.tree.length(size))
        # Sync stages whole levels in order, and the search index finds appends by itself.
        end_up_appended = blocks[0].slot == length and blocks[-1].slot == length + len(blocks) - 1
        if not (end_up_appended and len(blocks) > 64):
            tables.log_changes(blocks)
        if not from_sync:
            _leave_for_sync(memory, [block for block in blocks if block.slot < length])
    corrected = list(filter(memory.corrections.any_in, texts))
    memory.state.outdated.discard(corrected)
    tables.vouch({block: checksum(texts[block]) for block in corrected})
    summaries.read_levels()


def drop(memory: Memory, blocks: Collection[Block], from_sync: bool = False) -> None:
    """Makes the blocks due again.

    A tree file is cut where that moves few summaries, so that the original asks for the block too.
    Otherwise the record becomes a placeholder. Over a corrected note it always does, since the
    original knows no corrections and would write the old text again.
    """
    if not blocks:
        return
    summaries, tables = memory.summaries, memory.state.summaries
    for size, its_blocks in _by_size(blocks):
        keep = length = summaries.in_tree(size)
        for block in its_blocks:
            if memory.corrections.any_in(block) or length - block.slot > _MOST_MOVED:
                tables.set_due([block])
            else:
                memory.tree.require_in_step()
                keep = min(keep, block.slot)
        moved = [(slot, text) for slot, text in memory.tree.texts(size, keep, length) if text]
        tables.take_out_of_tree(
            size, (Staged(at, text, summaries.anchor(Block.at(size, at))) for at, text in moved)
        )
        if size in memory.tree.out_of_step:  # its length means nothing
            tables.set_level(size, summaries.levels.get(size, Level()).length, must_be_cut=False)
        else:
            tables.set_level(size, keep, must_be_cut=keep < memory.tree.length(size))
    tables.discard(blocks)
    if not from_sync:
        _leave_for_sync(memory, blocks)
    summaries.read_levels()


def forget(memory: Memory, block: Block) -> None:
    """Drops the block and its ancestors."""
    blocks = [block, *block.ancestors(memory.log.count)]
    are_last = all(each.slot + 1 >= memory.tree.length(each.size) for each in blocks)
    if are_last and not memory.state.exists:
        for each in reversed(blocks):  # a crash must not leave a parent without its half
            memory.tree.cut(each.size, each.slot)
    else:
        memory.state.summaries.set_forgotten(block)
        memory.state.outdated.discard(blocks)
        drop(memory, blocks)


def settle(memory: Memory) -> None:
    """Between commits, makes each tree file hold its level's records up to the first gap."""
    summaries = memory.summaries
    if not summaries.levels or memory.tree.out_of_step:
        return
    if lost := summaries.cut_by_another:
        summaries.cut_by_another = None
        forget(memory, lost)
        memory.state.commit()
    changed = [size for size in sorted(summaries.levels, reverse=True) if _settle(memory, size)]
    if changed or any(level.has_staged for level in summaries.levels.values()):
        record_lengths(memory, changed)


def record_lengths(memory: Memory, changed: Iterable[int] = ()) -> None:
    """Records a settled tree's lengths, so that a cut by another program can be told."""
    tree, levels = memory.tree, memory.summaries.levels
    sizes = set(changed)
    for size in levels.keys() | tree.levels.keys():
        if levels.get(size, Level()).length != tree.length(size):
            sizes.add(size)
    if not sizes:
        return
    for size in sizes:
        memory.state.summaries.set_settled(size, tree.length(size))
    memory.state.summaries.discard_past(memory.log.count)
    memory.state.commit()
    memory.summaries.read_levels()


def _settle(memory: Memory, size: int) -> bool:
    """True if the file or what is known of it has changed."""
    tree, tables, level = memory.tree, memory.state.summaries, memory.summaries.levels[size]
    if level.must_be_cut:
        tree.cut(size, level.length)
    has_changed = level.must_be_cut or level.length > tree.length(size)
    start = 0
    while level.has_staged or level.lacks_placeholders:
        first = tables.unsettled(size, start, 1)
        if not first or first[0].slot > min(tree.length(size), memory.log.count // size - 1):
            break
        page = tables.unsettled(size, start, _PAGE)
        _write(memory, size, page, level.length)
        has_changed, start = True, page[-1].slot + 1
    return has_changed


def _write(memory: Memory, size: int, page: list[Staged], known_length: int) -> None:
    tree, length = memory.tree, memory.tree.length(size)
    replaced: list[tuple[int, str]] = []
    appended: list[str] = []
    for slot, text, anchor in page:
        block = Block.at(size, slot)
        if slot > length + len(appended) or block.end > memory.log.count:
            break
        if text and anchor != memory.summaries.anchor(block):  # the log was replaced under it
            memory.state.summaries.discard([block])
        elif slot >= length:
            appended.append(text or PLACEHOLDER)
        elif not text or slot < known_length or tree.get(size, slot) is None:
            replaced.append((slot, text or PLACEHOLDER))  # else another program filled the gap
    if replaced:
        tree.overwrite(size, replaced)
    if appended:
        tree.append(size, appended)
    elif length and not replaced:
        tree.levels[size].sync()  # it may hold what a killed process has just moved


def _leave_for_sync(memory: Memory, blocks: Iterable[Block]) -> None:
    if memory.state.meta.machine:  # the first round looks at everything
        memory.state.summaries.set_unreviewed(blocks)


def _by_size(blocks: Iterable[Block]) -> Iterator[tuple[int, list[Block]]]:
    for size, group in groupby(sorted(blocks), lambda block: block.size):
        yield size, list(group)
