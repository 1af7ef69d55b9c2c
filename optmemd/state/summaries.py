"""What TREE/ cannot say about summaries: which are staged, due, vouched for or outdated."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.state.database import Tables

_AT = "size = ? AND slot = ?"
_IN_RANGE = "size = ? AND slot >= ? AND slot < ?"


class Level(NamedTuple):
    """What is known of one tree file."""

    length: int = 0  # when it was last seen
    must_be_cut: bool = False  # to that length
    has_staged: bool = False
    has_due: bool = False
    lacks_placeholders: bool = False


class Staged(NamedTuple):
    """A record on its way into a tree file."""

    slot: int
    text: str | None  # None for a placeholder
    anchor: int  # a checksum of the block's last note


class SummaryTables(Tables):
    def levels(self) -> dict[int, Level]:
        columns = "size, length, cut, EXISTS (SELECT 1 FROM held WHERE size = levels.size)"
        if self._db.revision >= 2:
            columns += (
                ", EXISTS (SELECT 1 FROM due WHERE size = levels.size), EXISTS (SELECT 1 FROM due "
                "INDEXED BY due_unwritten WHERE size = levels.size AND NOT written)"
            )
        return {size: Level(*row) for size, *row in self._db.rows(f"SELECT {columns} FROM levels")}

    def set_level(self, size: int, length: int, must_be_cut: bool) -> None:
        self._db.execute(
            "INSERT INTO levels (size, length, cut) VALUES (?1, ?2, ?3) ON CONFLICT (size) "
            "DO UPDATE SET length = ?2, cut = ?3, reviewed = min(reviewed, ?2)",
            *(size, length, must_be_cut),
        )
        query = "UPDATE due SET written = 0 WHERE size = ? AND slot >= ? AND written"
        self._db.execute(query, size, length)

    def set_settled(self, size: int, length: int) -> None:
        """The file has `length` records, and all that was staged for them is in it."""
        self.set_level(size, length, must_be_cut=False)
        self._db.execute("DELETE FROM held WHERE size = ? AND slot < ?", size, length)
        self._db.execute(
            "UPDATE due INDEXED BY due_unwritten SET written = 1 "
            "WHERE size = ? AND slot < ? AND NOT written",
            *(size, length),
        )

    # Staged summaries

    def staged_at(self, block: Block) -> Staged | None:
        query = f"SELECT slot, text, anchor FROM held WHERE {_AT}"
        rows = self._db.rows(query, block.size, block.slot)
        return Staged(*rows[0]) if rows else None

    def staged_slots(self, size: int, start: int, limit: int) -> list[int]:
        query = "SELECT slot FROM held WHERE size = ? AND slot >= ? ORDER BY slot LIMIT ?"
        return [slot for (slot,) in self._db.rows(query, size, start, limit)]

    def count_staged(self, size: int, start: int, end: int) -> int:
        query = f"SELECT count(*) FROM held WHERE {_IN_RANGE}"
        return int(self._db.value(query, size, start, end) or 0)

    def unsettled(self, size: int, start: int, limit: int) -> list[Staged]:
        """Staged summaries and unwritten placeholders, in order."""
        rows = self._db.rows(
            "SELECT slot, text, anchor FROM held WHERE size = ?1 AND slot >= ?2 "
            "AND NOT EXISTS (SELECT 1 FROM due WHERE size = ?1 AND slot = held.slot) UNION ALL "
            "SELECT slot, NULL, 0 FROM due INDEXED BY due_unwritten "
            "WHERE size = ?1 AND slot >= ?2 AND NOT written ORDER BY slot LIMIT ?3",
            *(size, start, limit),
        )
        return [Staged(*row) for row in rows]

    def stage(self, size: int, summaries: Collection[Staged], reviewed: bool) -> None:
        rows = ((size, *staged, reviewed) for staged in summaries)
        self._db.execute_many("REPLACE INTO held VALUES (?, ?, ?, ?, ?)", rows)
        slots = ((size, staged.slot) for staged in summaries)
        self._db.execute_many(f"DELETE FROM due WHERE {_AT}", slots)

    def take_out_of_tree(self, size: int, summaries: Iterable[Staged]) -> None:
        """What is staged for a slot already is newer, and stays."""
        rows = ((size, *staged) for staged in summaries)
        self._db.execute_many("INSERT OR IGNORE INTO held VALUES (?, ?, ?, ?, 0)", rows)

    def discard(self, blocks: Collection[Block]) -> None:
        for table in ("held", "vouched"):
            self._for_each(f"DELETE FROM {table} WHERE {_AT}", blocks)

    def discard_past(self, note_count: int) -> None:
        """Staged summaries of notes that the log does not have."""
        for size in self.levels():
            query = "DELETE FROM held WHERE size = ? AND slot >= ?"
            self._db.execute(query, size, note_count // size)

    # Due blocks

    def is_due(self, block: Block) -> bool:
        query = f"SELECT 1 FROM due WHERE {_AT}"
        return bool(self._db.value(query, block.size, block.slot, since=2))

    def due_slots(self, size: int, start: int, limit: int) -> list[int]:
        query = "SELECT slot FROM due WHERE size = ? AND slot >= ? ORDER BY slot LIMIT ?"
        return [slot for (slot,) in self._db.rows(query, size, start, limit, since=2)]

    def count_due(self, size: int, end: int) -> int:
        query = f"SELECT count(*) FROM due WHERE {_IN_RANGE}"
        return int(self._db.value(query, size, 0, end, since=2) or 0)

    def set_due(self, blocks: Iterable[Block]) -> None:
        self._for_each("REPLACE INTO due VALUES (?, ?, 0)", blocks)

    # Summaries that were written after the corrections under them

    def vouched_checksum(self, block: Block) -> int | None:
        query = f"SELECT checksum FROM vouched WHERE {_AT}"
        checksum: int | None = self._db.value(query, block.size, block.slot, since=2)
        return checksum

    def vouched_slots(self, size: int, start: int, end: int) -> set[int]:
        query = f"SELECT slot FROM vouched WHERE {_IN_RANGE}"
        return {slot for (slot,) in self._db.rows(query, size, start, end, since=2)}

    def vouch(self, checksums: Mapping[Block, int]) -> None:
        rows = ((block.size, block.slot, checksum) for block, checksum in checksums.items())
        self._db.execute_many("REPLACE INTO vouched VALUES (?, ?, ?)", rows)

    # Changes other than appends, for the search index to follow

    def log_changes(self, blocks: Iterable[Block]) -> None:
        self._for_each("REPLACE INTO restaged (size, slot) VALUES (?, ?)", blocks)

    def last_change(self) -> int:
        return int(self._db.value("SELECT max(seq) FROM restaged") or 0)

    def changes_after(self, seq: int, limit: int) -> list[tuple[int, Block]]:
        query = "SELECT seq, size, slot FROM restaged WHERE seq > ? ORDER BY seq LIMIT ?"
        return [(at, Block.at(size, slot)) for at, size, slot in self._db.rows(query, seq, limit)]

    # What sync has yet to look at

    def set_forgotten(self, block: Block) -> None:
        self._for_each("REPLACE INTO forgotten VALUES (?, ?)", [block])

    def take_forgotten(self) -> list[Block]:
        blocks = self._blocks("SELECT size, slot FROM forgotten")
        self._for_each(f"DELETE FROM forgotten WHERE {_AT}", blocks)
        return blocks

    def set_unreviewed(self, blocks: Iterable[Block]) -> None:
        self._for_each("REPLACE INTO unreviewed VALUES (?, ?)", blocks)

    def take_unreviewed(self, most: int) -> list[Block]:
        """Blocks that changed in place, were staged, or were appended to the tree."""
        blocks = self._blocks("SELECT size, slot FROM unreviewed LIMIT ?", most)
        self._for_each(f"DELETE FROM unreviewed WHERE {_AT}", blocks)
        staged = self._blocks(
            "SELECT size, slot FROM held INDEXED BY held_unreviewed WHERE NOT reviewed LIMIT ?",
            most - len(blocks),
        )
        self._for_each(f"UPDATE held SET reviewed = 1 WHERE {_AT}", staged)
        blocks += staged
        for size, start, length in self._db.rows("SELECT size, reviewed, length FROM levels"):
            end = min(length, start + most - len(blocks))
            if end > start:
                blocks += [Block.at(size, slot) for slot in range(start, end)]
                self._db.execute("UPDATE levels SET reviewed = ? WHERE size = ?", end, size)
        return blocks

    def set_all_reviewed(self) -> None:
        self._db.execute(
            "UPDATE held INDEXED BY held_unreviewed SET reviewed = 1 WHERE NOT reviewed"
        )
        self._db.execute("UPDATE levels SET reviewed = length")


class Outdated(NamedTuple):
    text: str
    notes: list[int]  # corrected since the text was written
    basis: str  # the notes and corrections under the block when `notes` was complete


class OutdatedTable(Tables):
    def at(self, block: Block) -> Outdated | None:
        query = "SELECT text, notes, basis FROM outdated WHERE size = ? AND slot = ?"
        for text, notes, basis in self._db.rows(query, block.size, block.slot, since=2):
            return Outdated(text, list(map(int, notes.split())), basis)
        return None

    def blocks(self) -> list[Block]:
        return self._blocks("SELECT size, slot FROM outdated", since=2)

    def keep(self, summaries: Mapping[Block, Outdated]) -> None:
        rows = (
            (block.size, block.slot, text, " ".join(map(str, notes)), basis)
            for block, (text, notes, basis) in summaries.items()
        )
        self._db.execute_many("REPLACE INTO outdated VALUES (?, ?, ?, ?, ?)", rows)

    def discard(self, blocks: Iterable[Block]) -> None:
        self._for_each(f"DELETE FROM outdated WHERE {_AT}", blocks)
