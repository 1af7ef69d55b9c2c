"""Hashes of what the person saw. An action carries them, so that it overwrites nothing unseen."""

import json
from zlib import crc32

from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.text import is_number
from optmemd.memory.details import details_of
from optmemd.memory.lines import marked_line, stored_line
from optmemd.memory.marks.corrections import require_note
from optmemd.memory.memory import Memory
from optmemd.memory.summaries.requests import hash_of, sources_of
from optmemd.sync.replica.conflicts import conflicts


class ChangedMeanwhile(MemoError):
    pass


def require_unchanged(memory: Memory, name: str, stamp: str, is_conflict: bool) -> None:
    subject = int(name) if is_number(name) else Block.parse(name)
    if is_conflict:
        found = (each for each in conflicts(memory) if each["block"] == memory.id_of(subject))
        now = stamp_of(next(found, None))
    elif isinstance(subject, Block):
        require_note(memory, subject.end - 1)
        now = stamp_of_block(memory, subject)
    else:
        require_note(memory, subject)
        now = stamp_of_note(memory, subject)
    if stamp != now:
        raise ChangedMeanwhile(f"#{memory.id_of(subject)} changed meanwhile, so nothing was done.")


def stamp_of_note(memory: Memory, note_id: int) -> str:
    """Of its line and details. A pin, or a project's new name, does not change it."""
    line = {**marked_line(memory, note_id), "pinned": None, "project": None}
    return stamp_of([line, details_of(memory, note_id).shown()])


def stamp_of_block(memory: Memory, block: Block) -> str:
    return stamp_of([stored_line(memory, block), hash_of(sources_of(memory, block))])


def stamp_of(value: object) -> str:
    return f"{crc32(json.dumps(value, sort_keys=True).encode()):08x}"
