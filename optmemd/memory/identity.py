"""What a note is known by, whatever its id."""

from optmemd.core.keys import NoteKey, body_without_text, digest_of
from optmemd.state.state import State
from optmemd.store.log import Log
from optmemd.store.recordfile import RECORDS_PER_READ


def digest_at(log: Log, note_id: int) -> bytes:
    return digest_of(log.body(note_id))


def has_note(log: Log, note_id: int, digest: bytes) -> bool:
    """Whether that note is at that id, even if a torn erasure has left the end of its text."""
    return digest_at(log, note_id) == digest or log.is_erased_as(
        note_id, body_without_text(log.date(note_id), "redacted", digest)
    )


def published_digest(log: Log, state: State, note_id: int) -> bytes:
    """What other machines know the note by, even if its record has changed since."""
    key, shortened_to = state.keys.of_note(note_id), state.meta.shortened_to
    is_same_note = shortened_to is None or note_id < shortened_to
    return key.digest if key and is_same_note else digest_at(log, note_id)


def likely_key(state: State, note_id: int, digest: bytes) -> NoteKey:
    """The note's key, which is exact once sync has seen the note.

    Until then, counting its earlier copies would mean reading the whole log. So it is taken for
    the next one, and sync corrects the marks when it gives the note its key.
    """
    key = state.keys.of_note(note_id)
    return key if key and key.digest == digest else NoteKey(digest, state.keys.copies(digest))


def changed_since_keyed(log: Log, state: State) -> list[int]:
    """The notes whose record no longer has the key that sync gave it."""
    changed, end = [], min(state.meta.keyed, log.count)
    for start in range(0, end, RECORDS_PER_READ):
        stop = min(start + RECORDS_PER_READ, end)
        notes = zip(log.bodies(start, stop), state.keys.of_notes(start, stop), strict=False)
        changed += [note_id for (note_id, body), key in notes if digest_of(body) != key.digest]
    return changed
