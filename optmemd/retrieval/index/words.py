"""The word index on disk: which notes and summaries hold a stem, and how many notes do."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from zlib import crc32

from optmemd.core.blocks import Block, level_sizes
from optmemd.core.details import parts_of
from optmemd.core.records import Note
from optmemd.memory.details import cues_between, cues_of
from optmemd.retrieval.index.log_index import LogIndex
from optmemd.retrieval.text.words import date_stem, stems_of

_FTS = """fts5(stems, content = '', detail = none, columnsize = 0,
    tokenize = "ascii tokenchars '_'")"""
_RECHECKED_SLOTS = 8  # the end of a tree file can be cut and written again without a trace


def indexed_stems(note: Note, cues: Iterable[str] = ()) -> set[str]:
    """Those of its text and cues, and one for each way in which a query can name its date."""
    year, month, day = note.date.split("-")
    dates = {date_stem(y, month, d) for y in (year, "") for d in (day, "")}
    return stems_of("\n".join([note.text, *cues])) | dates


class WordIndex(LogIndex):
    NAME = "words-2"
    SCHEMA = f"""
    CREATE VIRTUAL TABLE notes USING {_FTS};
    CREATE TABLE counts (stem TEXT PRIMARY KEY, notes INTEGER) WITHOUT ROWID;
    -- As they were indexed, since a row of `notes` is deleted by naming its stems.
    CREATE TABLE cues (note INTEGER PRIMARY KEY, text TEXT);
    CREATE VIRTUAL TABLE summaries USING {_FTS};
    -- A row of `summaries` counts only while its block still has a text with this checksum.
    CREATE TABLE summary_rows (id INTEGER PRIMARY KEY, size, slot, checksum);
    CREATE UNIQUE INDEX summary_texts ON summary_rows (size, slot, checksum)
    """

    def open(self, is_fresh: bool = False) -> None:
        super().open(is_fresh)
        if self.covered and self.memory.store.details.changed_since(self.get("details")) is None:
            self.close()  # the details were restored, so any cue may differ

    def extend(self, most: int) -> int:
        """It first follows the cues that have changed."""
        cursor = self.memory.store.details.cursor()
        for note_id, note, old, new in list(self.recued()):
            stems = indexed_stems(note, old)
            delete = "INSERT INTO notes (notes, rowid, stems) VALUES ('delete', ?, ?)"
            self.rows(delete, note_id, " ".join(stems))
            self.rows("DELETE FROM cues WHERE note = ?", note_id)
            self._count(dict.fromkeys(stems, -1))
            self._add([(note_id, note, new)])
        self.set("details", cursor)
        return super().extend(most)

    def is_behind(self) -> bool:
        return super().is_behind() or any(self.recued())

    def recued(self, most: int | None = None) -> Iterator[tuple[int, Note, list[str], list[str]]]:
        """The notes whose cues are not as indexed, with both. It looks at `most` changes."""
        changed = self.covered and self.memory.store.details.changed_since(self.get("details"))
        for note_id in sorted(set(islice(changed or (), most))):
            if note_id < self.covered and (note := self.memory.log.note(note_id)):
                rows = self.rows("SELECT text FROM cues WHERE note = ?", note_id)
                old = parts_of(rows[0][0]) if rows else []
                if (new := cues_of(self.memory, note_id)) != old:
                    yield note_id, note, old, new

    def add_notes(self, first: int, end: int, records: bytes) -> None:
        cues, notes = cues_between(self.memory, first, end), self.memory.log.notes(first, end)
        self._add([(note_id, note, cues.get(note_id, [])) for note_id, note in notes if note])

    def _add(self, notes: list[tuple[int, Note, list[str]]]) -> None:
        assert self.database
        rows, counts = [], Counter[str]()
        for note_id, note, cues in notes:
            counts.update(stems := indexed_stems(note, cues))
            rows.append((note_id, " ".join(stems)))
        self.database.executemany("INSERT INTO notes (rowid, stems) VALUES (?, ?)", rows)
        cued = [(note_id, ";".join(cues)) for note_id, _, cues in notes if cues]
        self.database.executemany("INSERT INTO cues VALUES (?, ?)", cued)
        self._count(counts)

    def _count(self, changes: Mapping[str, int]) -> None:
        assert self.database
        self.database.executemany(
            "INSERT INTO counts VALUES (?, ?) "
            "ON CONFLICT (stem) DO UPDATE SET notes = notes + excluded.notes",
            sorted(changes.items()),
        )

    def counts(self, stems: Iterable[str]) -> dict[str, int]:
        """How many notes hold each, leaving out those that none does."""
        query = "SELECT stem, notes FROM json_each(?) CROSS JOIN counts ON stem = value AND notes"
        return dict(self.rows(query, json.dumps(list(stems))))

    def counts_starting(self, starts: Iterable[str]) -> dict[str, int]:
        """The same, for all stems that start with one of these."""
        query = (
            "SELECT stem, notes FROM json_each(?) CROSS JOIN counts "
            "ON stem >= value AND stem < value || char(1114111) AND notes"
        )
        return dict(self.rows(query, json.dumps(list(starts))))

    def newest(self, table: str, matches: list[str], most: int, before: int) -> list[list[int]]:
        """For each FTS5 expression, the last rows that match it. -1 means all of them."""
        if not self.covered:
            return [[] for _ in matches]
        query = (
            f"SELECT (SELECT json_group_array(rowid) FROM (SELECT rowid FROM {table} "
            f"WHERE {table} MATCH asked.value AND rowid < ? ORDER BY rowid DESC LIMIT ?)) "
            "FROM json_each(?) AS asked ORDER BY asked.key"
        )
        return [json.loads(ids) for (ids,) in self.rows(query, before, most, json.dumps(matches))]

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
