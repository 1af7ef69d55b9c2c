"""The word index on disk: which notes and summaries hold a stem, and how many notes do."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from zlib import crc32

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.records import Note
from optmemd.retrieval.index.log_index import LogIndex
from optmemd.retrieval.text.words import date_stem, indexed_text, stems_of

_FTS = """fts5(stems, content = '', detail = none, columnsize = 0,
    tokenize = "ascii tokenchars '_'")"""
_RECHECKED_SLOTS = 8  # the end of a tree file can be cut and written again without a trace


def indexed_stems(note: Note) -> set[str]:
    """Those of its text, and one for each way in which a query can name its date."""
    year, month, day = note.date.split("-")
    dates = {date_stem(y, month, d) for y in (year, "") for d in (day, "")}
    return stems_of(indexed_text(note)) | dates


class WordIndex(LogIndex):
    NAME = "words-1"
    SCHEMA = f"""
    CREATE VIRTUAL TABLE notes USING {_FTS};
    CREATE TABLE counts (stem TEXT PRIMARY KEY, notes INTEGER) WITHOUT ROWID;
    CREATE VIRTUAL TABLE summaries USING {_FTS};
    -- A row of `summaries` counts only while its block still has a text with this checksum.
    CREATE TABLE summary_rows (id INTEGER PRIMARY KEY, size, slot, checksum);
    CREATE UNIQUE INDEX summary_texts ON summary_rows (size, slot, checksum)
    """

    def add_notes(self, first: int, end: int, records: bytes) -> None:
        assert self.database
        rows, counts = [], Counter[str]()
        for note_id, note in self.memory.log.notes(first, end):
            if note:
                counts.update(stems := indexed_stems(note))
                rows.append((note_id, " ".join(stems)))
        self.database.executemany("INSERT INTO notes (rowid, stems) VALUES (?, ?)", rows)
        self.database.executemany(
            "INSERT INTO counts VALUES (?, ?) "
            "ON CONFLICT (stem) DO UPDATE SET notes = notes + excluded.notes",
            sorted(counts.items()),
        )

    def counts(self, stems: Iterable[str]) -> dict[str, int]:
        """How many notes hold each, leaving out those that none does."""
        query = "SELECT stem, notes FROM json_each(?) CROSS JOIN counts ON stem = value"
        return dict(self.rows(query, json.dumps(list(stems))))

    def counts_starting(self, starts: Iterable[str]) -> dict[str, int]:
        """The same, for all stems that start with one of these."""
        query = (
            "SELECT stem, notes FROM json_each(?) CROSS JOIN counts "
            "ON stem >= value AND stem < value || char(1114111)"
        )
        return dict(self.rows(query, json.dumps(list(starts))))

    def newest(self, table: str, match: str, most: int, before: int) -> list[int]:
        """The last rows that match an FTS5 expression. -1 means all of them."""
        query = (
            f"SELECT json_group_array(rowid) FROM (SELECT rowid FROM {table} "
            f"WHERE {table} MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?)"
        )
        return list(json.loads(self.rows(query, match, before, most)[0][0])) if self.covered else []

    def summaries_at(self, rows: list[int]) -> Iterator[tuple[Block, str]]:
        """Those among the rows that still have the text that was indexed."""
        query = (
            "SELECT size, slot, checksum FROM json_each(?) j JOIN summary_rows s ON s.id = value"
        )
        for size, slot, checksum in self.rows(query, json.dumps(rows)):
            text = self.memory.summaries.get(block := Block.at(size, slot))
            if text and crc32(text.encode()) == checksum:
                yield block, text

    def extend_summaries(self, most: int) -> int:
        """Within `writing`. Gives how many it looked at: fewer than `most` once it is done."""
        cursors = self._cursors()
        pending = list(islice(self._pending(cursors), most))
        for block, text in pending:
            row = (block.size, block.slot, crc32(text.encode()))
            insert = "INSERT OR IGNORE INTO summary_rows VALUES (NULL, ?, ?, ?)"
            assert self.database
            if (added := self.database.execute(insert, row)).rowcount:
                stems = " ".join(stems_of(text))
                self.rows(
                    "INSERT INTO summaries (rowid, stems) VALUES (?, ?)", added.lastrowid, stems
                )
        for name, position in cursors.items():
            self.set(f"summaries {name}", position)
        self.set("tree", self._tree_identity())
        return len(pending)

    def pending_summaries(self) -> Iterator[tuple[Block, str]]:
        """Those that may not be indexed yet."""
        return self._pending(self._cursors())

    def _tree_identity(self) -> str:
        return f"{self.memory.store.epochs().tree} {self.memory.state.inode}"

    def _cursors(self) -> dict[int, int]:
        """For each block size the next slot; for 0, the last change in place that was seen."""
        sizes = level_sizes(self.memory.log.count)
        saved = dict(self.rows("SELECT name, value FROM meta"))
        if saved.get("tree") == self._tree_identity():
            return {size: saved.get(f"summaries {size}", 0) for size in (0, *sizes)}
        latest = self.memory.state.summaries.last_change()
        return {0: latest, **dict.fromkeys(sizes, 0)}

    def _pending(self, cursors: dict[int, int]) -> Iterator[tuple[Block, str]]:
        """Moves each cursor past a summary before it yields it."""
        state, summaries = self.memory.state, self.memory.summaries
        while changes := state.summaries.changes_after(cursors[0], 1000):
            for seq, block in changes:
                cursors[0] = seq
                if text := summaries.get(block):
                    yield block, text
        for size in reversed(level_sizes(self.memory.log.count)):
            start = max(cursors[size] - _RECHECKED_SLOTS, 0)
            indexed = self._checksums(size, start, cursors[size])
            for block, text in summaries.of_size(size, start):
                cursors[size] = max(cursors[size], block.slot + 1)
                if (block.slot, crc32(text.encode())) not in indexed:
                    yield block, text

    def _checksums(self, size: int, start: int, end: int) -> list[tuple[int, int]]:
        query = "SELECT slot, checksum FROM summary_rows WHERE size = ? AND slot >= ? AND slot < ?"
        return self.rows(query, size, start, end)
