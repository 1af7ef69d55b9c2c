"""The one way to change a memory.

    with changing(memory) as change:
        successor = change.append([body])
        change.mark("amend", note_id, successor)

That takes the lock and finishes whatever an earlier writer left. On leaving, it writes the notes
and marks, drops the summaries that they outdate, and erases what was redacted. If the block raises
an exception, nothing that it asked for is done.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.errors import MemoError
from optmemd.core.marks import MOVED_CLOCK
from optmemd.core.origins import Origin
from optmemd.core.timeline import day_of
from optmemd.machine import paths
from optmemd.memory.lines import is_erased_body
from optmemd.memory.memory import PATIENCE_SECONDS, Memory
from optmemd.memory.summaries import writer as summary_writer
from optmemd.memory.summaries.leases import open_leases
from optmemd.state.outdated import Outdated
from optmemd.store.config import change_config
from optmemd.store.markfile import MarkRecord
from optmemd.store.store import LOCK_SECONDS

_BRIEF_PATIENCE_SECONDS = 0.25
_MANY = 1000  # notes or marks that may take long to write


class Change:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.erasure_problem: MemoError | OSError | None = None  # why one is unfinished
        self._bodies: list[bytes] | None = None
        self._marks: list[MarkRecord] = []
        self._summaries: dict[Block, str] = {}
        self._origins: dict[int, Origin] = {}
        self._clock: int | None = None
        self._is_decided = False  # the marks are on disk, whatever happens to STATE.db

    def append(self, bodies: Sequence[bytes]) -> int:
        """Gives the id of the first. Even with none, the log is synced."""
        self._bodies = self._bodies or []
        self._bodies += bodies
        return self.memory.log.count + len(self._bodies) - len(bodies)

    def take_in(self, bodies: Sequence[bytes]) -> None:
        """Appends notes from elsewhere. One that was withdrawn here arrives withdrawn."""
        from optmemd.memory.marks.after_restore import as_they_were_left
        from optmemd.store.erased import read_erased

        memory, first_id = self.memory, self.append([])
        erased = memory.marks.known.erased_digests, read_erased(memory.store_root)
        clean, marks = as_they_were_left(memory.store, memory.state, *erased, bodies, first_id)
        self.append(clean)
        self._marks += marks

    def trace(self, note_id: int, origin: Origin) -> None:
        self._origins[note_id] = origin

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

    def dismiss(self, one: int, other: int) -> None:
        first, second = sorted(map(self._digest, (one, other)))
        self._marks.append(MarkRecord("dismiss", 0, first, None, second))

    def redact(self, note_id: int, digest: bytes, clock: int = 0) -> None:
        self._marks.append(MarkRecord("redact", note_id, digest, clock=clock))

    def erase_as_moved(self, note_id: int, digest: bytes) -> None:
        self._marks.append(MarkRecord("retract", note_id, digest, clock=MOVED_CLOCK))
        self.redact(note_id, digest)

    def adopt(self, marks: Sequence[MarkRecord]) -> None:
        """Marks that were made on another machine."""
        self._marks += marks

    def summarise(self, texts: Mapping[Block, str]) -> None:
        """Each text must be written from the notes as they stand, corrections included."""
        if texts:
            self.memory.require_state()
        self._summaries |= texts

    def keep_outdated(self, summaries: Mapping[Block, Outdated]) -> None:
        """For stand-ins, as another memory showed them."""
        from optmemd.memory.summaries import outdated

        outdated.keep(self.memory, summaries, corrected=())

    def forget(self, block: Block) -> None:
        """Drops a summary and its ancestors. Answers under way that rest on it are void."""
        ancestors = block.ancestors(self.memory.log.count)
        with open_leases(self.memory.path) as leases:
            leases.void([block, *(each for each in ancestors if each.size > LARGEST_FROM_NOTES)])
        summary_writer.forget(self.memory, block)

    def show(self, winners: Mapping[Block, str | None]) -> None:
        """What sync has chosen among the versions. It takes effect for readers of this change."""
        texts = {block: text for block, text in winners.items() if text}
        summary_writer.drop(self.memory, winners.keys() - texts.keys(), from_sync=True)
        summary_writer.stage(self.memory, texts, from_sync=True)

    def configure(self, sizes: Mapping[str, int | None]) -> None:
        change_config(f"{self.memory.path}/config", sizes, self.memory.disk)

    def remember_tree(self) -> None:
        """Right after a commit. From then on, a cut by another program counts as a forget."""
        summary_writer.record_lengths(self.memory)

    def commit(self) -> None:
        """Leaving the block does this. Call it sooner to read what was written."""
        memory, bodies, marks, summaries = self.memory, self._bodies, self._marks, self._summaries
        self._bodies, self._marks, self._summaries, self._is_decided = None, [], {}, False
        first_new = memory.log.count
        with ExitStack() as stack:
            if len(bodies or ()) + len(marks) > _MANY:
                stack.enter_context(memory.store.at_work())
            if marks:
                self._write_with_marks(bodies, marks)
            elif bodies is not None:
                memory.log.append(bodies)
            self._write_origins(first_new, bodies or ())
            if len(bodies or ()) > _MANY:  # the next reader may be unable to write
                memory.store.dates.save()
            summary_writer.put(memory, summaries)
            needs_settling = memory.state.commit() or summaries
            if needs_settling:
                summary_writer.settle(memory)
        if memory.root and (bodies or needs_settling):
            paths.ring_bell(memory.root)
        if marks:
            self._finish_erasure()

    def _write_with_marks(self, bodies: list[bytes] | None, marks: list[MarkRecord]) -> None:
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

    def _write_origins(self, first_new: int, new_bodies: Sequence[bytes]) -> None:
        origins, self._origins = self._origins, {}
        kept = {}
        with suppress(OSError):  # the notes are saved
            for note_id, origin in origins.items():
                if note_id >= first_new:
                    body = new_bodies[note_id - first_new]
                else:
                    body = note.body if (note := self.memory.log.note(note_id)) else b""
                if body and not is_erased_body(body):
                    kept[note_id] = body, origin
            if kept:
                self.memory.store.origins.put(kept)

    def _commit_at_end(self) -> None:
        try:
            self.commit()
        except (MemoError, OSError) as error:
            if not self._is_decided:
                raise
            self._leave_state_to_next_writer(error)

    def _recover(self) -> None:
        """Whatever ails STATE.db, notes can still be saved."""
        memory = self.memory
        memory.store.mend_tails()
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

    def _digest(self, note_id: int) -> bytes:
        from optmemd.core.keys import digest_of
        from optmemd.memory.identity import digest_at

        log = self.memory.log
        if self._bodies and note_id >= log.count:
            return digest_of(self._bodies[note_id - log.count])
        return digest_at(log, note_id)


@contextmanager
def changing(
    memory: Memory, seconds: float = LOCK_SECONDS, needs_state: bool = True
) -> Iterator[Change]:
    """`seconds` is the wait for the lock. Within another change, it shares that one's lock."""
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
    """So that they can be offered again at once."""
    if blocks:
        with suppress(MemoError, OSError), open_leases(memory.path) as leases:
            leases.end(blocks)
