"""The index that finds similar notes: which notes hold a stem, and how many."""

import json
from collections import Counter
from collections.abc import Iterable
from zlib import crc32

from optmemd.core.records import NOTE_WIDTH, decode_note
from optmemd.retrieval.index.log_index import LogIndex
from optmemd.retrieval.likeness import words_of


class StemIndex(LogIndex):
    NAME = "stems-1"
    SCHEMA = """
    CREATE VIRTUAL TABLE holders
    USING fts5(stems, content = '', detail = none, columnsize = 0, tokenize = 'ascii');
    CREATE TABLE counts (stem TEXT PRIMARY KEY, notes INTEGER) WITHOUT ROWID
    """

    def add_records(self, first: int, records: bytes) -> None:
        assert self.database
        rows, counts = [], Counter[str]()
        for note_id, at in enumerate(range(0, len(records), NOTE_WIDTH), first):
            if note := decode_note(records[at : at + NOTE_WIDTH].ljust(NOTE_WIDTH, b"\n"), note_id):
                stems = words_of(note.text)
                counts.update(stems)
                rows.append((note_id, " ".join(stems)))
        self.database.executemany("INSERT INTO holders (rowid, stems) VALUES (?, ?)", rows)
        self.database.executemany(
            "INSERT INTO counts VALUES (?, ?) "
            "ON CONFLICT (stem) DO UPDATE SET notes = notes + excluded.notes",
            sorted(counts.items()),
        )

    def counts(self, stems: Iterable[str]) -> dict[str, int]:
        query = "SELECT stem, notes FROM json_each(?) CROSS JOIN counts ON stem = value"
        return dict(self.rows(query, json.dumps(list(stems)))) if self.covered else {}

    def newest_holders(self, stem: str, most: int) -> list[int]:
        query = (
            "SELECT json_group_array(rowid) FROM "
            "(SELECT rowid FROM holders WHERE holders MATCH ? ORDER BY rowid DESC LIMIT ?)"
        )
        # A stem has only letters and digits.
        return list(json.loads(self.rows(query, f'"{stem}"', most)[0][0])) if self.covered else []

    def _unchanged_notes(self) -> int:
        """Only the end is compared, or each note after the original's would read the whole log.

        What the index names is read from the log, so an edit further back can only cost a hint.
        """
        for first, records, checksum in self.rows("SELECT * FROM chunks ORDER BY 1 DESC LIMIT 1"):
            if crc32(self.memory.log.file.read(first, records)) == checksum:
                return int(first + records)
        return 0
