"""The index that narrows a regex down to the notes that hold its literals."""

import sqlite3
from collections.abc import Iterator
from itertools import islice

from optmemd.retrieval.index.log_index import LogIndex, lines_of
from optmemd.retrieval.regex.literals import case_folded

_COMMON_SHARE = 0.25  # of the notes. Beyond that, reading in order is faster
_FEW = 2000  # candidates that are not worth taking samples
_SAMPLES = 16
_SAMPLE_NOTES = 128


def has_trigrams() -> bool:
    """Whether this SQLite has the tokenizer. Without it, `recall` reads every note."""
    return sqlite3.sqlite_version_info >= (3, 34)


class TrigramIndex(LogIndex):
    NAME = "trigrams-1"
    SCHEMA = """CREATE VIRTUAL TABLE lines USING fts5(
        line, content = '', detail = none, columnsize = 0, tokenize = 'trigram case_sensitive 1')"""

    def add_notes(self, first: int, end: int, records: bytes) -> None:
        assert self.database
        lines = enumerate(map(case_folded, lines_of(records)), first)
        self.database.executemany("INSERT INTO lines (rowid, line) VALUES (?, ?)", lines)

    def candidates(self, query: str) -> tuple[list[int], int]:
        """The notes that may match, and the id from which any may."""
        most = int(self.covered * _COMMON_SHARE)
        try:
            found = self._matching(query, 0, self.covered)
            ids = list(islice(found, min(most, _FEW)))
            if len(ids) == _FEW and self._is_common(query):
                return [], 0
            ids += islice(found, most - len(ids))
        except sqlite3.Error:
            return [], 0
        return (ids, self.covered) if len(ids) < most else (ids, ids[-1] + 1 if ids else 0)

    def _is_common(self, query: str) -> bool:
        """By samples from all over the log."""
        starts = range(0, self.covered, self.covered // _SAMPLES)
        found = [n for start in starts for n in self._matching(query, start, start + _SAMPLE_NOTES)]
        return len(found) > _COMMON_SHARE * len(starts) * _SAMPLE_NOTES

    def _matching(self, query: str, start: int, end: int) -> Iterator[int]:
        select = "SELECT rowid FROM lines WHERE lines MATCH ? AND rowid >= ? AND rowid < ?"
        rows = self.database.execute(select, (query, start, end)) if self.database else ()
        return (note_id for (note_id,) in rows)
