"""Brings the ledger up to date with whatever any program wrote to the store."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice

from optmemd.core.blocks import Block, level_sizes
from optmemd.machine.lock import give_way
from optmemd.memory.change import Change, changing
from optmemd.memory.identity import changed_since_keyed
from optmemd.sync.replica.ledger import Events, Ledger

STEP = 2048  # items per hold of the store's lock, so that a note never waits long
LONGEST_STEP = 65_536  # of notes and first versions, which cost much less
_MOST_DAMAGE_KEPT = 1000


class Capture:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._memory = ledger, ledger.memory
        self._state, self._meta = ledger.state, ledger.state.meta
        self._sweep: tuple[str, Iterator[Block]] | None = None

    @contextmanager
    def caught_up(self) -> Iterator[Change]:
        """A change that starts at a moment when the ledger lacks nothing that the store has."""
        memory, store = self._memory, self._memory.store
        while True:
            memory.refresh()
            memory.require_state()
            # The long comparison needs no lock, as long as the epoch holds.
            epoch, changed = store.epochs().log, None
            if epoch != self._meta.log_epoch:
                changed = changed_since_keyed(memory.log, self._state)
            with changing(memory) as change:
                if store.epochs().log != self._meta.log_epoch:
                    if changed is None or store.epochs().log != epoch:
                        with store.at_work():
                            changed = changed_since_keyed(memory.log, self._state)
                    is_same_history = self._account_for(change, changed)
                else:
                    is_same_history = self._meta.shortened_to is None or self._account_for(
                        change, []
                    )
                self._capture_details()
                if is_same_history and self._key_notes(change) and self._capture_summaries(change):
                    yield change
                    change.commit()
                    return
            give_way()

    def at_work(self, items: int) -> AbstractContextManager[None]:
        """Around a step. However slow the machine, no other writer gives up on a long one."""
        return self._memory.store.at_work() if items > STEP else nullcontext()

    def save_without_review(self, change: Change, texts: Mapping[Block, str]) -> None:
        """In a caught-up change that has added the versions of these texts."""
        # The versions go first, so that a forget knows what it replaces. If a crash keeps the
        # texts from following, the cleared epoch has the next round review every block.
        epoch, self._meta.tree_epoch = self._meta.tree_epoch, ""
        change.commit()
        change.summarise(texts)
        change.commit()
        change.record_tree_lengths()
        self._state.summaries.set_all_reviewed()
        self._meta.tree_epoch = epoch

    def verify_next_time(self) -> None:
        """Bits can flip without the file's ctime changing."""
        with self._state.transaction():
            self._meta.log_epoch = ""

    def _account_for(self, change: Change, changed: list[int]) -> bool:
        """A changed record is damage. A changed end of the log is another history."""
        meta, keyed = self._meta, self._meta.keyed
        end = same = keyed if meta.shortened_to is None else min(meta.shortened_to, keyed)
        readable = {note_id for note_id in changed if self._memory.log.note(note_id)}
        while same - 1 in readable:
            same -= 1
        is_one_edit = end == keyed and end - same == 1
        keep = end if is_one_edit else same
        if keep < keyed:
            self._ledger.unkey_from(change, keep)
            self._ledger.start_afresh()  # our old subfolder now gives back what the log lost
            meta.tree_epoch = ""
        damaged = [note_id for note_id in changed if note_id < keep][:_MOST_DAMAGE_KEPT]
        meta.damaged = " ".join(map(str, damaged))
        meta.log_epoch = self._memory.store.epochs().log
        meta.shortened_to = None
        change.commit()
        return keep == keyed

    def _capture_details(self) -> None:
        """Queues the notes whose details changed. One without a key yet will bring its own."""
        file, meta = self._memory.store.details, self._meta
        if (cursor := file.cursor()) == meta.details_captured:
            return
        if (changed := file.changed_since(meta.details_captured)) is None:
            self._ledger.start_afresh()  # our old subfolder now gives back what the file lost
        elif keyed := meta.keyed:
            with self.at_work(file.count_bytes_since(meta.details_captured) // 256):
                self._state.keys.add_detail_updates(dict.fromkeys(n for n in changed if n < keyed))
        if cursor:
            file.sync()  # or a power cut would look like a restore
        meta.details_captured = cursor

    # Each of these does one step, and gives True if nothing is left.

    def _key_notes(self, change: Change) -> bool:
        log, keyed = self._memory.log, self._meta.keyed
        end = min(keyed + LONGEST_STEP, log.count)
        if keyed < end:
            log.sync()  # a killed writer may have left records that a power cut would take
            with self.at_work(end - keyed):
                self._ledger.key_notes(change, end)
                change.commit()
        return end >= log.count

    def _capture_summaries(self, change: Change) -> bool:
        if self._memory.tree.out_of_step:
            return True  # notes still travel
        change.record_tree_lengths()
        self._capture_forgets(change)
        return self._review_new(change) and self._review_all_after_outside_writes(change)

    def _capture_forgets(self, change: Change) -> None:
        count = self._memory.log.count
        blocks = [block for block in self._state.summaries.take_forgotten() if block.end <= count]
        if blocks:
            events = Events(self._memory)
            for block in blocks:
                self._ledger.add_version(block, None, events)
            ancestors = {ancestor for block in blocks for ancestor in block.ancestors(count)}
            self._review(change, sorted({*blocks, *ancestors}))
        change.commit()

    def _review_new(self, change: Change) -> bool:
        blocks = self._state.summaries.take_unreviewed(STEP)
        self._review(change, blocks)
        change.commit()
        return len(blocks) < STEP

    def _review_all_after_outside_writes(self, change: Change) -> bool:
        epoch, count = self._memory.store.epochs().tree, self._memory.log.count
        if epoch == self._meta.tree_epoch:
            return True
        if not self._sweep or self._sweep[0] != epoch:
            every = (Block.at(s, slot) for s in level_sizes(count) for slot in range(count // s))
            self._sweep = epoch, every
        sweep, self._sweep = self._sweep, None  # a failed step must not be skipped
        blocks = list(islice(sweep[1], STEP))
        is_done = len(blocks) < STEP
        self._review(change, blocks)
        if is_done:
            self._meta.tree_epoch = epoch
        change.commit()
        self._sweep = None if is_done else sweep
        return is_done

    def _review(self, change: Change, blocks: Sequence[Block]) -> None:
        """The store shows each block's winner, so any other text was written here since."""
        if not blocks:
            return
        memory, ledger, events = self._memory, self._ledger, Events(self._memory)
        absent = []
        for block in dict.fromkeys(block for block in blocks if block.end <= memory.log.count):
            text = memory.summaries.get(block)
            if text is None:
                absent.append(block)
            elif text not in [version.text for version in ledger.standing(block, events)[:1]]:
                ledger.add_version(block, text, events)
        ledger.show_winners(change, absent)
