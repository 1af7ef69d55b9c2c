"""The index that narrows a regex down to the notes that hold its literals."""

import sqlite3

from optmemd.search.cache import LogIndex
from optmemd.search.literals import case_folded
from optmemd.search.scan import lines_of


class TrigramIndex(LogIndex):
    NAME = "trigrams-1"
    SCHEMA = """CREATE VIRTUAL TABLE lines USING fts5(
        line, content = '', detail = none, columnsize = 0, tokenize = 'trigram case_sensitive 1')"""

    def add_records(self, first: int, records: bytes) -> None:
        assert self.database
        lines = enumerate(map(case_folded, lines_of(records)), first)
        self.database.executemany("INSERT INTO lines (rowid, line) VALUES (?, ?)", lines)

    def candidates(self, query: str) -> tuple[list[int], int]:
        """The notes that may match, and the id from which any may."""
        most = self.covered // 4  # beyond that, reading in order is faster
        try:
            rows = self.rows(
                "SELECT rowid FROM lines WHERE lines MATCH ? AND rowid < ? LIMIT ?",
                *(query, self.covered, most),
            )
        except sqlite3.Error:
            return [], 0
        ids = [note_id for (note_id,) in rows]
        return (ids, self.covered) if len(ids) < most else (ids, ids[-1] + 1 if ids else 0)
