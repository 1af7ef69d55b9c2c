"""The keyword index as plain data, for a saved page, which has no SQLite to ask."""

import json
import sqlite3
from contextlib import closing
from itertools import chain
from operator import sub
from typing import TypedDict

from optmemd.core.blocks import level_sizes
from optmemd.memory.memory import Memory
from optmemd.retrieval.index.words import WORD_TABLES, add_notes, add_summaries
from optmemd.retrieval.text.languages import IRREGULAR_FORMS, forms


class PortableIndex(TypedDict):
    """Rows are listed by the steps between them, which are shorter than their numbers."""

    notes: dict[str, str]  # by stem
    summaries: dict[str, str]  # by stem; a row is a place in `blocks`, from 1
    blocks: list[tuple[int, int]]  # size and slot
    stems: dict[str, list[str]]  # of the words that are not their own only stem


def portable_index(memory: Memory) -> PortableIndex:
    log, redacted = memory.log, memory.corrections.redacted
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(WORD_TABLES)
        records = log.file.records(0, log.count)
        add_notes(database, (each for each in records if each[0] not in redacted))
        levels = map(memory.summaries.of_size, level_sizes(log.count))
        add_summaries(database, chain.from_iterable(levels))
        blocks = database.execute("SELECT size, slot FROM summary_rows ORDER BY id").fetchall()
        words = [word for (word,) in database.execute("SELECT word FROM words")]
        notes, summaries = (_steps_by_stem(database, table) for table in ("notes", "summaries"))
    stems = _stems_of([*words, *IRREGULAR_FORMS])
    return {"notes": notes, "summaries": summaries, "blocks": blocks, "stems": stems}


def _steps_by_stem(database: sqlite3.Connection, table: str) -> dict[str, str]:
    return {
        stem: ",".join(map(str, map(sub, rows, [0, *rows])))
        for stem, rows in _rows_by_stem(database, table).items()
    }


def _rows_by_stem(database: sqlite3.Connection, table: str) -> dict[str, list[int]]:
    database.execute(f"CREATE VIRTUAL TABLE {table}_terms USING fts5vocab({table}, instance)")
    query = f"SELECT term, json_group_array(doc) FROM {table}_terms GROUP BY term"
    return {stem: sorted(json.loads(rows)) for stem, rows in database.execute(query)}


def _stems_of(words: list[str]) -> dict[str, list[str]]:
    """SQLite's stemmer is reached only through an index."""
    words = list(dict.fromkeys(words))
    stems: dict[str, list[str]] = {}
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(WORD_TABLES)
        rows = ((row, " ".join(forms(word))) for row, word in enumerate(words))
        database.executemany("INSERT INTO notes (rowid, terms) VALUES (?, ?)", rows)
        for stem, holders in _rows_by_stem(database, "notes").items():
            for row in holders:
                stems.setdefault(words[row], []).append(stem)
    return {word: its_stems for word, its_stems in stems.items() if its_stems != [word]}
