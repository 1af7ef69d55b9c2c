"""The keys of this memory's notes and blocks, and which version of each summary stands."""

import os
from collections import defaultdict
from collections.abc import Iterable

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.keys import KEY_BYTES, block_key, digest_of, split_keys, unpacked_key
from optmemd.core.marks import Placed
from optmemd.core.versions import Version, standing, successor
from optmemd.memory.change import Change
from optmemd.memory.marks.reconcile import record_of
from optmemd.memory.memory import Memory
from optmemd.state.folder import Peer
from optmemd.sync.format.segments import MACHINE_ID, Position


def subfolders_of(store: str) -> list[str]:
    """Every name under which this store has published. The current one is last."""
    try:
        with open(f"{store}/.subfolders", errors="replace") as file:
            return MACHINE_ID.findall(file.read())
    except FileNotFoundError:
        return []


class Events:
    """The forgets and corrections that a summary of each block must have been written after."""

    def __init__(self, memory: Memory) -> None:
        self._corrections = memory.corrections
        self._forgets: dict[Block, set[bytes]] = defaultdict(set)
        keyed = memory.state.meta.keyed
        for block, version_id in memory.state.versions.forgets():
            for ancestor in block.ancestors(keyed):
                self._forgets[ancestor].add(version_id)

    def any_under(self, block: Block) -> bool:
        return block in self._forgets or self._corrections.any_in(block)

    def under(self, block: Block) -> set[bytes]:
        return self._corrections.marks_under(block).union(self._forgets.get(block, ()))


class Ledger:
    """Methods that write run inside a change."""

    def __init__(self, memory: Memory, author: str) -> None:
        self.memory, self.state, self.author = memory, memory.state, author

    def position(self) -> Position:
        state = self.state
        marks, versions = state.marks.last_seq(), state.versions.last_seq()
        return Position(state.meta.keyed, marks, versions, state.keys.last_detail_update())

    def start_afresh(self) -> None:
        """Moves to a new subfolder, and reads the whole folder again."""
        machine, path = os.urandom(8).hex(), f"{self.memory.path}/.subfolders"
        # Also kept outside STATE.db, so that a redaction finds them even after that was lost.
        with open(self.memory.disk.open_for_writing(path), "r+", errors="replace") as file:
            former = {*MACHINE_ID.findall(file.read()), self.state.meta.machine} - {""}
            file.write(f"{machine}\n")
        self.state.folder.start_afresh(former)
        self.state.meta.machine = machine

    # Keys

    def key(self, block: Block) -> bytes:
        return self.state.keys.of_blocks(block.size, block.slot, block.slot + 1)[0]

    def key_notes(self, change: Change, end: int) -> None:
        """Gives keys to the notes up to `end`, and to the blocks that they complete."""
        keys, start = self.state.keys, self.state.meta.keyed
        new = keys.add_notes(
            start, [digest_of(body) for _, body in self.memory.log.bodies(start, end)]
        )
        blocks: list[tuple[int, int, bytes]] = []
        for size in level_sizes(end):
            first, last, first_new = start // size, end // size, start // (size // 2)
            if first == last:
                break
            halves = keys.of_blocks(size // 2, first * 2, first_new) + new
            new = list(map(block_key, halves[::2], halves[1::2]))
            blocks += [(size, slot, key) for slot, key in enumerate(new, first)]
        keys.add_blocks(blocks)
        self.state.meta.keyed = end
        self._correct_likely_keys(start, end)
        self.place_marks(change)

    def unkey_from(self, change: Change, count: int) -> None:
        """The summaries of the notes that were there go too."""
        summaries = self.memory.summaries
        old = self.state.versions.texts_past(count)
        change.apply_synced_summaries(
            {block: None for block, text in old if summaries.get(block) == text}
        )
        self.state.versions.remove_texts_past(count)
        self.state.keys.remove_from(count)
        self.state.marks.unplace_from(count)
        self.state.meta.keyed = count
        self.memory.marks.reload()

    def _correct_likely_keys(self, start: int, end: int) -> None:
        """Of the marks that were made here before these notes had keys."""
        for placed in self.state.marks.placed_between(start, end):
            mark = placed.mark
            exact = mark._replace(
                subject=self._exact_key(placed.subject, mark.subject),
                successor=self._exact_key(placed.successor, mark.successor),
            )
            if exact != mark:
                self.state.marks.change_keys(mark, exact)
                self.memory.marks.reload()

    def _exact_key(self, note_id: int | None, likely: bytes) -> bytes:
        key = None if note_id is None else self.state.keys.of_note(note_id)
        return key.packed() if key and key.digest == likely[:KEY_BYTES] else likely

    # Marks

    def place_marks(self, change: Change) -> None:
        """Gives effect to the marks whose notes are here by now."""
        keys, ready = self.state.keys, self.state.marks.waiting_redactions()
        for mark in self.state.marks.waiting():
            subject = keys.note_id(unpacked_key(mark.subject))
            successor = keys.note_id(unpacked_key(mark.successor)) if mark.successor else None
            # A note that was replaced is withdrawn, even if its successor never comes.
            is_new = successor is not None or self.state.marks.subject_of(mark) is None
            if subject is not None and is_new:
                ready.append(Placed(mark, subject, successor))
        change.adopt(list(map(record_of, ready)))

    # Versions

    def standing(self, block: Block, events: Events) -> list[Version]:
        versions = self._versions(block)
        return standing(versions, events.under(block)) if versions else []

    def add_version(self, block: Block, text: str | None, events: Events) -> None:
        """Records a summary written here or, for None, a forget."""
        versions, saw = self.state.versions, events.under(block) if text else set()
        versions.add([successor(self.key(block), text, self._versions(block), saw, self.author)])
        versions.set_conflicts({block: False})

    def _versions(self, block: Block) -> list[Version]:
        """Without those that leave out a note which has yet to expire by our date."""
        versions, to_come = self.state.versions.of(block), self.memory.corrections.expiries_to_come
        return [v for v in versions if not to_come or to_come.isdisjoint(split_keys(v.saw))]

    def show_winners(self, change: Change, blocks: Iterable[Block]) -> None:
        """Makes each block's summary its winner, or none."""
        if not (blocks := list(blocks)):
            return
        events = Events(self.memory)
        changed: dict[Block, str | None] = {}
        has_conflict: dict[Block, bool] = {}
        for block in blocks:
            competing = self.standing(block, events)
            winner = competing[0].text if competing else None
            has_conflict[block] = len(competing) > 1
            if winner != self.memory.summaries.get(block):
                changed[block] = winner
        self.state.versions.set_conflicts(has_conflict)
        change.apply_synced_summaries(changed)


def own_subfolders(memory: Memory) -> set[str]:
    state = memory.state
    return {state.meta.machine, *state.folder.former_subfolders(), *subfolders_of(memory.path)}


def other_machines(memory: Memory) -> list[Peer]:
    own = own_subfolders(memory)
    return [peer for peer in memory.state.folder.peers().values() if peer.id not in own]


def others_by_key(memory: Memory) -> tuple[list[Peer], list[Peer]]:
    """Those that have a segment under the key in the folder, and those that have none."""
    folder, others = memory.state.folder, other_machines(memory)
    readable = {name[:16] for name, file in folder.files().items() if not file.problem}
    holders = [peer for peer in others if peer.id in readable]
    return holders, [peer for peer in others if peer not in holders]
