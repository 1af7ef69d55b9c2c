"""The line for a note or a block, and lists of notes by date."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import MOVED, REDACTED, WITHDRAWN, block_line, line_bytes, note_line
from optmemd.core.records import Note
from optmemd.core.results import Line
from optmemd.core.text import counted, harmless
from optmemd.core.timeline import LAST_DAY, Day, date_of
from optmemd.memory.kept import while_unchanged
from optmemd.memory.memory import Memory

SEPARATOR = "; "  # in a stored join. Every release must write the same, or sync sees a conflict
LARGEST_JOIN = 64  # 128 notes and their separators cannot fit
_LARGEST_QUOTING = 8
_SENTENCE_ENDS = tuple(".!?;…。！？")


def stored_line(memory: Memory, block: Block) -> Line:
    """A note with its marks, a summary, or the sign of a missing one."""
    if block.size == 1:
        return marked_line(memory, block.first)
    text = memory.summaries.get(block)
    if not text:
        return _labelled(memory, block_line(block, "missing", ""))
    line = _labelled(memory, block_line(block, "summary", readable(memory, block, text)))
    if text == WITHDRAWN:
        line["withdrawn"] = True
    return line


def halves_of(memory: Memory, block: Block) -> list[Line]:
    """The lines of a block's halves. One that lies wholly past the log is left out."""
    count = memory.log.count
    if block.first >= count:
        notes = counted(count, "note")
        raise MemoError(f"{memory.id_of(block)} is beyond the memory, which holds {notes}.", "wake")
    return [stored_line(memory, half) for half in block.halves() if half.first < count]


def marked_line(memory: Memory, note_id: int) -> Line:
    corrections, note = memory.corrections, memory.log.note(note_id)
    line = _labelled(memory, note_line(note_id, note))
    if note_id in corrections.redacted or note and is_erased(note):
        line["text"], line["redacted"] = REDACTED, True
    if note_id in corrections.moved:
        line["text"], line["moved"] = MOVED, True
    elif successors := corrections.successors.get(note_id):
        line["replaced_by"] = sorted(successors)
    elif note_id in corrections.retracted:
        line["retracted"] = True
    if note_id in corrections.last_days and "redacted" not in line:
        line["until"] = date_of(corrections.last_days[note_id])
        if note_id in corrections.expired:
            line["expired"] = True
    if note_id in corrections.pins:
        line["pinned"] = True
    if memory.root and "redacted" not in line:
        from optmemd.memory.details import details_of

        if author := details_of(memory, note_id).get("author"):
            line["author"] = author
    return line


def source_line(memory: Memory, block: Block) -> Line:
    """What summaries are written from. In a corrected note's place stands its latest text."""
    if block.size > 1:
        return stored_line(memory, block)
    note_id = block.first
    note = memory.log.note(note_id)
    if note is None:
        return _labelled(memory, note_line(note_id, None))
    latest = memory.corrections.latest(note_id)
    notes = [note] if latest == [note_id] else filter(None, map(memory.log.note, latest))
    # An erased record can arrive before its mark.
    if standing := [other for other in notes if not is_erased(other)]:
        newest = max(standing, key=lambda other: (other.date, other.text))
        return _labelled(memory, note_line(note_id, newest))
    line = _labelled(memory, note_line(note_id, note._replace(text=WITHDRAWN)))
    line["withdrawn"] = True
    return line


def texts_on_one_line(memory: Memory, block: Block) -> list[str] | None:
    """What stands in the block, if it all fits in a summary."""
    if block.size > LARGEST_JOIN:
        return None
    texts: list[str] = []
    room = memory.config.entry_chars + len(SEPARATOR)
    for note_id in range(block.first, block.end):
        line = source_line(memory, Block(1, note_id))
        if line["kind"] == "damaged":
            return None
        is_amendment_met_twice = line["text"] in texts and memory.corrections.successors
        if "withdrawn" in line or is_amendment_met_twice:
            continue
        texts.append(line["text"])
        room -= len(line["text"].encode()) + len(SEPARATOR)
        if room < 0:
            return None
    return texts


def notes_shown_whole(memory: Memory, line: Line) -> list[int]:
    """A note's own line, or those that a small block's line quotes."""
    if line["kind"] == "note":
        return [line["first"]]
    if line["last"] - line["first"] >= _LARGEST_QUOTING:
        return []
    return list(_quoted_in(memory, line["text"], line["first"], line["last"] + 1))


@while_unchanged
def _quoted_in(memory: Memory, text: str, start: int, end: int) -> list[int]:
    return [note_id for note_id, note in memory.log.notes(start, end) if note and note.text in text]


def as_stored_join(texts: Sequence[str]) -> str:
    return harmless(SEPARATOR.join(texts)).strip() or WITHDRAWN


def readable(memory: Memory, block: Block, summary: str) -> str:
    """The summary as it is shown: a join has no separator after a full stop."""
    if not any(part.endswith(_SENTENCE_ENDS) for part in summary.split(SEPARATOR)[:-1]):
        return summary
    texts = texts_on_one_line(memory, block)
    return run_together(texts) if texts and as_stored_join(texts) == summary else summary


def run_together(texts: Sequence[str]) -> str:
    ended = [text if text.endswith(_SENTENCE_ENDS) else f"{text};" for text in texts[:-1]]
    return " ".join([*ended, *texts[-1:]])


def is_erased(note: Note) -> bool:
    return note.text.startswith("[redacted ") and is_erased_body(note.body)


def is_erased_body(body: bytes) -> bool:
    if not body.startswith(b"[redacted ", len("YYYY-MM-DD ")):
        return False
    from optmemd.core.keys import why_without_text

    return why_without_text(body) is not None


def _labelled(memory: Memory, line: Line) -> Line:
    if memory.project:
        line["project"] = memory.project
    return line


def page_of(memory: Memory, first_day: Day, last_day: Day, skip: int) -> tuple[int, list[Line]]:
    """How many notes those days have, and the newest after `skip` that fit in a part, in order."""
    total, ids = newest_ids(memory, first_day, last_day, skip)
    return total, one_part(memory, (memory.checked(marked_line(memory, each)) for each in ids))


def one_part(memory: Memory, newest_first: Iterable[Line]) -> list[Line]:
    """As many of the lines as fit in a part, the oldest first."""
    room, most = memory.config.part_chars, memory.config.part_lines
    lines: list[Line] = []
    for line in newest_first:
        room -= line_bytes(line)
        if lines and (room < 0 or len(lines) == most):
            break
        lines.append(line)
    return lines[::-1]


def newest_ids(
    memory: Memory, first_day: Day, last_day: Day, skip: int
) -> tuple[int, Iterator[int]]:
    """How many notes those days have, and their ids after the `skip` newest."""
    runs = list(memory.store.dates.timeline().between(first_day, last_day))
    return sum(map(len, runs)), _newest_first(runs, skip)


def dated_in_future(memory: Memory) -> list[int]:
    timeline = memory.store.dates.timeline()
    return sorted(chain.from_iterable(timeline.between(timeline.horizon + 1, LAST_DAY)))


def _newest_first(runs: Sequence[range], skip: int) -> Iterator[int]:
    for run in reversed(runs):
        yield from run[::-1][skip:]
        skip = max(skip - len(run), 0)
