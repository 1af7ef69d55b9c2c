"""What a note is known by, whatever its id."""

from optmemd.core.keys import NoteKey, body_without_text, digest_of
from optmemd.core.records import body_of
from optmemd.state.state import State
from optmemd.store.log import Log
from optmemd.store.recordfile import RECORDS_PER_READ


def body_at(log: Log, note_id: int) -> bytes:
    return body_of(log.file.read(note_id), note_id)


def digest_at(log: Log, note_id: int) -> bytes:
    return digest_of(body_at(log, note_id))


def has_note(log: Log, note_id: int, digest: bytes) -> bool:
    """True also while its erasure is torn, with the end of the text still in the record."""
    if digest_at(log, note_id) == digest:
        return True
    erased = b"#%d %s" % (note_id, body_without_text(log.date(note_id), "redacted", digest))
    return log.file.read(note_id).startswith(erased)


def published_digest(log: Log, state: State, note_id: int) -> bytes:
    """What other machines know the note by, even if its record has changed since."""
    key, shortened_to = state.keys.of_note(note_id), state.meta.shortened_to
    is_same_note = shortened_to is None or note_id < shortened_to
    return key.digest if key and is_same_note else digest_at(log, note_id)


def likely_key(state: State, note_id: int, digest: bytes) -> NoteKey:
    """Exact once sync has seen the note.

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
        records, keys = log.file.records(start, stop), state.keys.of_notes(start, stop)
        for (note_id, record), key in zip(records, keys, strict=False):
            if digest_of(body_of(record, note_id)) != key.digest:
                changed.append(note_id)
    return changed
