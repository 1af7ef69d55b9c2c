"""The key that each note and block had when sync first saw it, and whose details changed since."""

from collections.abc import Iterable, Sequence

from optmemd.core.blocks import Block
from optmemd.core.keys import NoteKey, packed_key
from optmemd.state.database import Tables


class KeyTables(Tables):
    def of_note(self, note_id: int) -> NoteKey | None:
        keys = self.of_notes(note_id, note_id + 1)
        return keys[0] if keys else None

    def of_notes(self, start: int, end: int) -> list[NoteKey]:
        query = "SELECT digest, nth FROM note_keys WHERE id >= ? AND id < ? ORDER BY id"
        return [NoteKey(*row) for row in self._db.rows(query, start, end)]

    def of_blocks(self, size: int, start: int, end: int) -> list[bytes]:
        """The keys of one level's blocks, by slot. A note counts as a block of size 1."""
        if size == 1:
            return [key.packed() for key in self.of_notes(start, end)]
        query = "SELECT key FROM block_keys WHERE size = ? AND slot >= ? AND slot < ? ORDER BY slot"
        return [key for (key,) in self._db.rows(query, size, start, end)]

    def note_id(self, key: NoteKey) -> int | None:
        query = "SELECT id FROM note_keys WHERE digest = ? AND nth = ?"
        note_id: int | None = self._db.value(query, *key)
        return note_id

    def blocks(self, keys: Iterable[bytes]) -> dict[bytes, Block]:
        """By key, those that the log completes."""
        query = "SELECT key, size, slot FROM block_keys WHERE key IN (?)"
        rows = self._db.rows_for_each(query, keys)
        return {key: Block(size, slot * size) for key, size, slot in rows}

    def copies(self, digest: bytes) -> int:
        return self.copies_of_each([digest]).get(digest, 0)

    def copies_of_each(self, digests: Iterable[bytes]) -> dict[bytes, int]:
        """How many notes have each digest, for those that the log has."""
        query = "SELECT digest, max(nth) + 1 FROM note_keys WHERE digest IN (?) GROUP BY digest"
        return dict(self._db.rows_for_each(query, digests))

    def add_notes(self, first_id: int, digests: Sequence[bytes]) -> list[bytes]:
        """Gives keys to these notes, and returns them packed."""
        copies, rows = self.copies_of_each(digests), []
        for note_id, digest in enumerate(digests, first_id):
            nth = copies.get(digest, 0)
            copies[digest] = nth + 1
            rows.append((note_id, digest, nth))
        self._db.insert("note_keys", rows, hash_column=1)
        return [packed_key(digest, nth) for _, digest, nth in rows]

    def add_blocks(self, rows: Sequence[tuple[int, int, bytes]]) -> None:
        """Records blocks, each given by its size, slot and key."""
        self._db.insert("block_keys", rows, hash_column=2)

    def add_detail_updates(self, note_ids: Iterable[int]) -> None:
        rows = ((note_id,) for note_id in note_ids)
        self._db.execute_many("INSERT INTO detail_updates (note) VALUES (?)", rows)

    def last_detail_update(self) -> int:
        return int(self._db.value("SELECT max(seq) FROM detail_updates") or 0)

    def detail_updates(self, after_seq: int, through_seq: int) -> list[tuple[int, int, NoteKey]]:
        """Each with its sequence number, and its note's id and key."""
        rows = self._db.rows(
            "SELECT seq, id, digest, nth FROM detail_updates JOIN note_keys ON id = note "
            "WHERE seq > ? AND seq <= ? ORDER BY seq",
            *(after_seq, through_seq),
        )
        return [(seq, note_id, NoteKey(*key)) for seq, note_id, *key in rows]

    def remove_from(self, note_id: int) -> None:
        self._db.execute("DELETE FROM block_keys WHERE (slot + 1) * size > ?", note_id)
        self._db.execute("DELETE FROM note_keys WHERE id >= ?", note_id)
