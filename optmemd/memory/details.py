"""Notes' details, as readers see them. `Change.set_details` writes them."""

from collections.abc import Iterator

from optmemd.core.details import NO_DETAILS, Details, parts_of
from optmemd.core.keys import digest_of, why_without_text
from optmemd.core.records import Body
from optmemd.memory.memory import Memory
from optmemd.store.recordfile import RECORDS_PER_READ


def details_of(memory: Memory, note_id: int) -> Details:
    found = with_details(memory, note_id, note_id + 1)
    return next((details for _, _, details in found), NO_DETAILS)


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
    """The notes in this range of ids. A redacted one has none, even before its files are erased."""
    file, redacted, end = (
        memory.store.details,
        memory.corrections.redacted,
        min(end, memory.log.count),
    )
    for first in range(start, end, RECORDS_PER_READ):
        stop = min(first + RECORDS_PER_READ, end)
        notes, old = list(memory.log.bodies(first, stop)), file.old_origins(first, stop)
        found = file.of_notes((note_id, digest_of(body)) for note_id, body in notes)
        for (note_id, body), details in zip(notes, found, strict=True):
            if note_id in redacted or why_without_text(body) == "redacted":
                yield note_id, body, NO_DETAILS
            else:
                yield note_id, body, old.get(note_id, NO_DETAILS).merged(details)
