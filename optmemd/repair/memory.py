"""Mends a memory's own files. The log, the tree and STATE.db are copied to the backups first."""

import os
from collections.abc import Iterator
from itertools import takewhile

from optmemd.core.blocks import Block
from optmemd.core.errors import explained
from optmemd.core.records import SUMMARY_WIDTH, decode_summary, encode_summary
from optmemd.core.text import counted
from optmemd.memory.change import repairing
from optmemd.memory.memory import Memory
from optmemd.repair.inspection import Part, named, unreadable_slots
from optmemd.repair.log import Rescue, rebuild_log
from optmemd.state.salvage import rebuild_state, state_damage
from optmemd.store.details import LOST_CURSOR
from optmemd.store.recordfile import backup_name

_LINE = SUMMARY_WIDTH - 1
_SLACK = 16  # bytes that a line may be off by and still be counted


def mend(memory: Memory, parts: set[Part], rescue: Rescue) -> list[str]:
    """Says what it did. `rescue` finds the published text of notes that are damaged here."""
    report: list[str] = []
    past_gaps: dict[Block, str] = {}

    def replace_files() -> None:
        if state_damage(memory.state):
            report.append(_mend_state(memory))
        if "log" in parts:
            report.extend(_mend_log(memory, rescue))
        memory.refresh()
        if "details" in parts:
            report.append(_mend_details(memory))
        for size in sorted(memory.tree.levels) if "tree" in parts else ():
            if size in memory.tree.out_of_step or unreadable_slots(memory, size):
                report.append(_mend_level(memory, size, past_gaps))

    with repairing(memory, replace_files) as change:
        summaries = memory.summaries
        trusted = [block for block in past_gaps if summaries.is_trusted(block, past_gaps[block])]
        change.summarise({block: past_gaps[block] for block in trusted if not summaries.get(block)})
    if report and memory.marks.known.erased_digests:
        report.append(
            "As a note was redacted, only backups of the log are kept, without that note."
        )
    if change.erasure_problem:
        report.append(f"An erasure cannot finish. {explained(change.erasure_problem, memory.path)}")
    return report


def _mend_state(memory: Memory) -> str:
    memory.disk.make_folder(memory.store.backups)
    backup = backup_name(memory.store.backups, "STATE.db")
    rows = rebuild_state(memory.state, backup, memory.disk)
    memory.disk.sync_folder(os.path.dirname(backup))
    memory.refresh(despite_damage=True)
    kept = "" if memory.marks.known.erased_digests else f" The old one is {backup}."
    return f"Made STATE.db anew, saving {counted(rows, 'row')}.{kept}"


def _mend_log(memory: Memory, rescue: Rescue) -> list[str]:
    backup = memory.log.file.copy_to(memory.store.backups)
    outcome = rebuild_log(memory, rescue)
    findings = {
        "Restored from the sync folder": outcome.restored,
        "Kept, though their records lost or gained bytes; read them": outcome.doubtful,
        "Readable, but their ids were taken; now": outcome.appended,
        "Could not be recovered, and are marked as damaged or lost": outcome.unrecovered,
    }
    details = [f"{finding}: {named(memory, ids)}." for finding, ids in findings.items() if ids]
    return [f"Mended LOG.txt. The old file is {backup}.", *details]


def _mend_details(memory: Memory) -> str:
    """No backup is kept, since nothing tells whose a damaged line is when a note is erased."""
    file, erased = memory.store.details, memory.marks.known.erased_digests
    blanked = file.erase(lambda line: line.digest in erased)
    file.rebuild_index()
    if memory.state.meta.machine:
        with memory.state.transaction():
            memory.state.meta.details_captured = LOST_CURSOR  # so that sync fetches them again
    return f"Mended DETAILS.txt, blanking {counted(blanked, 'line')}."


def _mend_level(memory: Memory, size: int, past_gaps: dict[Block, str]) -> str:
    backup = memory.tree.levels[size].copy_to(memory.store.backups)
    later, lost = _rebuild_level(memory, size)
    past_gaps |= later
    due = f"; {counted(lost, 'summary is', 'summaries are')} due again" if lost else ""
    return f"Mended TREE/{size}{due}. The old file is {backup}."


def _rebuild_level(memory: Memory, size: int) -> tuple[dict[Block, str], int]:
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
    """A level's summaries. Records have no ids, so one is kept only if its slot is certain."""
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
