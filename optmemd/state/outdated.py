"""Summaries that a correction dropped. A wake shows each, marked, until it is written again."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.state.database import Database


class Outdated(NamedTuple):
    text: str
    notes: list[int]  # corrected since the text was written
    basis: str  # the notes and corrections under the block when `notes` was complete


class OutdatedTable:
    def __init__(self, database: Database) -> None:
        self._db = database

    def at(self, block: Block) -> Outdated | None:
        query = "SELECT text, notes, basis FROM outdated WHERE size = ? AND slot = ?"
        for text, notes, basis in self._db.rows(query, block.size, block.slot, since=2):
            return Outdated(text, list(map(int, notes.split())), basis)
        return None

    def blocks(self) -> list[Block]:
        rows = self._db.rows("SELECT size, slot FROM outdated", since=2)
        return [Block.at(size, slot) for size, slot in rows]

    def keep(self, summaries: Mapping[Block, Outdated]) -> None:
        rows = (
            (block.size, block.slot, text, " ".join(map(str, notes)), basis)
            for block, (text, notes, basis) in summaries.items()
        )
        self._db.execute_many("REPLACE INTO outdated VALUES (?, ?, ?, ?, ?)", rows)

    def discard(self, blocks: Iterable[Block]) -> None:
        slots = ((block.size, block.slot) for block in blocks)
        self._db.execute_many("DELETE FROM outdated WHERE size = ? AND slot = ?", slots)
