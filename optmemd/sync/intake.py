"""Takes in other machines' segments, each machine's in the order that it holds them."""

from collections import Counter
from collections.abc import Callable, Sequence

from optmemd.core.blocks import Block
from optmemd.core.keys import body_without_text, digest_of
from optmemd.core.marks import Mark
from optmemd.core.versions import Version
from optmemd.memory.marks import add_mark, events_by_block, redacted_digests
from optmemd.sync.capture import STEP, Capture
from optmemd.sync.folder import Folder
from optmemd.sync.ledger import Ledger
from optmemd.sync.segments import BadSegment, Content, Position
from optmemd.sync.survey import READ_AHEAD, READ_IN_ORDER, UNREAD, Found, Survey, reach

GAP_WAIT_SECONDS = 60


class Intake:
    def __init__(
        self, ledger: Ledger, capture: Capture, folder: Folder, advance: Callable[[int], object]
    ) -> None:
        self.notes = self.summaries = 0
        self._ledger, self._capture, self._folder = ledger, capture, folder
        self._store, self._state = ledger.store, ledger.state
        self._advance = advance
        self._reader = ledger.machine

    def take_all(self, seen: Survey, now: float) -> None:
        peers = {found.header.machine for found in seen.segments} - {self._reader}
        streams = {machine: seen.of(machine) for machine in peers}
        # The most complete one first: an empty store then gets exactly that machine's ids.
        for machine in sorted(peers, key=lambda peer: (reach(streams[peer]), peer), reverse=True):
            self._take_stream(machine, streams[machine], seen, now)

    def _take_stream(self, machine: str, stream: list[Found], seen: Survey, now: float) -> None:
        query = "SELECT notes, marks, versions, waiting_since FROM machines WHERE id = ?"
        *reached, waiting_since = (self._state.rows(query, machine) or [(0, 0, 0, None)])[0]
        position, gap = Position(*reached), False
        for found in stream:
            in_order = position.reaches(found.header.start)
            gap = gap or not in_order
            waited = waiting_since is not None and abs(now - waiting_since) >= GAP_WAIT_SECONDS
            # One that was read ahead is read again in its turn, when all of its blocks exist.
            if found.taken == READ_IN_ORDER or not (in_order or waited and found.taken == UNREAD):
                continue
            if not self._take(found, seen):
                continue
            if in_order and not position.reaches(found.header.end):
                position, waiting_since = position.furthest(found.header.end), None
            with self._state.transaction():
                if self._ledger.machine != self._reader:  # the log was replaced meanwhile
                    return
                taken = READ_IN_ORDER if in_order else READ_AHEAD
                self._state.execute("UPDATE files SET taken = ? WHERE name = ?", taken, found.name)
                self._record(stream, position, waiting_since)
        if gap != (waiting_since is not None):
            with self._state.transaction():
                self._record(stream, position, now if gap else None)

    def _record(self, stream: list[Found], position: Position, waiting_since: float | None) -> None:
        newest = max((found.header for found in stream), key=lambda h: (sum(h.end), h.time))
        self._state.execute(
            "REPLACE INTO machines VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(newest.machine, newest.name, newest.time, *position, waiting_since),
        )

    def _take(self, found: Found, seen: Survey) -> bool:
        try:
            content = self._folder.content(found.name, found.id)
        except FileNotFoundError:
            return False
        except BadSegment as error:
            seen.rejected[found.name] = str(error)
            with self._state.transaction():
                query = "UPDATE files SET problem = ? WHERE name = ?"
                self._state.execute(query, str(error), found.name)
            return False
        self._take_content(content)
        self._advance(found.header.items)
        return True

    def _take_content(self, content: Content) -> None:
        for at in range(0, len(content.notes), STEP):
            with self._capture.caught_up():
                self._adopt_notes(content.notes[at : at + STEP])
        if content.marks:
            with self._capture.caught_up():
                self._adopt_marks(content.marks)
        for at in range(0, len(content.versions), STEP):
            with self._capture.caught_up():
                self._adopt_versions(content.versions[at : at + STEP])

    def _adopt_notes(self, notes: Sequence[tuple[bytes, int]]) -> None:
        bodies, added, redacted = [], Counter[bytes](), redacted_digests(self._store)
        for body, nth in notes:
            digest = digest_of(body)
            if self._ledger.copies(digest) + added[digest] <= nth:
                added[digest] += 1
                is_secret = digest in redacted
                bodies.append(
                    body_without_text(body[:10], "redacted", digest) if is_secret else body
                )
        if bodies:
            self._store.log.append(bodies)
            self.notes += len(bodies)

    def _adopt_marks(self, marks: Sequence[Mark]) -> None:
        query = "SELECT 1 FROM marks WHERE id = ?"
        if new := [mark for mark in marks if not self._state.value(query, mark.id)]:
            with self._state.transaction():
                for mark in new:
                    add_mark(self._store, mark, None)
                self._ledger.place_marks()
            self._store.finish_changes()

    def _adopt_versions(self, versions: Sequence[Version]) -> None:
        ledger, new, touched = self._ledger, {}, set[Block]()
        redactions = events_by_block(self._store, only_redactions=True)
        for version in versions:
            block = ledger.block(version.block)
            if block in redactions and version.text and version.missed(redactions[block]):
                continue
            # We hold all of the sender's notes by now, so a block that we lack will never form.
            # A forget is kept all the same, in case a missing segment was skipped.
            if (block or version.text is None) and not ledger.knows(version):
                new[version.id] = version
                if block:
                    touched.add(block)
                if block and version.text is None:
                    touched.update(block.ancestors(self._store.log.count))
        if new:
            with self._state.transaction():
                ledger.add(new.values())
                ledger.show_winners(touched)
                self._state.set("last_version_taken", ledger.position().versions)
            self._store.summaries.settle()
            self.summaries += sum(version.text is not None for version in new.values())
