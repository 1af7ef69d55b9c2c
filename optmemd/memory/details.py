"""Notes' details, as readers see them. `Change.set_details` writes them."""

from collections.abc import Iterator, Sequence

from optmemd.core.details import NO_DETAILS, Details, parts_of
from optmemd.core.keys import why_without_text
from optmemd.core.records import Body
from optmemd.memory.memory import Memory
from optmemd.store.recordfile import RECORDS_PER_READ


def details_of(memory: Memory, note_id: int) -> Details:
    if note_id >= memory.log.count:
        return NO_DETAILS
    return details_of_all(memory, [(note_id, memory.log.body(note_id))])[0]


def cues_in(details: Details) -> list[str]:
    """The texts, besides its own, by which a note is found."""
    return parts_of(details.get("when"))


def cues_of(memory: Memory, note_id: int) -> list[str]:
    return cues_in(details_of(memory, note_id))


def cues_between(memory: Memory, start: int, end: int) -> dict[int, list[str]]:
    """For the notes in this range of ids that have any."""
    found = with_details(memory, start, end) if memory.store.details.cursor() else ()
    return {note_id: cues for note_id, _, details in found if (cues := cues_in(details))}


def with_details(memory: Memory, start: int, end: int) -> Iterator[tuple[int, Body, Details]]:
    """The notes in this range of ids."""
    end = min(end, memory.log.count)
    for first in range(start, end, RECORDS_PER_READ):
        notes = list(memory.log.bodies(first, min(first + RECORDS_PER_READ, end)))
        for (note_id, body), details in zip(notes, details_of_all(memory, notes), strict=True):
            yield note_id, body, details


def details_of_all(memory: Memory, notes: Sequence[tuple[int, Body]]) -> list[Details]:
    """By id and body. A redacted note has none, even before its files are erased."""
    redacted, found = memory.corrections.redacted, memory.store.details.of_bodies(notes)
    return [
        NO_DETAILS if note_id in redacted or why_without_text(body) == "redacted" else details
        for (note_id, body), details in zip(notes, found, strict=True)
    ]
