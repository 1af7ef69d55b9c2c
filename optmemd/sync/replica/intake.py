"""Takes in other machines' segments, each machine's in the order that it holds them."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from optmemd.core.blocks import Block
from optmemd.core.details import NO_DETAILS, Details
from optmemd.core.keys import NoteKey, digest_of, unpacked_key
from optmemd.core.marks import KINDS, Mark
from optmemd.core.progress import Advance
from optmemd.core.records import Body
from optmemd.core.versions import Version
from optmemd.machine.lock import give_way
from optmemd.memory.change import Change
from optmemd.memory.marks.reconcile import record_of_dismissal
from optmemd.projects import set_aside
from optmemd.state.folder import READ_AHEAD, READ_IN_ORDER, READ_IN_PART, UNREAD, Peer
from optmemd.sync.format.folder import Folder
from optmemd.sync.format.segments import MAX_ITEMS, BadSegment, Content, Position
from optmemd.sync.replica.capture import LONGEST_STEP, STEP, Capture
from optmemd.sync.replica.ledger import Events, Ledger
from optmemd.sync.replica.survey import Found, Survey, reach

GAP_WAIT_SECONDS = 60


class _Batch:
    """Small segments are taken in together, since each hold of the lock costs several fsyncs."""

    def __init__(self) -> None:
        self.content = Content([], [], [])
        self.details: dict[NoteKey, Details] = {}
        self.taken: dict[str, int] = {}  # by file name
        self.items = 0

    @property
    def size(self) -> int:
        notes, marks, versions, _ = self.content
        return max(len(notes), len(self.details)) + len(marks) + len(versions)

    def add(self, found: Found, content: Content, is_in_order: bool) -> None:
        marks = [mark for mark in content.marks if mark.kind in KINDS]
        self.content.notes.extend(content.notes)
        self.content.marks.extend(marks)
        self.content.versions.extend(content.versions)
        for key, details in content.details:
            self.details[key] = self.details.get(key, NO_DETAILS).merged(details)
        self.items += found.header.items
        if not is_in_order:
            self.taken[found.name] = READ_AHEAD
        else:
            self.taken[found.name] = READ_IN_ORDER if marks == content.marks else READ_IN_PART


class Intake:
    def __init__(
        self, ledger: Ledger, capture: Capture, folder: Folder, advance: Advance, waits: bool = True
    ) -> None:
        self.notes = self.summaries = 0
        self.has_held_lock = False
        self._ledger, self._capture, self._folder = ledger, capture, folder
        self._memory, self._state = ledger.memory, ledger.state
        self._advance, self._waits = advance, waits
        self._own_subfolder = ledger.state.meta.machine

    def take_all(self, seen: Survey, now: float) -> None:
        self._set_aside_what_we_moved(seen)
        streams = seen.by_machine()
        streams.pop(self._own_subfolder, None)
        # The most complete one first: an empty store then gets exactly that machine's ids.
        for machine in sorted(streams, key=lambda peer: (reach(streams[peer]), peer), reverse=True):
            if not self._take_stream(streams[machine], seen, now):
                return

    def _set_aside_what_we_moved(self, seen: Survey) -> None:
        """A restored store hears of its own later moves, and may lack where they went."""
        memory, former = self._memory, self._state.folder.former_subfolders()
        unread = [
            each for each in seen.segments if each.header.machine in former and not each.taken
        ]
        contents = filter(None, (self._content(found, seen) for found in unread))
        marks = (mark for content in contents for mark in content.marks)
        keys = {unpacked_key(mark.subject) for mark in marks if mark.kind == "move"}
        ids = sorted(n for key in keys if (n := self._state.keys.note_id(key)) is not None)
        standing = [n for n in ids if not memory.corrections.is_corrected(n)]
        saved = set_aside.moved_bodies(memory.store_root) if standing else []
        new = [n for n in standing if memory.log.body(n) not in saved]
        set_aside.save(memory.store_root, set_aside.MOVED, memory, new, is_private=True)

    def _take_stream(self, stream: list[Found], seen: Survey, now: float) -> bool:
        """False if the log was replaced meanwhile, so that the next round must start over."""
        newest = max((found.header for found in stream), key=lambda h: (sum(h.end), h.time))
        known = self._state.folder.peers().get(newest.machine)
        position = (
            Position(known.notes, known.marks, known.versions, known.details)
            if known
            else Position()
        )
        waiting_since = known.waiting_since if known else None
        batch, has_gap = _Batch(), False

        def peer() -> Peer:
            *others, details = position
            return Peer._make([*newest[:3], *others, waiting_since, details])

        for found in stream:
            is_in_order = position.reaches(found.header.start)
            has_gap = has_gap or not is_in_order
            has_waited = waiting_since is not None and abs(now - waiting_since) >= GAP_WAIT_SECONDS
            if not _is_to_be_read(found, is_in_order, has_waited or not self._waits):
                continue
            if content := self._content(found, seen):
                batch.add(found, content, is_in_order)
                if is_in_order and not position.reaches(found.header.end):
                    position, waiting_since = position.furthest(found.header.end), None
            if batch.size >= _batch_size(self._memory.log.count):
                if not self._take_batch(batch, peer()):
                    return False
                batch = _Batch()
        if has_gap != (waiting_since is not None):
            waiting_since = now if has_gap else None
        elif not batch.taken:
            return True
        return self._take_batch(batch, peer())

    def _content(self, found: Found, seen: Survey) -> Content | None:
        try:
            return self._folder.content(found.name, found.id)
        except FileNotFoundError:
            return None
        except BadSegment as error:
            seen.rejected[found.name] = str(error)
            with self._state.transaction():
                self._state.folder.set_rejected(found.name, str(error))
            return None

    def _take_batch(self, batch: _Batch, peer: Peer) -> bool:
        notes, marks, versions, _ = batch.content
        # Each machine publishes what it took in, so most batches bring nothing and need no lock.
        keys = self._state.keys
        if any(keys.note_id(NoteKey(digest_of(body), nth)) is None for body, nth in notes):
            with self._step(len(notes)) as change:
                self._adopt_notes(change, notes, batch.details)
        marks = [mark for mark in marks if not self._state.marks.knows(mark)]
        for at in range(0, len(marks), STEP):
            with self._step() as change:
                self._adopt_marks(change, marks[at : at + STEP])
        if any(self._new_details(batch.details)):
            with self._step(len(batch.details)) as change:
                for note_id, digest, details in self._new_details(batch.details):
                    change.adopt_details(note_id, details, digest)
        if not all(map(self._state.versions.knows, versions)):
            self._take_versions(versions)
        if self._state.meta.machine != self._own_subfolder:
            return False
        with self._state.transaction():
            for name, taken in batch.taken.items():
                self._state.folder.set_taken(name, taken)
            self._state.folder.set_peer(peer)
        self._advance(batch.items)
        return True

    def _new_details(self, sent: Mapping[NoteKey, Details]) -> Iterator[tuple[int, bytes, Details]]:
        """For each note here that lacks some of them: its id, its digest, and those fields."""
        keys, erased = self._state.keys, self._memory.marks.known.erased_digests
        ids = {
            key: n
            for key in sent
            if key.digest not in erased and (n := keys.note_id(key)) is not None
        }
        found = self._memory.store.details.of_notes((n, key.digest) for key, n in ids.items())
        for (key, note_id), known in zip(ids.items(), found, strict=True):
            if news := sent[key].news_to(known):
                yield note_id, key.digest, news

    def _take_versions(self, versions: Sequence[Version]) -> None:
        with self._step(len(versions)) as change:
            versions = self._adopt_first_versions(change, versions)
        for at in range(0, len(versions), STEP):
            with self._step() as change:
                self._adopt_versions(change, versions[at : at + STEP])

    @contextmanager
    def _step(self, items: int = STEP) -> Iterator[Change]:
        if self.has_held_lock:
            give_way()
        self.has_held_lock = True
        with self._capture.caught_up() as change, self._capture.at_work(items):
            yield change

    def _adopt_notes(
        self, change: Change, notes: Sequence[tuple[Body, int]], details: dict[NoteKey, Details]
    ) -> None:
        """Appends those that are new, and takes their details out of `details`."""
        new: dict[NoteKey, Body] = {}
        digests = [digest_of(body) for body, _ in notes]
        copies = self._state.keys.copies_of_each(digests)
        for (body, nth), digest in zip(notes, digests, strict=True):
            if (held := copies.get(digest, 0)) <= nth:
                copies[digest] = held + 1
                new[NoteKey(digest, held)] = body
        if new:
            change.take_in(list(new.values()))
            self.notes += len(new)
        for note_id, key in enumerate(new, self._memory.log.count):
            if key in details:
                change.adopt_details(note_id, details.pop(key), key.digest)

    def _adopt_marks(self, change: Change, marks: Sequence[Mark]) -> None:
        if new := [mark for mark in marks if not self._state.marks.knows(mark)]:
            self._state.marks.add(new)
            self._memory.marks.reload()
            self._ledger.place_marks(change)
            change.adopt([record_of_dismissal(mark) for mark in new if mark.kind == "dismiss"])

    def _adopt_first_versions(self, change: Change, versions: Sequence[Version]) -> list[Version]:
        """Gives the rest. Most versions are their block's only one, with nothing before them.

        Those are saved like a summary written here, mostly by a plain append to TREE/.
        """
        if self._memory.tree.out_of_step:
            return list(versions)
        events, sent = Events(self._memory), Counter(version.block for version in versions)
        blocks, known = self._state.keys.blocks(sent), set(self._state.versions.of_keys(sent))
        contested = {version.block for version in known}
        contested.update(key for key, count in sent.items() if count > 1)
        firsts, rest = [], []
        texts: dict[Block, str] = {}
        for version in versions:
            key, text, replaces, saw, _ = version
            block = None if replaces or saw or key in contested else blocks.get(key)
            if text and block and not events.any_under(block):
                firsts.append(version)
                texts[block] = text
            elif version not in known and (key in blocks or not text):
                rest.append(version)
        if firsts:
            self._add_versions(firsts)
            self._capture.save_without_review(change, texts)
        return rest

    def _adopt_versions(self, change: Change, versions: Sequence[Version]) -> None:
        state, count = self._state, self._memory.log.count
        keys = {version.block for version in versions}
        blocks, known = state.keys.blocks(keys), {each.id for each in state.versions.of_keys(keys)}
        new: dict[bytes, Version] = {}
        touched: set[Block] = set()
        for version in versions:
            block, is_forget = blocks.get(version.block), version.text is None
            # We hold all of the sender's notes by now, so a block that we lack will never form.
            # A forget is kept all the same, in case a missing segment was skipped.
            is_of_use = is_forget or (block is not None and not self._may_leak(block, version))
            if not is_of_use or version.id in known:
                continue
            new[version.id] = version
            if block:
                touched.add(block)
                touched.update(block.ancestors(count) if is_forget else ())
        if new:
            self._add_versions(new.values())
            self._ledger.show_winners(change, touched)

    def _add_versions(self, versions: Collection[Version]) -> None:
        self._state.versions.add(versions)
        self._state.meta.last_version_taken = self._state.versions.last_seq()
        self.summaries += sum(version.text is not None for version in versions)

    def _may_leak(self, block: Block, version: Version) -> bool:
        corrections = self._memory.corrections
        if not corrections.may_quote_redacted(block):
            return False
        return version.missed(corrections.marks_under(block, ["redact"]))


def _batch_size(note_count: int) -> int:
    """One more segment may come on top.

    A step rewrites most pages of the indexes, which are keyed by hash. So steps grow with them.
    """
    return min(max(STEP, note_count // 8), LONGEST_STEP - MAX_ITEMS)


def _is_to_be_read(found: Found, is_in_order: bool, has_waited: bool) -> bool:
    """One that was read ahead is read again in its turn, when all of its blocks exist."""
    if is_in_order:
        return found.taken in (UNREAD, READ_AHEAD)
    return has_waited and found.taken == UNREAD
