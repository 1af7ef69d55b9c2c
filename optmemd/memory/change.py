"""The one way to change a memory.

    with changing(memory) as change:
        successor = change.append([body])
        change.mark("amend", note_id, successor)

That takes the lock and finishes whatever an earlier writer left. On leaving, it commits: it writes
the notes with their details and marks, drops the summaries that those outdate, and erases what was
redacted.

If the block raises an exception, no note, detail, mark or summary since the last commit is written,
and STATE.db is rolled back. Three things are not taken back: `forget` and `configure`, which write
at once, and a change within this one, which commits when its own block ends.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.details import Details
from optmemd.core.errors import MemoError
from optmemd.core.records import Body
from optmemd.core.timeline import day_of
from optmemd.machine import own_writes, paths
from optmemd.memory.memory import PATIENCE_SECONDS, Memory
from optmemd.memory.summaries import writer as summary_writer
from optmemd.memory.summaries.leases import open_leases
from optmemd.state.summaries import Outdated
from optmemd.store.config import change_config
from optmemd.store.markfile import MarkRecord
from optmemd.store.store import LOCK_SECONDS

_BRIEF_PATIENCE_SECONDS = 0.25
_MANY = 1000  # notes or marks that may take long to write


class Change:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.erasure_problem: MemoError | OSError | None = None  # why one is unfinished
        self._bodies: list[Body] | None = None
        self._marks: list[MarkRecord] = []
        self._summaries: dict[Block, str] = {}
        self._details: list[bytes] = []  # lines for DETAILS.txt
        self._details_must_last = False
        self._clock: int | None = None
        self._is_decided = False  # the marks are on disk, whatever happens to STATE.db

    def append(self, bodies: Sequence[Body]) -> int:
        """Adds notes to the log, and gives the first's id. Even with none, the log is synced."""
        self._bodies = self._bodies or []
        self._bodies += bodies
        return self.memory.log.count + len(self._bodies) - len(bodies)

    def take_in(self, bodies: Sequence[Body]) -> None:
        """Appends notes from elsewhere. One that was withdrawn here arrives withdrawn."""
        from optmemd.memory.marks.after_restore import as_they_were_left
        from optmemd.store.erased import read_erased

        memory, first_id = self.memory, self.append([])
        erased = memory.marks.known.erased_digests, read_erased(memory.store_root)
        clean, marks = as_they_were_left(memory.store, memory.state, *erased, bodies, first_id)
        self.append(clean)
        self._marks += marks

    def set_details(self, note_id: int, details: Details) -> None:
        """Sets these fields of a note, which may be new in this change. Its others stay.

        They are as durable as the note, unless they are only a new note's origin.
        """
        if note_id < self.memory.log.count:
            (known,) = self.memory.store.details.of_notes([(note_id, self._digest(note_id))])
            self.adopt_details(note_id, details.replacing(known, int(time.time())))
        elif details.where(lambda field: not field.is_origin):
            self.adopt_details(note_id, details)
        else:
            self._add_details(note_id, details)

    def adopt_details(self, note_id: int, details: Details, digest: bytes = b"") -> None:
        """Merges in details from elsewhere, by their own clocks.

        `digest` is the note's, for a caller that knows it even if the record is damaged.
        """
        self._add_details(note_id, details, digest)
        self._details_must_last |= bool(details)

    def mark(
        self, kind: str, note_id: int, successor: int | None = None, clock: int | None = None
    ) -> None:
        """Amends, retracts, restores, pins or unpins. The notes may be new in this change."""
        record = MarkRecord(kind, note_id, self._digest(note_id))
        if successor is not None:
            record = record._replace(successor=successor, successor_digest=self._digest(successor))
        self._marks.append(record._replace(clock=clock or self._next_clock(kind, note_id)))

    def expire(self, note_id: int, last_day: str) -> None:
        clock = day_of(last_day)
        self._marks.append(MarkRecord("expire", note_id, self._digest(note_id), clock=clock))

    def dismiss(self, one: int, other: int, clock: int = 0) -> None:
        first, second = sorted(map(self._digest, (one, other)))
        self._marks.append(MarkRecord("dismiss", 0, first, None, second, clock))

    def redact(self, note_id: int, digest: bytes, clock: int = 0) -> None:
        self._marks.append(MarkRecord("redact", note_id, digest, clock=clock))

    def erase_as_moved(self, note_id: int, digest: bytes) -> None:
        self._marks.append(MarkRecord("move", note_id, digest))
        self.redact(note_id, digest)

    def adopt(self, marks: Sequence[MarkRecord]) -> None:
        """Gives effect to marks that were made on another machine."""
        self._marks += marks

    def summarise(self, texts: Mapping[Block, str]) -> None:
        """Saves summaries. Each must be written from the notes as they stand, with corrections."""
        if texts:
            self.memory.require_state()
        self._summaries |= texts

    def keep_outdated(self, summaries: Mapping[Block, Outdated]) -> None:
        """Keeps outdated summaries for stand-ins, as another memory showed them."""
        from optmemd.memory.summaries import outdated

        outdated.keep(self.memory, summaries, corrected=())

    def forget(self, block: Block) -> None:
        """Drops a summary and its ancestors, at once. Answers that rest on it are void."""
        ancestors = block.ancestors(self.memory.log.count)
        with open_leases(self.memory.path) as leases:
            leases.void([block, *(each for each in ancestors if each.size > LARGEST_FROM_NOTES)])
        summary_writer.forget(self.memory, block)
        own_writes.announce(f"{self.memory.path}/TREE")

    def apply_synced_summaries(self, winners: Mapping[Block, str | None]) -> None:
        """Sets or drops summaries as sync has chosen. Readers in this change see it at once."""
        texts = {block: text for block, text in winners.items() if text}
        summary_writer.drop(self.memory, winners.keys() - texts.keys(), from_sync=True)
        summary_writer.stage(self.memory, texts, from_sync=True)

    def configure(self, sizes: Mapping[str, int | None]) -> None:
        """Changes sizes in the store's `config`, at once."""
        change_config(f"{self.memory.path}/config", sizes, self.memory.disk)

    def record_tree_lengths(self) -> None:
        """Notes how long the tree's files are, right after a commit. A later cut is a forget."""
        summary_writer.record_lengths(self.memory)

    def commit(self) -> None:
        """Writes what was asked for. Leaving the block does this; call it sooner to read it."""
        memory, bodies, marks, summaries = self.memory, self._bodies, self._marks, self._summaries
        self._bodies, self._marks, self._summaries, self._is_decided = None, [], {}, False
        has_details = bool(self._details)
        with ExitStack() as stack:
            if len(bodies or ()) + len(marks) + len(self._details) > _MANY:
                stack.enter_context(memory.store.at_work())
            with self._details_first():
                if marks:
                    self._write_with_marks(bodies, marks)
                elif bodies is not None:
                    memory.log.append(bodies)
            if len(bodies or ()) > _MANY:  # the next reader may be unable to write
                memory.store.dates.save()
            summary_writer.put(memory, summaries)
            needs_settling = memory.state.commit() or summaries
            if needs_settling:
                summary_writer.settle(memory)
        if bodies or has_details or needs_settling:
            if memory.root:
                paths.ring_bell(memory.root)
            own_writes.announce(f"{memory.path}/{'LOG.txt' if bodies else 'STATE.db'}")
        if marks:
            self._finish_erasure()

    def _write_with_marks(self, bodies: list[Body] | None, marks: list[MarkRecord]) -> None:
        from optmemd.memory.marks import writer as mark_writer

        memory, all_hold = self.memory, self.memory.marks.known.all_hold
        memory.state.begin()  # if it is locked, we fail here with nothing written
        if bodies is None:
            memory.store.marks.append(marks)
        else:
            with memory.store.marks.ahead_of_notes(marks):
                memory.log.append(bodies)
        self._is_decided = True
        _end_leases(memory, mark_writer.record(memory, marks, all_hold))
        if memory.marks.known.turned:  # a last day that has passed already
            mark_writer.follow_the_date(memory)

    def _add_details(self, note_id: int, details: Details, digest: bytes = b"") -> None:
        from optmemd.core.keys import digest_of, why_without_text
        from optmemd.store.details import encoded_line

        body = self._body(note_id)
        digest = digest or digest_of(body)
        is_erased = digest in self.memory.marks.known.erased_digests
        if details and not is_erased and why_without_text(body) != "redacted":
            self._details.append(encoded_line(note_id, body, digest, details))
            if commands := details.get("before"):
                from optmemd.memory.triggers.bindings import list_commands

                list_commands(self.memory, [commands])

    @contextmanager
    def _details_first(self) -> Iterator[None]:
        """Writes the details before the block does the notes, so no note is there without."""
        lines, must_last, size = self._details, self._details_must_last, None
        self._details, self._details_must_last = [], False
        try:
            size = self.memory.store.details.append(lines, must_last) if lines else None
        except OSError:
            if must_last:  # no note fails for the sake of its origin
                raise
        try:
            yield
        except (MemoError, OSError):
            if size is not None and not self._is_decided:
                self.memory.store.details.take_back(size)
            raise

    def _commit_at_end(self) -> None:
        try:
            self.commit()
        except (MemoError, OSError) as error:
            if not self._is_decided:
                raise
            self._leave_state_to_next_writer(error)

    def _recover(self) -> None:
        """Finishes what an earlier writer left. Whatever ails STATE.db, notes can be saved."""
        memory = self.memory
        memory.store.mend_tails()
        with suppress(OSError):  # readers find the origins where they are
            memory.store.migrate()
        try:
            if not memory.state.fault:
                _bring_state_in_line(memory)
                self._sweep()
        except (MemoError, OSError) as error:
            self._leave_state_to_next_writer(error)
        else:
            self._finish_erasure()

    def _sweep(self) -> None:
        """Redacts the notes whose text was erased in another memory, or came back by a restore."""
        memory = self.memory
        if not (erasures := memory.sweeps.erasures()) or memory.sweeps.is_done(erasures):
            return
        from optmemd.memory.identity import published_digest
        from optmemd.memory.redaction import erasure

        with memory.store.at_work():
            for note_id in erasure.notes_to_erase(memory):
                self.redact(note_id, published_digest(memory.log, memory.state, note_id))
            self.commit()
        self._is_decided = False
        memory.sweeps.set_done(erasures)

    def _leave_state_to_next_writer(self, error: MemoError | OSError) -> None:
        from optmemd.memory.redaction.erasure import known_to_be_clean

        clean = known_to_be_clean(self.memory)
        self.memory.give_up_state(error)
        self._finish_erasure(clean)
        self.erasure_problem = error

    def _finish_erasure(self, clean: Collection[Block] = ()) -> None:
        if not self.memory.marks.known.erased_digests:
            return
        from optmemd.memory.redaction import erasure

        self.erasure_problem = None
        try:
            erasure.finish(self.memory, clean)
        except (MemoError, OSError) as error:  # status tells of it, and the next writer tries again
            self.memory.state.roll_back()
            self.erasure_problem = error

    def _next_clock(self, kind: str, note_id: int) -> int:
        if kind in ("pin", "unpin"):
            self._clock = (self._clock or self.memory.state.marks.latest_clock()) + 1
            return self._clock
        if kind == "restore":
            return self.memory.corrections.clock_to_restore(note_id)
        return self.memory.corrections.restored.get(note_id, 0)

    def _body(self, note_id: int) -> Body:
        log = self.memory.log
        if self._bodies and note_id >= log.count:
            return self._bodies[note_id - log.count]
        return log.body(note_id)

    def _digest(self, note_id: int) -> bytes:
        from optmemd.core.keys import digest_of

        return digest_of(self._body(note_id))


@contextmanager
def changing(
    memory: Memory, seconds: float = LOCK_SECONDS, needs_state: bool = True
) -> Iterator[Change]:
    """Opens a change, waiting `seconds` for the lock. Within another, it shares that one's lock."""
    is_outermost = not memory.store.is_writing
    with ExitStack() as stack:
        if is_outermost:
            stack.enter_context(memory.store.writing(seconds))
            is_patient = needs_state and seconds >= LOCK_SECONDS
            memory.refresh_state(PATIENCE_SECONDS if is_patient else _BRIEF_PATIENCE_SECONDS)
        with _all_or_nothing(memory) as change:
            if is_outermost:
                change._recover()
            if needs_state:
                memory.require_state()
            yield change


def catch_up_with_the_date(memory: Memory) -> None:
    """Makes the summaries due that are over a note which has expired, or has come back."""
    if memory.marks.known.turned:
        with suppress(MemoError, OSError), changing(memory):  # entering it does the work
            pass


@contextmanager
def repairing(memory: Memory, replace_files: Callable[[], None]) -> Iterator[Change]:
    """A change of a memory whose files cannot be read until `replace_files` has run."""
    with memory.store.writing(despite_damage=True), memory.store.at_work():
        memory.refresh_state(PATIENCE_SECONDS)
        replace_files()
        memory.refresh()
        memory.store.start_epochs()
        with _all_or_nothing(memory) as change:
            change._recover()
            memory.require_state()
            yield change


@contextmanager
def _all_or_nothing(memory: Memory) -> Iterator[Change]:
    change = Change(memory)
    try:
        with memory.state.transaction():
            yield change
            change._commit_at_end()
    except BaseException as error:
        memory.state.roll_back()
        memory.marks.reload()
        if not isinstance(error, MemoError):
            memory.store.close()  # what is cached may not be what the failed write has left
        with suppress(MemoError, OSError):
            memory.store.refresh(despite_damage=True)
            memory.summaries.refresh()
        raise


def _bring_state_in_line(memory: Memory) -> None:
    state = memory.state
    if state.needs_migration:
        from optmemd.memory.marks.writer import migrate

        with memory.store.at_work():
            migrate(memory)
    # Sync must not take what is appended next for damage to the notes that were there.
    shortened_to = state.meta.shortened_to
    if memory.log.count < (state.meta.keyed if shortened_to is None else shortened_to):
        state.meta.shortened_to = memory.log.count
    state.commit()
    summary_writer.settle(memory)
    if not memory.marks.known.is_checked and not state.fault:
        from optmemd.memory.marks.writer import check

        with memory.store.at_work():
            check(memory)
            state.commit()
            summary_writer.settle(memory)
    if memory.marks.known.turned and not state.fault:
        from optmemd.memory.marks.writer import follow_the_date

        follow_the_date(memory)
        state.commit()
        summary_writer.settle(memory)


def _end_leases(memory: Memory, blocks: Collection[Block]) -> None:
    """Ends these blocks' leases, so that they can be offered again at once."""
    if blocks:
        with suppress(MemoError, OSError), open_leases(memory.path) as leases:
            leases.end(blocks)
