"""Looks at a memory's own files, and changes nothing."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, TypedDict

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.errors import Damaged
from optmemd.core.progress import Advance, unwatched
from optmemd.core.records import NOTE_WIDTH
from optmemd.core.secrets import secret_in, suspect_records
from optmemd.core.text import counted
from optmemd.memory.identity import changed_since_keyed
from optmemd.memory.marks.problems import problems_with_corrections
from optmemd.memory.marks.writer import untrusted_blocks
from optmemd.memory.memory import Memory
from optmemd.memory.redaction import erasure
from optmemd.state.salvage import state_damage
from optmemd.store.recordfile import RecordFile

_MOST_NAMED = 20

Part = Literal["log", "tree", "details", "state", "cache", "sync", "projects"]


class Damage(TypedDict):
    part: Part
    message: str


class Secret(TypedDict):
    id: str  # a note's id, or a block
    kind: str


def named(memory: Memory, ids: list[int]) -> str:
    shown = ", ".join(f"#{memory.id_of(note_id)}" for note_id in ids[:_MOST_NAMED])
    return f"{shown} and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else shown


def find_damage(memory: Memory, advance: Advance) -> list[Damage]:
    if memory.log.fault and not isinstance(memory.log.fault, Damaged):
        raise memory.log.fault
    parts: dict[Part, Iterator[str]] = {
        "state": _state_damage(memory),
        "log": _log_damage(memory, advance),
        "tree": _tree_damage(memory),
        "details": _details_damage(memory),
    }
    return [{"part": part, "message": text} for part, found in parts.items() for text in found]


def find_secrets(memory: Memory, advance: Advance) -> Iterator[Secret]:
    log, summaries = memory.log, memory.summaries
    for note_id in _suspects(log.file, log.count, advance):
        if (note := log.note(note_id)) and (kind := secret_in(note.text)):
            yield {"id": memory.id_of(note_id), "kind": kind}
    yield from _secrets_in_details(memory)
    for size in level_sizes(log.count):
        level = memory.tree.levels.get(size)
        in_tree = _suspects(level, summaries.in_tree(size), unwatched) if level else ()
        for slot in sorted({*in_tree, *summaries.staged_slots(size, 0)}):
            block = Block.at(size, slot)
            if kind := secret_in(summaries.get(block) or ""):
                yield {"id": memory.id_of(block), "kind": kind}


def unreadable_slots(memory: Memory, size: int) -> list[int]:
    tree = memory.tree
    without_text = (slot for slot, text in tree.texts(size, 0, tree.length(size)) if not text)
    return [slot for slot in without_text if not tree.has_placeholder(size, slot)]


def _secrets_in_details(memory: Memory) -> Iterator[Secret]:
    """Also in a field that was replaced since: the file still has its text."""
    kind_of = lru_cache(maxsize=256)(secret_in)
    kinds = {
        line.note_id: kind
        for line in memory.store.details.lines()
        for _, _, text in line.details
        if (kind := kind_of(text))
    }
    return ({"id": memory.id_of(note_id), "kind": kind} for note_id, kind in kinds.items())


def _details_damage(memory: Memory) -> Iterator[str]:
    file, erased = memory.store.details, memory.marks.known.erased_digests
    unreadable = unerased = 0
    for line in file.lines():
        unreadable += not line.is_blank and not line.is_intact
        unerased += not line.is_blank and line.digest in erased
    if unreadable:
        yield f"DETAILS.txt has {counted(unreadable, 'unreadable line')}."
    if unerased:
        yield "DETAILS.txt holds details of redacted notes."
    if not file.is_index_sound():
        yield "The index of DETAILS.txt is corrupt."


def _suspects(file: RecordFile, count: int, advance: Advance) -> Iterator[int]:
    for first, records in file.chunks(0, count):
        yield from (first + position for position in suspect_records(records, file.width))
        advance(len(records) // file.width)


def _state_damage(memory: Memory) -> Iterator[str]:
    if corruption := state_damage(memory.state):
        memory.give_up_state(Damaged(corruption))
        yield corruption
    elif not memory.log.fault:
        yield from problems_with_corrections(memory)


def _log_damage(memory: Memory, advance: Advance) -> Iterator[str]:
    log, unreadable = memory.log, []
    if log.fault:
        yield str(log.fault).removesuffix(" Nothing was changed.")
        return
    for note_id, note in log.notes(0, log.count):
        if not note:
            unreadable.append(note_id)
        advance(1)
    if unreadable:
        yield f"LOG.txt has unreadable records: {named(memory, unreadable)}."
    if log.file.size != log.count * NOTE_WIDTH:
        yield "LOG.txt has a torn or zero-filled end."
    if unerased := erasure.unerased_notes(memory):
        yield f"LOG.txt holds redacted text: {named(memory, sorted(unerased))}."
    shortened_to = memory.state.meta.shortened_to
    changed = set(changed_since_keyed(log, memory.state)).difference(unreadable)
    if changed := {n for n in changed if shortened_to is None or n < shortened_to}:
        ids = named(memory, sorted(changed))
        yield f"LOG.txt has notes that changed after they were synced: {ids}."


def _tree_damage(memory: Memory) -> Iterator[str]:
    tree, log = memory.tree, memory.log
    for size, level in sorted(tree.levels.items()):
        if size in tree.out_of_step:
            yield f"TREE/{size} is out of step, as after CRLF, trimmed padding or lost bytes."
        elif unreadable := unreadable_slots(memory, size):
            yield f"TREE/{size} has {counted(len(unreadable), 'unreadable record')}."
        elif level.size != level.count * level.width:
            yield f"TREE/{size} has a torn or zero-filled end."
        elif level.count > log.count // size and not log.fault:
            yield f"TREE/{size} has summaries past the end of the log."
    if log.fault or memory.state.fault:
        return
    if outdated := [block for block in untrusted_blocks(memory) if memory.summaries.stored(block)]:
        summaries = counted(len(outdated), "summary that", "summaries that")
        yield f"TREE/ has {summaries} may predate a correction or a redaction. None is shown."
