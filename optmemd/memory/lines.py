"""The line for a note or a block, whether or not it has a summary."""

from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import (
    MOVED,
    REDACTED,
    STAND_IN_PREFIX,
    WITHDRAWN,
    Kind,
    Line,
    block_line,
    note_line,
)
from optmemd.core.marks import day_of_clock
from optmemd.core.records import Note
from optmemd.core.text import clipped, counted
from optmemd.memory.memory import Memory

_SEPARATOR = " | "
_MOST_EXTRACTS = 4
_SHORTEST_EXTRACT = 40


def stored_line(memory: Memory, block: Block) -> Line:
    """A note with its marks, a summary, or the sign of a missing one."""
    if block.size == 1:
        return marked_line(memory, block.first)
    text = memory.summaries.get(block)
    line = (
        _block_line(memory, block, "summary", text)
        if text
        else _block_line(memory, block, "missing")
    )
    if text == WITHDRAWN:
        line["withdrawn"] = True
    return line


def halves_of(memory: Memory, block: Block) -> list[Line]:
    """A half that lies wholly in the future is left out."""
    count = memory.log.count
    if block.first >= count:
        notes = counted(count, "note")
        raise MemoError(f"{memory.id_of(block)} is beyond the memory, which holds {notes}.", "wake")
    return [stored_line(memory, half) for half in block.halves() if half.first < count]


def marked_line(memory: Memory, note_id: int) -> Line:
    corrections, note = memory.corrections, memory.log.note(note_id)
    line = _note_line(memory, note_id, note)
    if note_id in corrections.redacted or note and is_erased(note):
        line["text"], line["redacted"] = REDACTED, True
    if note_id in corrections.moved:
        line["text"], line["moved"] = MOVED, True
    elif successors := corrections.successors.get(note_id):
        line["replaced_by"] = sorted(successors)
    elif note_id in corrections.retracted:
        line["retracted"] = True
    if note_id in corrections.last_days and "redacted" not in line:
        line["until"] = day_of_clock(corrections.last_days[note_id])
        if note_id in corrections.expired:
            line["expired"] = True
    if note_id in corrections.pins:
        line["pinned"] = True
    return line


def source_line(memory: Memory, block: Block) -> Line:
    """What summaries are written from. In a corrected note's place stands its latest text."""
    if block.size > 1:
        return stored_line(memory, block)
    note_id = block.first
    note = memory.log.note(note_id)
    if note is None:
        return _note_line(memory, note_id, None)
    latest = memory.corrections.latest(note_id)
    notes = [note] if latest == [note_id] else filter(None, map(memory.log.note, latest))
    # An erased record can arrive before its mark.
    if standing := [other for other in notes if not is_erased(other)]:
        return _note_line(
            memory, note_id, max(standing, key=lambda other: (other.date, other.text))
        )
    line = _note_line(memory, note_id, note._replace(text=WITHDRAWN))
    line["withdrawn"] = True
    return line


def shown_line(memory: Memory, block: Block, limit: int) -> Line:
    """Like `stored_line`, with extracts of at most `limit` bytes in place of a missing summary."""
    line = stored_line(memory, block)
    if line["kind"] != "missing":
        return line
    room = max(limit - len(STAND_IN_PREFIX), 0)
    extracts = _extracts(memory, block, min(_MOST_EXTRACTS, room // _SHORTEST_EXTRACT))
    standing = [extract["text"] for extract in extracts if "withdrawn" not in extract]
    line = _block_line(memory, block, "stand-in", _sharing(list(dict.fromkeys(standing)), room))
    if extracts and not standing:
        line["text"], line["withdrawn"] = WITHDRAWN, True
    return line


def is_erased(note: Note) -> bool:
    if not note.text.startswith("[redacted "):
        return False
    from optmemd.core.keys import why_without_text

    return why_without_text(note.body) is not None


def _note_line(memory: Memory, note_id: int, note: Note | None) -> Line:
    return _labelled(memory, note_line(note_id, note))


def _block_line(memory: Memory, block: Block, kind: Kind, text: str = "") -> Line:
    return _labelled(memory, block_line(block, kind, text))


def _labelled(memory: Memory, line: Line) -> Line:
    if memory.project:
        line["project"] = memory.project
    return line


def _extracts(memory: Memory, block: Block, most: int) -> list[Line]:
    """Up to `most` lines spread over the block, at a cost that follows its depth."""
    line = source_line(memory, block)
    if line["kind"] != "missing":
        return [] if line["kind"] == "damaged" else [line]
    older, newer = block.halves()
    from_older = _extracts(memory, older, most // 2) if most > 1 else []
    return from_older + _extracts(memory, newer, most - most // 2)


def _sharing(texts: list[str], room: int) -> str:
    """Short texts stay whole, and long ones share what is left."""
    room -= len(_SEPARATOR) * (len(texts) - 1)
    shortest_first = sorted(range(len(texts)), key=lambda position: len(texts[position].encode()))
    for done, position in enumerate(shortest_first):
        texts[position] = clipped(texts[position], room // (len(texts) - done))
        room -= len(texts[position].encode())
    return _SEPARATOR.join(texts)
