"""A whole memory as the entries of an export."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby

from optmemd.core.archive import (
    VERSION,
    Archive,
    ArchivedMark,
    End,
    Entry,
    NoteEntry,
    OutdatedEntry,
)
from optmemd.core.blocks import Block, level_sizes
from optmemd.core.details import Details, shown_origin
from optmemd.core.keys import KEY_BYTES, body_without_text, why_without_text
from optmemd.core.marks import Corrections
from optmemd.core.progress import Advance
from optmemd.core.records import Body
from optmemd.core.timeline import date_of
from optmemd.memory.details import with_details
from optmemd.memory.marks.dismissals import dismissed_pairs
from optmemd.memory.memory import Memory
from optmemd.memory.summaries import outdated
from optmemd.store.recordfile import RECORDS_PER_READ


def entries(memory: Memory, advance: Advance) -> Iterator[Entry]:
    count, corrections = memory.log.count, memory.corrections
    yield _header(memory)
    yield from _notes(memory, range(count), advance)
    for note_id, successors in sorted(corrections.successors.items()):
        for successor in successors:
            yield {"type": "amend", "id": note_id, "by": successor}
    for note_id in sorted(corrections.retracted):
        if note_id in corrections.moved:
            yield {"type": "retract", "id": note_id, "moved": True}
        elif note_id in corrections.expired:
            yield {"type": "retract", "id": note_id, "expired": True}
        else:
            yield {"type": "retract", "id": note_id}
    for note_id in sorted(corrections.redacted):
        yield {"type": "redact", "id": note_id}
    for note_id in corrections.pins:
        yield {"type": "pin", "id": note_id}
    for size in level_sizes(count):
        for block, text in memory.summaries.of_size(size):
            yield {"type": "summary", "block": str(block), "text": text}
    end = End(type="end", notes=count)
    if kept := list(_outdated_summaries(memory)):
        end["outdated"] = kept
    yield end


def _outdated_summaries(memory: Memory) -> Iterator[OutdatedEntry]:
    for block in sorted(memory.state.outdated.blocks()):
        if not memory.summaries.get(block) and (old := outdated.kept(memory, block)):
            yield {"block": str(block), "text": old.text, "notes": old.notes}


def current_entries(memory: Memory, advance: Advance) -> Iterator[Entry]:
    """Only the notes that stand, numbered anew. No summary fits those numbers."""
    yield _header(memory)
    corrections = memory.corrections
    standing = [
        note_id
        for note_id, body in memory.log.bodies()
        if not corrections.is_corrected(note_id) and not why_without_text(body)
    ]
    yield from entries_of(memory, standing, advance)


def entries_of(memory: Memory, standing: Sequence[int], advance: Advance) -> Iterator[Entry]:
    """What follows the header in an export of these notes alone."""
    yield from _notes(memory, standing, advance)
    for note_id in memory.corrections.pins:
        if standing[(at := bisect_left(standing, note_id)) : at + 1] == [note_id]:
            yield {"type": "pin", "id": at}
    yield {"type": "end", "notes": len(standing)}


def _header(memory: Memory) -> Entry:
    memory.require_state()
    config = {name.upper(): value for name, value in memory.config._asdict().items()}
    return {"type": "optmem-export", "version": VERSION, "config": config}


def _notes(memory: Memory, note_ids: Sequence[int], advance: Advance) -> Iterator[NoteEntry]:
    """The ids are in order, and each note is numbered by its position among them."""
    last_days = memory.corrections.last_days
    fine_beside: dict[int, list[int]] = {}
    for earlier, later in dismissed_pairs(memory, note_ids):
        fine_beside.setdefault(later, []).append(bisect_left(note_ids, earlier))
    for position, (note_id, body, details) in enumerate(_read(memory, note_ids)):
        entry = NoteEntry(
            type="note", id=position, date=body.date.decode(), text=body.text.decode()
        )
        if note_id in last_days:
            entry["until"] = date_of(last_days[note_id])
        if origin := shown_origin(details):
            entry["origin"] = origin
        if rest := [
            (n, clock, text) for n, clock, text in details if clock or n not in (origin or ())
        ]:
            entry["details"] = rest
        if note_id in fine_beside:
            entry["fine_beside"] = fine_beside[note_id]
        yield entry
        advance(1)


def _read(memory: Memory, note_ids: Sequence[int]) -> Iterator[tuple[int, Body, Details]]:
    for _, group in groupby(note_ids, lambda note_id: note_id // RECORDS_PER_READ):
        wanted = set(group)
        for note_id, body, details in with_details(memory, min(wanted), max(wanted) + 1):
            if note_id in wanted:
                yield note_id, _shown_body(memory.corrections, note_id, body), details


def archive_of(memory: Memory, note_ids: Sequence[int], with_summaries: bool = False) -> Archive:
    """These notes, and the marks among them. Summaries fit only if they are all of its notes."""
    corrections = memory.corrections
    position = {note_id: at for at, note_id in enumerate(note_ids)}
    notes = list(_read(memory, note_ids))
    details = {position[note_id]: each for note_id, _, each in notes if each}
    marks = [ArchivedMark("pin", position[n]) for n in corrections.pins if n in position]
    for note_id in filter(position.__contains__, corrections.corrected):
        at, successors = position[note_id], corrections.successors.get(note_id, [])
        if note_id in corrections.restored:
            marks.append(ArchivedMark("restore", at, clock=corrections.restored[note_id]))
        present = [position[successor] for successor in successors if successor in position]
        marks += [ArchivedMark("amend", at, successor) for successor in present]
        is_retracted = note_id in corrections.retracted and note_id not in corrections.expired
        if is_retracted or (successors and not present):
            marks.append(ArchivedMark("retract", at))
        if note_id in corrections.expired:
            marks.append(ArchivedMark("expired", at))
        if note_id in corrections.redacted:
            marks.append(ArchivedMark("redact", at))
    for note_id, day in corrections.last_days.items():
        if note_id in position:
            marks.append(ArchivedMark("expire", position[note_id], last_day=date_of(day)))
    for one, other in dismissed_pairs(memory, note_ids):
        marks.append(ArchivedMark("dismiss", position[one], position[other]))
    summaries: dict[Block, str] = {}
    for size in level_sizes(memory.log.count) if with_summaries else ():
        summaries.update(memory.summaries.of_size(size))
    return Archive([body for _, body, _ in notes], marks, summaries, {}, details)


def _shown_body(corrections: Corrections, note_id: int, body: Body) -> Body:
    """The body, without its text if it is redacted, even while its record is yet to be erased."""
    if redaction := corrections.redacted.get(note_id):
        return body_without_text(body.date, "redacted", redaction.subject[:KEY_BYTES])
    return body
