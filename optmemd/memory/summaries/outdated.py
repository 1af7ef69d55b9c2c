"""Keeps a summary that a correction drops, since its other facts still hold.

Such a text is only ever shown in a stand-in, behind the notes that no longer hold. It is no source
of a summary, is not searched or synced, and is never kept over a redacted note.
"""

from collections.abc import Collection, Iterable, Mapping

from optmemd.core.blocks import Block, blocks_over
from optmemd.memory.lines import readable
from optmemd.memory.memory import Memory
from optmemd.memory.summaries.reader import checksum
from optmemd.state.summaries import Outdated


def kept(memory: Memory, block: Block) -> Outdated | None:
    """The outdated summary of a block that has no current one."""
    if not memory.corrections.any_in(block) or not _may_be_kept(memory, block):
        return None
    expired = _just_expired(memory, block)
    found = memory.state.outdated.at(block)
    if found and found.basis == _basis(memory, block, expired):
        return found._replace(notes=sorted({*found.notes, *expired}))
    text = memory.summaries.stored(block) if expired else None
    if text and _counted_until(memory, block, text, expired):
        return Outdated(readable(memory, block, text), sorted(expired), "")
    return None


def before_correction(memory: Memory, blocks: Iterable[Block]) -> dict[Block, Outdated]:
    """What the blocks show, while the new marks do not count yet."""
    shown = {}
    for block in blocks:
        if text := memory.summaries.get(block):
            shown[block] = Outdated(readable(memory, block, text), [], "")
        elif earlier := kept(memory, block):
            shown[block] = earlier
    return shown


def keep(memory: Memory, shown: Mapping[Block, Outdated], corrected: Collection[int]) -> None:
    """Keeps what the blocks showed. Call it once the new marks count."""
    notes = {block: set(shown[block].notes) for block in shown if _may_be_kept(memory, block)}
    if not notes:
        return
    for note_id in corrected:
        repeating = memory.corrections.with_predecessors([note_id])
        for block in notes.keys() & blocks_over(repeating, memory.log.count):
            notes[block].add(note_id)
    memory.state.outdated.keep(
        {b: Outdated(shown[b].text, sorted(ids), _basis(memory, b)) for b, ids in notes.items()}
    )


def over_secrets(memory: Memory) -> list[Block]:
    """The blocks whose kept text may quote a redacted note, even one that the log has lost."""
    if not memory.marks.known.erased_digests:
        return []
    return [block for block in memory.state.outdated.blocks() if not kept(memory, block)]


def _may_be_kept(memory: Memory, block: Block) -> bool:
    return block.end <= memory.log.count and not memory.corrections.may_quote_redacted(block)


def _just_expired(memory: Memory, block: Block) -> set[int]:
    """The notes that have expired, and whose summaries no writer has dropped yet."""
    expired = memory.corrections.expired & memory.marks.known.turned
    return expired.intersection(_bearing_on(memory, block)) if expired else expired


def _counted_until(memory: Memory, block: Block, text: str, expired: set[int]) -> bool:
    if expired.issuperset(memory.corrections.corrected_in(block)):
        return not memory.summaries.is_due(block)
    return memory.state.summaries.vouched_checksum(block) == checksum(text)


def _basis(memory: Memory, block: Block, ignoring: Collection[int] = ()) -> str:
    """Ties a kept text to its notes. It changes with the log, or with a further correction."""
    notes = (note_id for note_id in _bearing_on(memory, block) if note_id not in ignoring)
    return f"{memory.summaries.anchor(block)} {sum(map(memory.corrections.is_corrected, notes))}"


def _bearing_on(memory: Memory, block: Block) -> list[int]:
    return memory.corrections.with_successors(memory.corrections.corrected_in(block))
