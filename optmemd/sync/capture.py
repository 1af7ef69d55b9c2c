"""Brings the ledger up to date with whatever any program wrote to the store."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.keys import body_of, digest_of
from optmemd.sync.ledger import Ledger

STEP = 2048  # items per hold of the store's lock, so that a note never waits long
_BREATH_SECONDS = 0.006  # longer than a waiting writer's pause
_MOST_DAMAGE_KEPT = 1000


def mismatches(ledger: Ledger) -> list[int]:
    """The notes whose record no longer has the key that it was given."""
    log, found = ledger.store.log, []
    end = min(ledger.keyed, log.count)
    for start in range(0, end, STEP):
        stop = min(start + STEP, end)
        records = zip(log.file.records(start, stop), ledger.note_keys(start, stop), strict=False)
        found += [
            note_id
            for (note_id, record), key in records
            if digest_of(body_of(record, note_id)) != key.digest
        ]
    return found


class Capture:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._store, self._state = ledger, ledger.store, ledger.state
        self._sweep: tuple[str, Iterator[Block]] | None = None

    @contextmanager
    def caught_up(self) -> Iterator[None]:
        """Holds the store's lock at a moment when the ledger lacks nothing that the store has."""
        while True:
            self._store.refresh()
            if self._state.fault:
                raise self._state.fault
            epoch = self._store.epochs().log
            # The long comparison needs no lock, as long as the epoch holds.
            changed = None if epoch == self._state.get("log_epoch") else mismatches(self._ledger)
            with self._store.writing():
                if (current := self._store.epochs().log) != self._state.get("log_epoch"):
                    if changed is None or current != epoch:
                        changed = mismatches(self._ledger)
                    self._account_for(changed, current)
                elif self._state.get("shortened_to") is not None:
                    self._account_for([], current)
                if self._key_notes() and self._capture_summaries():
                    yield
                    return
            time.sleep(_BREATH_SECONDS)

    def verify_next_time(self) -> None:
        """Bits can flip without the file's ctime changing."""
        with self._state.transaction():
            self._state.set("log_epoch", None)

    def _account_for(self, changed: list[int], epoch: str) -> None:
        """A changed record is damage. A changed end of the log is another history."""
        ledger, shortened_to = self._ledger, self._state.get("shortened_to")
        end = same = ledger.keyed if shortened_to is None else min(shortened_to, ledger.keyed)
        readable = {note_id for note_id in changed if self._store.log.note(note_id)}
        while same - 1 in readable:
            same -= 1
        keep = same if end - same > 1 else end
        with self._state.transaction():
            if keep < ledger.keyed:
                ledger.unkey_from(keep)
                ledger.start_afresh()  # our old subfolder now gives back what the log lost
                self._state.set("tree_epoch", None)
            damaged = [note_id for note_id in changed if note_id < keep][:_MOST_DAMAGE_KEPT]
            self._state.set("damaged", " ".join(map(str, damaged)))
            self._state.set("log_epoch", epoch)
            self._state.set("shortened_to", None)
        self._store.summaries.settle()

    def _key_notes(self) -> bool:
        log, keyed = self._store.log, self._ledger.keyed
        if keyed < log.count:
            log.file.sync()  # a killed writer may have left records that a power cut would take
            with self._state.transaction():
                self._ledger.key_notes(min(keyed + STEP, log.count))
            self._store.finish_changes()
        return keyed + STEP >= log.count

    def _capture_summaries(self) -> bool:
        if self._store.tree.out_of_step:
            return True  # notes still travel
        self._store.summaries.record_lengths()
        self._capture_forgets()
        return self._review_new() and self._review_all_after_outside_writes()

    def _capture_forgets(self) -> None:
        if not (rows := self._state.rows("SELECT size, slot FROM forgotten")):
            return
        count = self._store.log.count
        blocks = [block for row in rows if (block := Block.at(*row)).end <= count]
        with self._state.transaction():
            for block in blocks:
                self._ledger.replace(block, None, {block: set()})
            self._state.execute("DELETE FROM forgotten")
            self._review(sorted({*blocks, *(a for b in blocks for a in b.ancestors(count))}))
        self._store.summaries.settle()

    def _review_new(self) -> bool:
        held = self._state.rows(
            "SELECT size, slot FROM held INDEXED BY held_unreviewed WHERE NOT reviewed LIMIT ?",
            STEP,
        )
        blocks, reviewed = [Block.at(*row) for row in held], []
        for size, start, length in self._state.rows("SELECT size, reviewed, length FROM levels"):
            if (end := min(length, start + STEP - len(blocks))) > start:
                blocks += [Block.at(size, slot) for slot in range(start, end)]
                reviewed.append((end, size))
        if blocks:
            with self._state.transaction():
                query = "UPDATE held SET reviewed = 1 WHERE size = ? AND slot = ?"
                self._state.execute_many(query, held)
                self._state.execute_many("UPDATE levels SET reviewed = ? WHERE size = ?", reviewed)
                self._review([block for block in blocks if block.end <= self._store.log.count])
            self._store.summaries.settle()
        return len(blocks) < STEP

    def _review_all_after_outside_writes(self) -> bool:
        epoch, count = self._store.epochs().tree, self._store.log.count
        if epoch == self._state.get("tree_epoch"):
            return True
        if not self._sweep or self._sweep[0] != epoch:
            every = (Block.at(s, slot) for s in level_sizes(count) for slot in range(count // s))
            self._sweep = epoch, every
        sweep, self._sweep = self._sweep, None  # a failed step must not be skipped
        blocks = [block for block in islice(sweep[1], STEP) if block.end <= count]
        with self._state.transaction():
            self._review(blocks)
            if len(blocks) < STEP:
                self._state.set("tree_epoch", epoch)
        self._store.summaries.settle()
        self._sweep = sweep if len(blocks) == STEP else None
        return self._sweep is None

    def _review(self, blocks: Sequence[Block]) -> None:
        """The store shows each block's winner, so any other text was written here since."""
        ledger, absent = self._ledger, []
        events = ledger.events()
        for block in blocks:
            if (text := self._store.summaries.get(block)) is None:
                absent.append(block)
            elif text not in [version.text for version in ledger.standing(block, events)[:1]]:
                ledger.replace(block, text, events)
        ledger.show_winners(absent)
