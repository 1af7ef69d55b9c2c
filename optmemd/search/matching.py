"""Scores notes and summaries by the keywords that they share with a query.

What the index lacks goes into a second one in memory. Scores are summed here and not by SQLite,
so that they mean the same across both.
"""

import json
import math
import re
import sqlite3
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import compress, count, islice
from typing import NamedTuple
from zlib import crc32

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy
from optmemd.core.words import folded
from optmemd.memory.memory import Memory
from optmemd.search.keywords import WORD_TABLES, KeywordIndex, add_notes, add_summaries
from optmemd.search.scan import lines_of

IN_MEMORY = 200  # items that are indexed in memory faster than on disk
INLINE = 3000  # items that one search will index on its way
COMMON = 2000  # a word in more notes than this is followed only where it meets others
_MOST_SUMMARIES_SCORED = 40


class Matches(NamedTuple):
    notes: dict[int, float]
    summaries: dict[Block, float]
    index_lags: bool


class _Table(NamedTuple):
    database: sqlite3.Connection
    name: str
    end: int = 1 << 62  # of the rows that count

    def newest(self, query: str, most: int) -> list[int]:
        (ids,) = self.database.execute(
            f"SELECT json_group_array(rowid) FROM (SELECT rowid FROM {self.name} "
            f"WHERE {self.name} MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?)",
            (query, self.end, most),
        ).fetchone()
        return list(json.loads(ids))


def matches(memory: Memory, terms: list[str], exhaustive: bool) -> Matches:
    """`exhaustive` follows even common words through the whole log, for a filter by date."""
    with KeywordIndex(memory) as index:
        try:
            _catch_up(index)
            return _matches(index, terms, exhaustive)
        except sqlite3.Error:
            index.close()
            return _matches(index, terms, exhaustive)._replace(index_lags=True)


def _catch_up(index: KeywordIndex) -> None:
    behind = index.memory.log.count - index.covered
    if behind + len(list(islice(index.pending_summaries(), IN_MEMORY))) >= IN_MEMORY:
        with suppress(OSError, Busy), index.writing(0):
            index.extend_summaries(INLINE - index.extend(INLINE))


def _matches(index: KeywordIndex, terms: list[str], exhaustive: bool) -> Matches:
    memory, most = index.memory, -1 if exhaustive else COMMON
    with closing(sqlite3.connect(":memory:")) as recent:
        recent.executescript(WORD_TABLES)
        add_notes(recent, _unindexed_notes(memory, index.covered, terms))
        add_summaries(recent, pending := list(islice(index.pending_summaries(), INLINE)))
        notes, summaries = [_Table(recent, "notes")], [_Table(recent, "summaries")]
        if index.database:
            notes.append(_Table(index.database, "notes", index.covered))
            summaries.append(_Table(index.database, "summaries"))
        weights, note_scores = _scores(notes, terms, memory.log.count, most)
        summary_scores: dict[Block, float] = {}
        for table in summaries:
            summary_scores |= _current_summaries(memory, table, weights)
    behind = memory.log.count - index.covered + len(pending)
    return Matches(note_scores, summary_scores, behind >= IN_MEMORY or index.had_to_compare)


def _scores(
    tables: Sequence[_Table], terms: list[str], total: int, most: int
) -> tuple[dict[str, float], dict[int, float]]:
    """Each term's inverse document frequency, and for each row the sum over the terms in it."""
    quoted = {term: f'"{term}"' for term in terms}  # a term has only letters and digits
    holders = {term: set[int]() for term in terms}
    frequency = dict.fromkeys(terms, 0.0)
    for table in tables:
        found = {term: table.newest(quoted[term], most) for term in terms}
        common = [term for term in terms if len(found[term]) == most]
        rare = [quoted[term] for term in terms if found[term] and term not in common]
        for term, ids in found.items():
            holders[term].update(ids)
            frequency[term] += len(ids) * (total / max(total - ids[-1], 1) if term in common else 1)
        if len(common) > 1:
            with_all = table.newest(" AND ".join(quoted[term] for term in common), most)
            for term in common:
                holders[term].update(with_all)
        for term in common if rare else ():
            holders[term].update(table.newest(f"{quoted[term]} AND ({' OR '.join(rare)})", -1))
    weights, scores = {}, dict[int, float]()
    for term, ids_with_term in holders.items():
        seen = min(frequency[term], total)
        weights[term] = weight = math.log(1 + (total - seen + 0.5) / (seen + 0.5))
        for row in ids_with_term:
            scores[row] = scores.get(row, 0) + weight
    return weights, scores


def _current_summaries(
    memory: Memory, table: _Table, weights: dict[str, float]
) -> dict[Block, float]:
    scores = Counter[int]()
    for term, weight in weights.items():
        scores.update(dict.fromkeys(table.newest(f'"{term}"', COMMON // 4), round(weight * 1000)))
    found = {}
    for row, score in scores.most_common(_MOST_SUMMARIES_SCORED):
        query = "SELECT size, slot, checksum FROM summary_rows WHERE id = ?"
        for size, slot, checksum in table.database.execute(query, (row,)):
            text = memory.summaries.get(block := Block.at(size, slot))
            if text and crc32(text.encode()) == checksum:
                found[block] = score / 1000
    return found


def _unindexed_notes(memory: Memory, start: int, terms: list[str]) -> Iterator[tuple[int, bytes]]:
    """Of a long stretch, only the notes that look most promising to a plain scan."""
    log = memory.log
    if log.count - start <= INLINE:
        yield from log.file.records(start, log.count)
        return
    stems = {term[: max(3, len(term) - ending)] for term in terms for ending in (0, 4)}
    newest = {stem: deque[int](maxlen=COMMON) for stem in stems}
    for first, records in log.file.chunks(start, log.count):
        lines = list(map(folded, lines_of(records)))
        for stem, ids in newest.items():
            ids.extend(compress(count(first), map(re.compile(re.escape(stem)).search, lines)))
    for note_id in sorted(set().union(*newest.values())):
        yield note_id, log.file.read(note_id)
