"""The index of the words in notes and summaries."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Self
from zlib import crc32

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.records import NOTE_WIDTH, decode_note
from optmemd.retrieval.index.log_index import LogIndex
from optmemd.retrieval.text.words import date_terms, indexed_terms

_FTS = "fts5(terms, content = '', detail = none, columnsize = 0, tokenize = 'porter ascii')"
WORD_TABLES = f"""
CREATE VIRTUAL TABLE notes USING {_FTS};
CREATE VIRTUAL TABLE summaries USING {_FTS};
-- The words before stemming, to complete a prefix.
CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID;
-- A row of `summaries` counts only while its block still has a text with this checksum.
CREATE TABLE summary_rows (id INTEGER PRIMARY KEY, size INTEGER, slot INTEGER, checksum INTEGER);
CREATE UNIQUE INDEX summary_texts ON summary_rows (size, slot, checksum)
"""
_FORMER_FILES = ("keywords-1.db", "keywords-1.db.seal")
_RECHECKED_SLOTS = 8  # the end of a tree file can be cut and written again without a trace


def add_notes(database: sqlite3.Connection, records: Iterable[tuple[int, bytes]]) -> None:
    notes = (decode_note(record.ljust(NOTE_WIDTH, b"\n"), note_id) for note_id, record in records)
    rows, words = [], set[str]()
    for note in filter(None, notes):
        words.update(terms := indexed_terms(note.text))
        rows.append((note.id, " ".join(terms + date_terms(note.date))))
    database.executemany("INSERT INTO notes (rowid, terms) VALUES (?, ?)", rows)
    _add_words(database, words)


def add_summaries(database: sqlite3.Connection, summaries: Iterable[tuple[Block, str]]) -> None:
    words = set[str]()
    for block, text in summaries:
        row = database.execute(
            "INSERT OR IGNORE INTO summary_rows (size, slot, checksum) VALUES (?, ?, ?)",
            (block.size, block.slot, crc32(text.encode())),
        )
        if row.rowcount:
            query = "INSERT INTO summaries (rowid, terms) VALUES (?, ?)"
            words.update(terms := indexed_terms(text))
            database.execute(query, (row.lastrowid, " ".join(terms)))
    _add_words(database, words)


def _add_words(database: sqlite3.Connection, words: set[str]) -> None:
    in_order = json.dumps(sorted(word for word in words if not word[0].isdigit()))
    database.execute("INSERT OR IGNORE INTO words SELECT value FROM json_each(?)", (in_order,))


class KeywordIndex(LogIndex):
    NAME = "keywords-2"
    SCHEMA = WORD_TABLES

    def __enter__(self) -> Self:
        with suppress(OSError):
            for name in _FORMER_FILES:
                self.memory.disk.remove(f"{os.path.dirname(self.path)}/{name}")
        return super().__enter__()

    def add_records(self, first: int, records: bytes) -> None:
        assert self.database
        starts = range(0, len(records), NOTE_WIDTH)
        add_notes(self.database, enumerate((records[at : at + NOTE_WIDTH] for at in starts), first))

    def extend_summaries(self, most: int) -> int:
        """Within `writing`. Gives how many it looked at: fewer than `most` once it is done."""
        assert self.database
        cursors = self._cursors()
        pending = list(islice(self._pending(cursors), most))
        add_summaries(self.database, pending)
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
        if self.get("tree") == self._tree_identity():
            return {size: self.get(f"summaries {size}") or 0 for size in (0, *sizes)}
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
