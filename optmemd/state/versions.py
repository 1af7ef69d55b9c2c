"""Every known version of each summary, and the blocks where versions compete."""

from collections.abc import Iterable, Mapping

from optmemd.core.blocks import Block
from optmemd.core.versions import Version
from optmemd.state.database import Tables

_VERSION = "block, text, replaces, saw, author"
_PAST = "(slot + 1) * size > ?"


class VersionTables(Tables):
    def of(self, block: Block) -> list[Version]:
        rows = self._db.rows(
            f"SELECT {_VERSION} FROM versions "
            "WHERE block = (SELECT key FROM block_keys WHERE size = ? AND slot = ?)",
            *(block.size, block.slot),
        )
        return [Version(*row) for row in rows]

    def forgets(self) -> list[tuple[Block, bytes]]:
        """Each with its version's id."""
        rows = self._db.rows(
            "SELECT size, slot, id FROM versions INDEXED BY forgets "
            "CROSS JOIN block_keys ON key = block WHERE text IS NULL"
        )
        return [(Block.at(size, slot), version_id) for size, slot, version_id in rows]

    def last_seq(self) -> int:
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'versions'") or 0)

    def between(self, after_seq: int, through_seq: int, limit: int) -> list[tuple[int, Version]]:
        query = f"SELECT seq, {_VERSION} FROM versions WHERE seq > ? AND seq <= ? LIMIT ?"
        rows = self._db.rows(query, after_seq, through_seq, limit)
        return [(row[0], Version._make(row[1:])) for row in rows]

    def of_keys(self, block_keys: Iterable[bytes]) -> list[Version]:
        query = f"SELECT {_VERSION} FROM versions WHERE block IN (?)"
        return list(map(Version._make, self._db.rows_for_each(query, block_keys)))

    def seq_of(self, version: Version) -> int:
        query = "SELECT seq FROM versions WHERE block = ? AND id = ?"
        return int(self._db.value(query, version.block, version.id) or 0)

    def knows(self, version: Version) -> bool:
        query = "SELECT 1 FROM versions WHERE block = ? AND id = ?"
        return bool(self._db.value(query, version.block, version.id))

    def texts_past(self, note_count: int) -> list[tuple[Block, str]]:
        """Of the blocks that a log of this length does not complete."""
        rows = self._db.rows(
            "SELECT size, slot, text FROM block_keys JOIN versions ON block = key "
            f"WHERE {_PAST} AND text IS NOT NULL",
            note_count,
        )
        return [(Block.at(size, slot), text) for size, slot, text in rows]

    def add(self, versions: Iterable[Version]) -> None:
        numbered = enumerate(versions, self.last_seq() + 1)
        rows = [(seq, version.id) + version for seq, version in numbered]
        self._db.insert(f"versions (seq, id, {_VERSION})", rows, hash_column=2)

    def remove(self, versions: Iterable[Version]) -> None:
        rows = ((version.block, version.id) for version in versions)
        self._db.execute_many("DELETE FROM versions WHERE block = ? AND id = ?", rows)

    def remove_texts_past(self, note_count: int) -> None:
        self._db.execute(
            "DELETE FROM versions WHERE text IS NOT NULL "
            f"AND block IN (SELECT key FROM block_keys WHERE {_PAST})",
            note_count,
        )
        self._db.execute(f"DELETE FROM conflicts WHERE {_PAST}", note_count)

    def conflicts(self) -> list[Block]:
        return self._blocks("SELECT size, slot FROM conflicts")

    def count_conflicts(self) -> int:
        return int(self._db.value("SELECT count(*) FROM conflicts") or 0)

    def set_conflicts(self, has_conflict: Mapping[Block, bool]) -> None:
        flagged = [block for block in has_conflict if has_conflict[block]]
        cleared = [block for block in has_conflict if not has_conflict[block]]
        self._for_each("INSERT OR IGNORE INTO conflicts VALUES (?, ?)", flagged)
        self._for_each("DELETE FROM conflicts WHERE size = ? AND slot = ?", cleared)
