"""Scores notes and summaries by the keywords that they share with a query.

What the index lacks goes into a second one in memory. Scores are summed here and not by SQLite,
so that they mean the same across both, and across memories.
"""

import json
import math
import re
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import compress, count, islice
from typing import NamedTuple
from zlib import crc32

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy
from optmemd.core.words import folded
from optmemd.memory.memory import Memory
from optmemd.retrieval.index import expressions
from optmemd.retrieval.index.words import WORD_TABLES, KeywordIndex, add_notes, add_summaries
from optmemd.retrieval.memories import keys_of, split_key
from optmemd.retrieval.regex.scan import lines_of
from optmemd.retrieval.tally import add_to
from optmemd.retrieval.text.languages import forms

IN_MEMORY = 200  # items that are indexed in memory faster than on disk
INLINE = 3000  # items that one search will index on its way
COMMON = 2000  # a word in more notes than this is followed only where it meets others
KIN_SHARE = 0.7  # of a term's weight, for a word that only starts like it
_MOST_SUMMARIES_SCORED = 40


class Matches(NamedTuple):
    """Where a query's terms occur in one memory."""

    total: int  # of its notes
    holders: dict[str, set[int]]
    frequency: dict[str, float]  # estimated, for a common term
    kin: dict[str, set[int]]  # the notes with a longer word
    guessed: dict[str, set[int]]  # with what may be another form of it, if it is absent itself
    summaries: dict[Block, list[str]]  # the terms in each
    index_lags: bool


class Scores(NamedTuple):
    notes: dict[int, float]  # by key
    summaries: dict[tuple[int, Block], float]  # by the memory's position, and the block
    weights: dict[str, float]  # of the terms
    found: Sequence[Matches]

    def terms_in(self, key: int) -> set[str]:
        position, note_id = split_key(key)
        each = self.found[position]
        return {t for t in self.weights if note_id in each.holders[t] or note_id in each.kin[t]}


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
            return _matches(index, _catch_up(index), terms, exhaustive)
        except sqlite3.Error:
            index.close()
            return _matches(index, _pending(index), terms, exhaustive)._replace(index_lags=True)


def scored(found: Sequence[Matches]) -> Scores:
    """Sums the weights of the terms in each. A term weighs the same in every memory."""
    total = sum(each.total for each in found)
    weights = {
        term: weight_of(sum(each.frequency[term] for each in found), total)
        for term in found[0].frequency
    }
    notes: dict[int, float] = {}
    for term, weight in weights.items():
        frequency = sum(each.frequency[term] for each in found)
        is_absent = not frequency and not any(each.kin[term] for each in found)
        kin = [each.guessed[term] if is_absent else each.kin[term] for each in found]
        kin_weight = KIN_SHARE * weight_of(min(frequency + sum(map(len, kin)), total), total)
        for position, each in enumerate(found):
            add_to(notes, keys_of(position, each.holders[term]), weight)
            add_to(notes, keys_of(position, kin[position]), kin_weight)
    summaries = {
        (position, block): sum(round(weights[term] * 1000) for term in terms) / 1000
        for position, each in enumerate(found)
        for block, terms in each.summaries.items()
    }
    return Scores(notes, summaries, weights, found)


def weight_of(frequency: float, total: int) -> float:
    """The inverse document frequency."""
    return math.log(1 + (total - frequency + 0.5) / (frequency + 0.5))


def _catch_up(index: KeywordIndex) -> list[tuple[Block, str]]:
    """Gives summaries that the index still lacks."""
    pending = list(islice(index.pending_summaries(), IN_MEMORY))
    if index.memory.log.count - index.covered + len(pending) < IN_MEMORY:
        return pending
    with suppress(OSError, Busy), index.writing(0):
        index.extend_summaries(INLINE - index.extend(INLINE))
    return _pending(index)


def _pending(index: KeywordIndex) -> list[tuple[Block, str]]:
    return list(islice(index.pending_summaries(), INLINE))


def _matches(
    index: KeywordIndex, pending: list[tuple[Block, str]], terms: list[str], exhaustive: bool
) -> Matches:
    memory, most = index.memory, -1 if exhaustive else COMMON
    with closing(sqlite3.connect(":memory:")) as recent:
        notes, summaries = list[_Table](), list[_Table]()
        if pending or index.covered < memory.log.count:
            recent.executescript(WORD_TABLES)
            add_notes(recent, _unindexed_notes(memory, index.covered, terms))
            add_summaries(recent, pending)
            notes.append(_Table(recent, "notes"))
            summaries.append(_Table(recent, "summaries"))
        if index.database:
            notes.append(_Table(index.database, "notes", index.covered))
            summaries.append(_Table(index.database, "summaries"))
        total = memory.log.count
        databases = [table.database for table in notes]
        asked = {term: expressions.itself(term, databases) for term in terms}
        holders, frequency = _occurrences(notes, asked, total, most)
        kin, guessed = {}, {}
        for term in terms:
            longer = "" if frequency[term] >= COMMON else expressions.longer_words(term, databases)
            kin[term] = _rows(notes, longer, most) - holders[term]
            others = "" if holders[term] or kin[term] else expressions.other_forms(term, databases)
            guessed[term] = _rows(notes, others, most)
            asked[term] = " OR ".join(filter(None, (asked[term], longer)))
        weights = {term: weight_of(frequency[term], total) for term in terms}
        in_summaries: dict[Block, list[str]] = {}
        for table in summaries:
            in_summaries |= _current_summaries(memory, table, asked, weights)
    lags = total - index.covered + len(pending) >= IN_MEMORY or index.had_to_compare
    return Matches(total, holders, frequency, kin, guessed, in_summaries, lags)


def _rows(tables: Sequence[_Table], query: str, most: int) -> set[int]:
    return {row for table in tables for row in table.newest(query, most)} if query else set()


def _occurrences(
    tables: Sequence[_Table], quoted: dict[str, str], total: int, most: int
) -> tuple[dict[str, set[int]], dict[str, float]]:
    """For each term, the rows that were followed, and how many hold it."""
    terms = list(quoted)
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
    return holders, {term: min(frequency[term], total) for term in terms}


def _current_summaries(
    memory: Memory, table: _Table, asked: dict[str, str], weights: dict[str, float]
) -> dict[Block, list[str]]:
    """The best by this memory's own weights, with the terms that each holds."""
    rows = {term: dict.fromkeys(table.newest(asked[term], COMMON // 4)) for term in weights}
    scores: dict[int, float] = {}
    for term, weight in weights.items():
        add_to(scores, rows[term], round(weight * 1000))
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_SUMMARIES_SCORED]
    query = "SELECT * FROM summary_rows WHERE id IN (SELECT value FROM json_each(?))"
    found = {}
    for row, size, slot, checksum in table.database.execute(query, (json.dumps(best),)):
        text = memory.summaries.get(block := Block.at(size, slot))
        if text and crc32(text.encode()) == checksum:
            found[block] = [term for term in weights if row in rows[term]]
    return found


def _unindexed_notes(memory: Memory, start: int, terms: list[str]) -> Iterator[tuple[int, bytes]]:
    """Of a long stretch, only the notes that look most promising to a plain scan."""
    log = memory.log
    if log.count - start <= INLINE:
        yield from log.file.records(start, log.count)
        return
    words = {form for term in terms for form in forms(term.rstrip("*"))}
    starts = {word[: max(3, len(word) - ending)] for word in words for ending in (0, 4)}
    newest = {letters: deque[int](maxlen=COMMON) for letters in starts}
    for first, records in log.file.chunks(start, log.count):
        lines = list(map(folded, lines_of(records)))
        for letters, ids in newest.items():
            ids.extend(compress(count(first), map(re.compile(re.escape(letters)).search, lines)))
    for note_id in sorted(set().union(*newest.values())):
        yield note_id, log.file.read(note_id)
