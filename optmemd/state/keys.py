"""The key that each note and block had when sync first saw it."""

from collections.abc import Iterable

from optmemd.core.blocks import Block
from optmemd.core.keys import NoteKey
from optmemd.state.database import Database


class KeyTables:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of_note(self, note_id: int) -> NoteKey | None:
        keys = self.of_notes(note_id, note_id + 1)
        return keys[0] if keys else None

    def of_notes(self, start: int, end: int) -> list[NoteKey]:
        query = "SELECT digest, nth FROM note_keys WHERE id >= ? AND id < ? ORDER BY id"
        return [NoteKey(*row) for row in self._db.rows(query, start, end)]

    def of_blocks(self, size: int, start: int, end: int) -> list[bytes]:
        """By slot. A note counts as a block of size 1."""
        if size == 1:
            return [key.packed() for key in self.of_notes(start, end)]
        query = "SELECT key FROM block_keys WHERE size = ? AND slot >= ? AND slot < ? ORDER BY slot"
        return [key for (key,) in self._db.rows(query, size, start, end)]

    def note_id(self, key: NoteKey) -> int | None:
        query = "SELECT id FROM note_keys WHERE digest = ? AND nth = ?"
        note_id: int | None = self._db.value(query, *key)
        return note_id

    def block(self, key: bytes) -> Block | None:
        rows = self._db.rows("SELECT size, slot FROM block_keys WHERE key = ?", key)
        return Block.at(*rows[0]) if rows else None

    def copies(self, digest: bytes) -> int:
        query = "SELECT max(nth) + 1 FROM note_keys WHERE digest = ?"
        return int(self._db.value(query, digest) or 0)

    def add_notes(self, digests: Iterable[tuple[int, bytes]]) -> None:
        """By id, in order."""
        self._db.execute_many(
            "INSERT INTO note_keys SELECT ?1, ?2, coalesce(max(nth) + 1, 0) "
            "FROM note_keys WHERE digest = ?2",
            digests,
        )

    def add_blocks(self, size: int, first_slot: int, keys: Iterable[bytes]) -> None:
        rows = ((size, slot, key) for slot, key in enumerate(keys, first_slot))
        self._db.execute_many("INSERT INTO block_keys VALUES (?, ?, ?)", rows)

    def remove_from(self, note_id: int) -> None:
        self._db.execute("DELETE FROM block_keys WHERE (slot + 1) * size > ?", note_id)
        self._db.execute("DELETE FROM note_keys WHERE id >= ?", note_id)
