"""Keeps this machine's subfolder a complete copy of its log and summaries, in few files."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from optmemd.core.details import Details
from optmemd.core.keys import KEY_BYTES, NoteKey, body_without_text, digest_of, why_without_text
from optmemd.core.progress import Advance
from optmemd.core.records import NOTE_WIDTH, Body
from optmemd.core.versions import Version, joined
from optmemd.state.state import State
from optmemd.sync.format.folder import Folder
from optmemd.sync.format.segments import (
    MAX_FIELDS_PUBLISHED,
    MAX_ITEMS,
    SEGMENT_FORMAT,
    BadSegment,
    Content,
    Header,
    Position,
)
from optmemd.sync.replica.ledger import Ledger
from optmemd.sync.replica.survey import Found, Survey, reach, survey

FAN_IN = 8
_SEGMENT_NAME = re.compile(r"[0-9a-f]{32}.*\.seg")  # sync tools add to a name
# Together, these stay under the limit on a segment.
_ITEM_BYTES = 10 << 20  # of notes, marks and versions
_DETAIL_BYTES = 4 << 20


def bodies_in(folder: Folder, segments: Sequence[Found], digests: set[bytes]) -> dict[bytes, Body]:
    """The published text of notes whose own record is damaged."""
    bodies: dict[bytes, Body] = {}
    for found in segments:
        if len(bodies) < len(digests) and found.header.end.notes > found.header.start.notes:
            with suppress(BadSegment, FileNotFoundError):
                for body, _ in folder.content(found.name, found.id).notes:
                    if (digest := digest_of(body)) in digests and why_without_text(body) != "lost":
                        bodies[digest] = body
    return bodies


def run_to_merge(chain: Sequence[Found]) -> Sequence[Found]:
    """The last segments, once `FAN_IN` or more of them are under some power of `FAN_IN`."""
    size = FAN_IN
    while size <= MAX_ITEMS // 2:
        first, items = len(chain), 0
        while (
            first and (more := chain[first - 1].header.items) < size and items + more <= MAX_ITEMS
        ):
            first, items = first - 1, items + more
        is_full = first and chain[first - 1].header.items < size
        if len(chain) - first >= (2 if is_full else FAN_IN):
            return chain[first:]
        size *= FAN_IN
    return []


def has_foreign_segment(state: State, seen: Survey) -> bool:
    """One under our name that we did not write: this store was cloned or restored."""
    return any(state.folder.is_retired(found.id) is None for found in seen.of(state.meta.machine))


class Publisher:
    def __init__(
        self, ledger: Ledger, folder: Folder, target: Position, now: float, advance: Advance
    ) -> None:
        self.notes = 0
        self._ledger, self._state, self._folder = ledger, ledger.state, folder
        self._target, self._now, self._advance = target, now, advance
        self._machine = ledger.state.meta.machine

    def publish(self, seen: Survey) -> Survey:
        """Gives the folder as it is afterwards."""
        state, meta = self._state, self._state.meta
        if (erasures := meta.erasures) != meta.erasures_published:
            # All of them, so that anyone can tell from a header whether a segment is clean.
            with state.transaction():
                state.folder.retire_all()
                meta.erasures_published = erasures
        if self._fill_gaps(seen):
            seen = survey(self._folder, state)
        if (run := run_to_merge(self._live(seen))) and self._merge(run, seen):
            seen = survey(self._folder, state)
        if self._remove_replaced(seen):
            seen = survey(self._folder, state)
        reached = reach(self._live(seen)).notes
        if reached != meta.notes_published:
            with state.transaction():
                meta.notes_published = reached
        return seen

    def _live(self, seen: Survey) -> list[Found]:
        is_retired = self._state.folder.is_retired
        return [found for found in seen.of(self._machine) if is_retired(found.id) is False]

    def _fill_gaps(self, seen: Survey) -> bool:
        """Publishes whatever no readable segment of ours holds, old or new."""
        target, position, wrote = self._target, Position(), False
        live = self._live(seen)
        spans = [(found.header.start, found.header.end) for found in live]
        for start, end in [*spans, (target, target)]:
            if not position.reaches(start):
                self._write(position, position.furthest(start), seen)
                self.notes += max(start.notes - position.notes, 0)
                wrote = True
            position = position.furthest(end)
        if not wrote and not any(found.header.format == SEGMENT_FORMAT for found in live):
            self._write(target, target, seen)  # so that the others know of us, and of our format
            wrote = True
        return wrote

    def _merge(self, run: Sequence[Found], seen: Survey) -> bool:
        """False if they have too many bytes for one segment."""
        start = Position(*map(min, *(found.header.start for found in run)))
        end = Position(*map(max, *(found.header.end for found in run)))
        if not (written := self._write(start, end, seen, only_whole=True)):
            return False
        with self._state.transaction():
            self._state.folder.retire(found.id for found in run if found.id not in written)
        return True

    def _remove_replaced(self, seen: Survey) -> bool:
        """Only once the segments that replace them have been read back."""
        live = self._live(seen)
        if not reach(live).reaches(self._target):
            return False
        is_retired = self._state.folder.is_retired
        doomed = [found.name for found in seen.of(self._machine) if is_retired(found.id)]
        doomed += self._left_behind(seen)
        for name in [*seen.rejected, *seen.in_transit]:  # torn copies of what we wrote
            segment_id = os.path.basename(name).lstrip(".")[:32]
            if name.startswith(self._machine) and is_retired(segment_id) is not None:
                doomed.append(name)
        for name in doomed:
            self._folder.remove(name)
        return bool(doomed)

    def _left_behind(self, seen: Survey) -> list[str]:
        """What predates a redaction in a subfolder that was ours. A clone there republishes."""
        redactions = self._state.marks.redaction_ids()
        former = tuple(self._state.folder.former_subfolders())
        if not redactions or not former:
            return []
        unreadable = filter(_SEGMENT_NAME.search, [*seen.rejected, *seen.in_transit])
        return [name for name in unreadable if name.startswith(former)] + [
            found.name
            for found in seen.segments
            if found.header.machine in former and found.taken and found.header.predates(redactions)
        ]

    def _write(
        self, start: Position, end: Position, seen: Survey, only_whole: bool = False
    ) -> list[str]:
        written: list[str] = []
        while start != end or not written:
            redactions = self._state.marks.redaction_ids()  # first: the content is no less clean
            content, stop = self._content(start, end, seen)
            if only_whole and stop != end:
                break
            author, now = self._ledger.author, int(self._now)
            header = Header(self._machine, author, now, start, stop, joined(redactions))
            segment_id, data = self._folder.codec.seal(header, content)
            with self._state.transaction():  # first, or a crash would make it foreign
                self._state.folder.set_published(segment_id)
            self._folder.write(self._machine, segment_id, data)
            self._advance(header.items)
            written.append(segment_id)
            start = stop
        return written

    def _content(self, start: Position, end: Position, seen: Survey) -> tuple[Content, Position]:
        """What one segment holds from `start` on, and where it ends.

        Notes go first, so that a reader has a note before it meets anything about it.
        """
        state = self._state
        notes = self._notes(start.notes, min(end.notes, start.notes + MAX_ITEMS), seen)
        keys = state.keys.of_notes(start.notes, start.notes + len(notes))
        updated = min(end.details, start.details + MAX_ITEMS - len(notes))
        updates = state.keys.detail_updates(start.details, updated)
        wanted = [*enumerate(keys, start.notes), *((n, key) for _, n, key in updates)]
        details, count = self._details(wanted)
        if count < len(wanted):
            updated = updates[count - len(notes)][0] - 1 if count >= len(notes) else start.details
            stop = start._replace(notes=start.notes + len(notes[:count]), details=updated)
            return Content(notes[:count], [], [], details), stop
        room = MAX_ITEMS - len(notes) - (updated - start.details)
        marked = min(end.marks, start.marks + room)
        versions, through = self._versions(start, end, room - (marked - start.marks))
        content = Content(notes, state.marks.between(start.marks, marked), versions, details)
        return content, Position(start.notes + len(notes), marked, through, updated)

    def _versions(self, start: Position, end: Position, most: int) -> tuple[list[Version], int]:
        """The first that fit in a segment, and how far they go."""
        rows = self._state.versions.between(start.versions, end.versions, most)
        versions: list[Version] = []
        through, size = start.versions, (MAX_ITEMS - most) * NOTE_WIDTH
        for seq, version in rows:
            size += len(version.replaces) + len(version.saw) + 600
            if size > _ITEM_BYTES and versions:
                break
            versions.append(version)
            through = seq
        return versions, end.versions if len(versions) == len(rows) < most else through

    def _details(
        self, notes: Sequence[tuple[int, NoteKey]]
    ) -> tuple[list[tuple[NoteKey, Details]], int]:
        """Those of the first notes that fit in a segment, and how many notes that is."""
        erased = {mark.subject[:KEY_BYTES] for mark in self._state.marks.redactions()}
        found = self._ledger.memory.store.details.of_notes((n, key.digest) for n, key in notes)
        fitting: list[tuple[NoteKey, Details]] = []
        size = fields = 0
        for count, ((_, key), details) in enumerate(zip(notes, found, strict=True)):
            size += sum(len(name) + len(text.encode()) + 16 for name, _, text in details)
            fields += len(details)
            if size > _DETAIL_BYTES or fields > MAX_FIELDS_PUBLISHED:
                return fitting, count
            if details and key.digest not in erased:
                fitting.append((key, details))
        return fitting, len(notes)

    def _notes(self, start: int, end: int, seen: Survey) -> list[tuple[Body, int]]:
        bodies = [body for _, body in self._ledger.memory.log.bodies(start, end)]
        keys = self._state.keys.of_notes(start, end)
        if not len(bodies) == len(keys) == end - start:
            raise InterruptedError(0, "the log got shorter while it was published")
        unfit = [
            at
            for at, (body, key) in enumerate(zip(bodies, keys, strict=True))
            if digest_of(body) != key.digest or why_without_text(body) == "lost"
        ]
        rescued = bodies_in(self._folder, seen.segments, {keys[at].digest for at in unfit})
        for at in unfit:
            date, digest = bodies[at].date, keys[at].digest
            bodies[at] = rescued.get(digest) or body_without_text(date, "lost", digest)
        erased = {mark.subject[:KEY_BYTES] for mark in self._state.marks.redactions()}
        for at, key in enumerate(keys):
            if key.digest in erased:
                bodies[at] = body_without_text(bodies[at].date, "redacted", key.digest)
        return [(body, key.nth) for body, key in zip(bodies, keys, strict=True)]
