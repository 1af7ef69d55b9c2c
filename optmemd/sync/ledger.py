"""The keys of this store's notes and blocks, and every known version of its summaries."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.keys import KEY_BYTES, NoteKey, block_key, body_of, digest_of
from optmemd.core.marks import Mark
from optmemd.core.versions import Version, joined, standing, successor
from optmemd.memory.marks import add_mark, events_by_block, invalidate, redact_notes
from optmemd.store.store import Store
from optmemd.sync.segments import MACHINE_ID, Position

_VERSION_COLUMNS = "block, text, replaces, saw, author"


class Ledger:
    """Methods that change it run inside a transaction, under the store's lock."""

    def __init__(self, store: Store, author: str) -> None:
        self.store, self.state, self.author = store, store.state, author

    @property
    def machine(self) -> str:
        return str(self.state.get("machine"))

    @property
    def keyed(self) -> int:
        return int(self.state.get("keyed") or 0)

    def position(self) -> Position:
        versions = self.state.value("SELECT seq FROM sqlite_sequence WHERE name = 'versions'")
        marks = self.state.value("SELECT max(seq) FROM marks")
        return Position(self.keyed, marks or 0, versions or 0)

    def start_afresh(self) -> None:
        """Moves to a new subfolder, and reads the whole folder again."""
        machine, path = os.urandom(8).hex(), f"{self.store.path}/.subfolders"
        # Also kept outside the state, so that a redaction finds them even after that was lost.
        with open(self.store.disk.open_for_writing(path), "r+", errors="replace") as file:
            former = {*MACHINE_ID.findall(file.read()), self.state.get("machine")} - {None}
            file.write(f"{machine}\n")
        query = "INSERT OR IGNORE INTO former_machines VALUES (?)"
        self.state.execute_many(query, [(subfolder,) for subfolder in former])
        self.state.set("machine", machine)
        for table in ("published", "files", "machines"):
            self.state.execute(f"DELETE FROM {table}")

    def copies(self, digest: bytes) -> int:
        last = self.state.value("SELECT max(nth) FROM note_keys WHERE digest = ?", digest)
        return 0 if last is None else int(last) + 1

    def note_keys(self, start: int, end: int) -> list[NoteKey]:
        query = "SELECT digest, nth FROM note_keys WHERE id >= ? AND id < ? ORDER BY id"
        return [NoteKey(*row) for row in self.state.rows(query, start, end)]

    def key_notes(self, end: int) -> None:
        """Gives keys to the notes up to `end`, and to the blocks that they complete."""
        start = self.keyed
        self.state.execute_many(
            "INSERT INTO note_keys SELECT ?1, ?2, coalesce(max(nth) + 1, 0) "
            "FROM note_keys WHERE digest = ?2",
            (
                (note_id, digest_of(body_of(record, note_id)))
                for note_id, record in self.store.log.file.records(start, end)
            ),
        )
        for size in level_sizes(end):
            first, last = start // size, end // size
            if first == last:
                break
            halves = self._keys_of_size(size // 2, first * 2, last * 2)
            self.state.execute_many(
                "INSERT INTO block_keys VALUES (?, ?, ?)",
                (
                    (size, slot, block_key(older, newer))
                    for slot, older, newer in zip(
                        range(first, last), halves[::2], halves[1::2], strict=True
                    )
                ),
            )
        self.state.set("keyed", end)
        self.place_marks()

    def place_marks(self) -> None:
        """Gives effect to the marks whose notes are here by now."""
        state, store = self.state, self.store
        waiting = "SELECT kind, subject, successor, clock FROM marks WHERE subject_id IS NULL"
        corrected, blocks = [], set[Block]()
        for mark in (Mark(*row) for row in state.rows(f"{waiting} AND kind != 'redact'")):
            subject, successor = self._note_id(mark.subject), self._note_id(mark.successor)
            if subject is not None and (successor is not None or not mark.successor):
                add_mark(store, mark, subject, successor)
                corrected += [subject] * (mark.kind in ("amend", "retract"))
        if corrected:
            blocks |= invalidate(store, corrected)
        if copies := state.rows(
            "SELECT note_keys.id, digest FROM marks CROSS JOIN note_keys "
            "ON digest = substr(subject, 1, 16) "
            "WHERE kind = 'redact' AND note_keys.id NOT IN (SELECT id FROM redacted)"
        ):
            blocks |= redact_notes(store, dict(copies))
        self.show_winners(block for block in blocks if block.end <= self.keyed)

    def marks_between(self, after: int, through: int) -> list[Mark]:
        query = "SELECT kind, subject, successor, clock FROM marks WHERE seq > ? AND seq <= ?"
        return [Mark(*row) for row in self.state.rows(query, after, through)]

    def redactions(self) -> bytes:
        return joined(id for (id,) in self.state.rows("SELECT id FROM marks WHERE kind = 'redact'"))

    def unkey_from(self, count: int) -> None:
        """Summaries of the notes that were there go too. The caller settles after the commit."""
        past, summaries = "(slot + 1) * size > ?", self.store.summaries
        query = f"SELECT size, slot, text FROM block_keys JOIN versions ON block = key WHERE {past}"
        old = ((Block.at(size, slot), text) for size, slot, text in self.state.rows(query, count))
        if outdated := [block for block, text in old if text and summaries.get(block) == text]:
            summaries.stage(dict.fromkeys(outdated))
        self.state.execute(
            "DELETE FROM versions WHERE text IS NOT NULL "
            f"AND block IN (SELECT key FROM block_keys WHERE {past})",
            count,
        )
        for table in ("block_keys", "conflicts"):
            self.state.execute(f"DELETE FROM {table} WHERE {past}", count)
        for table in ("note_keys", "redacted"):
            self.state.execute(f"DELETE FROM {table} WHERE id >= ?", count)
        self.state.execute(
            "UPDATE marks SET subject_id = NULL, successor_id = NULL "
            "WHERE subject_id >= ?1 OR successor_id >= ?1",
            count,
        )
        self.store.forget_corrections()
        self.state.set("keyed", count)

    def key(self, block: Block) -> bytes:
        return self._keys_of_size(block.size, block.slot, block.slot + 1)[0]

    def block(self, key: bytes) -> Block | None:
        rows = self.state.rows("SELECT size, slot FROM block_keys WHERE key = ?", key)
        return Block.at(*rows[0]) if rows else None

    def versions(self, block: Block) -> list[Version]:
        rows = self.state.rows(
            f"SELECT {_VERSION_COLUMNS} FROM versions "
            "WHERE block = (SELECT key FROM block_keys WHERE size = ? AND slot = ?)",
            *(block.size, block.slot),
        )
        return [Version(*row) for row in rows]

    def versions_between(self, after: int, through: int, limit: int) -> list[tuple[int, Version]]:
        query = f"SELECT seq, {_VERSION_COLUMNS} FROM versions WHERE seq > ? AND seq <= ? LIMIT ?"
        return [(seq, Version(*row)) for seq, *row in self.state.rows(query, after, through, limit)]

    def knows(self, version: Version) -> bool:
        query = "SELECT 1 FROM versions WHERE block = ? AND id = ?"
        return bool(self.state.value(query, version.block, version.id))

    def add(self, versions: Iterable[Version]) -> None:
        self.state.execute_many(
            f"INSERT INTO versions (id, {_VERSION_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)",
            ((version.id, *version) for version in versions),
        )

    def events(self) -> Mapping[Block, set[bytes]]:
        """For each block, what a summary of it must have seen."""
        events: dict[Block, set[bytes]] = defaultdict(set)
        forgets = self.state.rows(
            "SELECT size, slot, id FROM versions INDEXED BY forgets "
            "CROSS JOIN block_keys ON key = block WHERE text IS NULL"
        )
        keyed = self.keyed
        if self.state.value("SELECT 1 FROM marks LIMIT 1"):
            events.update(events_by_block(self.store))
        for size, slot, version_id in forgets:
            for ancestor in Block.at(size, slot).ancestors(keyed):
                events[ancestor].add(version_id)
        return events

    def replace(self, block: Block, text: str | None, events: Mapping[Block, set[bytes]]) -> None:
        """Records a summary written here or, for None, a forget."""
        self.add(
            [successor(self.key(block), text, self.versions(block), events[block], self.author)]
        )
        self.flag_conflicts({block: False})

    def standing(self, block: Block, events: Mapping[Block, set[bytes]]) -> list[Version]:
        return standing(self.versions(block), events[block])

    def show_winners(self, blocks: Iterable[Block]) -> None:
        """Stages the winner of each block, or its absence. The caller settles after the commit."""
        if not (blocks := list(blocks)):
            return
        events, changes, conflicts = self.events(), {}, {}
        for block in blocks:
            competing = self.standing(block, events)
            winner = competing[0].text if competing else None
            conflicts[block] = len(competing) > 1
            if winner != self.store.summaries.get(block):
                changes[block] = winner
        self.flag_conflicts(conflicts)
        if changes:
            self.store.summaries.stage(changes, reviewed=True)

    def flag_conflicts(self, flags: Mapping[Block, bool]) -> None:
        for statement, wanted in [
            ("INSERT OR IGNORE INTO conflicts VALUES (?, ?)", True),
            ("DELETE FROM conflicts WHERE size = ? AND slot = ?", False),
        ]:
            rows = ((block.size, block.slot) for block, flag in flags.items() if flag == wanted)
            self.state.execute_many(statement, rows)

    def conflicts(self) -> list[Block]:
        return [Block.at(*row) for row in self.state.rows("SELECT size, slot FROM conflicts")]

    def _note_id(self, key: bytes) -> int | None:
        digest, nth = key[:KEY_BYTES], int.from_bytes(key[KEY_BYTES:], "big")
        query = "SELECT id FROM note_keys WHERE digest = ? AND nth = ?"
        note_id: int | None = self.state.value(query, digest, nth)
        return note_id

    def _keys_of_size(self, size: int, start: int, end: int) -> Sequence[bytes]:
        if size == 1:
            return [key.packed() for key in self.note_keys(start, end)]
        query = "SELECT key FROM block_keys WHERE size = ? AND slot >= ? AND slot < ? ORDER BY slot"
        return [key for (key,) in self.state.rows(query, size, start, end)]
