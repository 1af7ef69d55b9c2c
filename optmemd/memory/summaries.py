"""The current summary of every block: in TREE/, or held in the state while a gap precedes it.

A change that is more than an append is staged in the state, and `settle` then brings the tree
in line. A crash in between leaves the staged change, which readers already honour.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple
from zlib import crc32

from optmemd.core.blocks import Block, level_sizes
from optmemd.state.database import State
from optmemd.store.log import Log
from optmemd.store.tree import Tree

_PAGE = 4096
_STALE = "FROM stale WHERE size = ? AND slot = ? AND holder IN ('', ?)"


class _Level(NamedTuple):
    length: int = 0
    cut: bool = False
    holding: bool = False


class Summaries:
    def __init__(self, log: Log, tree: Tree, state: State) -> None:
        self._log, self._tree, self._state = log, tree, state
        self._levels: dict[int, _Level] = {}
        self._cut_outside: Block | None = None

    def refresh(self) -> None:
        self._read_levels()
        lost = [
            Block.at(size, self._tree.length(size))
            for size, level in self._levels.items()
            if self._tree.length(size) < min(level.length, self._log.count // size)
            and size not in self._tree.out_of_step
        ]
        self._cut_outside = min(lost, default=None)

    def in_tree(self, size: int) -> int:
        """How many records of this size's file count."""
        length = min(self._tree.length(size), self._log.count // size)
        level = self._levels.get(size)
        return min(length, level.length) if level and level.cut else length

    def get(self, block: Block) -> str | None:
        size, first = block
        slot, level, lost = first // size, self._levels.get(size), self._cut_outside
        if first + size > self._log.count or lost and block.contains(lost):
            return None
        text = None if level and level.cut and slot >= level.length else self._tree.get(size, slot)
        if level and level.holding and (text is None or slot < level.length):
            query = "SELECT text, anchor FROM held WHERE size = ? AND slot = ?"
            for held, anchor in self._state.rows(query, size, slot):
                return str(held) if anchor == self._anchor(block) else text
        return text

    def has(self, block: Block) -> bool:
        """Like `get`, but takes a record in the tree on trust."""
        if not self._cut_outside and block.first // block.size < self.in_tree(block.size):
            return True
        return self.get(block) is not None

    def of_size(self, size: int, start: int = 0) -> Iterator[tuple[Block, str]]:
        """Every summary of one level from slot `start`, oldest first."""
        in_tree = self.in_tree(size)
        staged = self._cut_outside or any(slot < in_tree for slot, *_ in self._held(size, 0, 1))
        for slot, text in self._tree.texts(size, start, in_tree):
            block = Block.at(size, slot)
            if current := self.get(block) if staged else text:
                yield block, current
        for slot, *_ in self._all_held(size, max(start, in_tree)):
            if current := self.get(block := Block.at(size, slot)):
                yield block, current

    def missing(self, size: int) -> Iterator[Block]:
        """The complete blocks of one level that have no summary, oldest first."""
        start, end = self.in_tree(size), self._log.count // size
        for slot, *_ in self._all_held(size, start):
            yield from (Block.at(size, gap) for gap in range(start, min(slot, end)))
            start = slot + 1
        yield from (Block.at(size, gap) for gap in range(start, end))

    def missing_count(self) -> int:
        total = 0
        for size in level_sizes(self._log.count):
            start, end = self.in_tree(size), self._log.count // size
            total += end - start
            if self._levels.get(size, _Level()).holding:
                query = "SELECT count(*) FROM held WHERE size = ? AND slot >= ? AND slot < ?"
                total -= self._state.value(query, size, start, end)
        return total

    def is_stale(self, block: Block, holder: str) -> bool:
        """Whether this caller's answer may have been written from notes since corrected."""
        return bool(self._state.value(f"SELECT 1 {_STALE}", block.size, block.slot, holder))

    def offered_afresh(self, blocks: Iterable[Block], holder: str) -> None:
        if stale := [(b.size, b.slot, holder) for b in blocks if self.is_stale(b, holder)]:
            with self._state.transaction():
                self._state.execute_many(f"DELETE {_STALE}", stale)

    def put(self, texts: Mapping[Block, str]) -> None:
        """Stores summaries for blocks that have none."""
        past_a_gap: dict[Block, str] = {}
        for size, blocks in groupby(sorted(texts), lambda block: block.size):
            run: list[str] = []
            for block in blocks:
                if block.slot == self._tree.length(size) + len(run):
                    run.append(texts[block])
                else:
                    past_a_gap[block] = texts[block]
            if run:
                self._tree.append(size, run)
        if past_a_gap:
            with self._state.transaction():
                self.stage(past_a_gap)
        self.settle()

    def replace(self, texts: Mapping[Block, str]) -> None:
        """Stores summaries in place of others. Those above them stay."""
        if not texts:
            return
        with self._state.transaction():
            self.stage(texts)
            query = "UPDATE levels SET reviewed = min(reviewed, ?) WHERE size = ?"
            self._state.execute_many(query, [(block.slot, block.size) for block in texts])
        self.settle()

    def forget(self, block: Block) -> int:
        """Drops the block's summary and its ancestors'. Gives how many there were."""
        chain = [block, *block.ancestors(self._log.count)]
        dropped = sum(self.get(member) is not None for member in chain)
        if self._state.exists or any(b.slot + 1 < self._tree.length(b.size) for b in chain):
            with self._state.transaction():
                self._state.execute("REPLACE INTO forgotten VALUES (?, ?)", block.size, block.slot)
                self.stage(dict.fromkeys(chain))
            self.settle()
        else:
            for member in reversed(chain):  # a crash must not leave a parent without its half
                self._tree.cut(member.size, member.slot)
        return dropped

    def stage(self, changes: Mapping[Block, str | None], reviewed: bool = False) -> None:
        """Within a transaction, sets summaries or, for None, drops them. Then call `settle`."""
        self._tree.require_in_step()
        state = self._state
        for size, group in groupby(sorted(changes), lambda block: block.size):
            blocks = list(group)
            dropped = [block.slot for block in blocks if changes[block] is None]
            length = self.in_tree(size)
            keep = min([length, *dropped])
            state.execute_many(
                "INSERT OR IGNORE INTO held VALUES (?, ?, ?, ?, 0)",
                (
                    (size, slot, text, self._anchor(Block.at(size, slot)))
                    for slot, text in self._tree.texts(size, keep, length)
                    if text
                ),
            )
            state.execute_many(
                "DELETE FROM held WHERE size = ? AND slot = ?", ((size, slot) for slot in dropped)
            )
            state.execute_many(
                "REPLACE INTO held VALUES (?, ?, ?, ?, ?)",
                (
                    (size, b.slot, changes[b], self._anchor(b), reviewed)
                    for b in blocks
                    if changes[b]
                ),
            )
            # Sync stages whole levels in order, and those need no entry: they end up as appends.
            in_order = not dropped and all(b.slot == at for at, b in enumerate(blocks, length))
            state.execute_many(
                "REPLACE INTO restaged (size, slot) VALUES (?, ?)",
                ((size, block.slot) for block in blocks if not (in_order and len(blocks) > 64)),
            )
            self._record_level(size, keep, cut=keep < self._tree.length(size))
        self._read_levels()

    def settle(self) -> None:
        """Under the lock, makes each tree file hold its level's gap-free prefix."""
        if not self._levels or self._tree.out_of_step:
            return
        if lost := self._cut_outside:
            self._cut_outside = None
            self.forget(lost)
            return
        moved = [size for size in sorted(self._levels, reverse=True) if self._settle_level(size)]
        if moved or any(level.holding for level in self._levels.values()):
            self.record_lengths(moved)

    def record_lengths(self, moved: list[int] | None = None) -> None:
        """Remembers what the tree holds, so that a cut by another program can be told."""
        stale = {
            size
            for size in self._levels.keys() | self._tree.levels.keys()
            if self._levels.get(size, _Level()).length != self._tree.length(size)
        }.union(moved or ())
        if not stale:
            return
        with self._state.transaction():
            for size in stale:
                length, complete = self._tree.length(size), self._log.count // size
                self._record_level(size, length, cut=False)
                self._state.execute("DELETE FROM held WHERE size = ? AND slot < ?", size, length)
                self._state.execute("DELETE FROM held WHERE size = ? AND slot >= ?", size, complete)
        self._read_levels()

    def _settle_level(self, size: int) -> bool:
        level = self._levels[size]
        if level.cut:
            self._tree.cut(size, level.length)
        moved, start = level.cut or level.length > self._tree.length(size), 0
        while (first := self._held(size, start, 1)) and first[0][0] <= self._tree.length(size):
            page = self._held(size, start, _PAGE)
            length = self._tree.length(size)
            replaced, appended = [], list[str]()
            for slot, text, anchor in page:
                block = Block.at(size, slot)
                if slot > length + len(appended):
                    break
                if anchor != self._anchor(block):  # the log was replaced under it
                    with self._state.transaction():
                        query = "DELETE FROM held WHERE size = ? AND slot = ?"
                        self._state.execute(query, size, slot)
                elif slot >= length:
                    appended.append(text)
                elif slot < level.length or self._tree.get(size, slot) is None:
                    replaced.append((slot, text))
            if replaced:
                self._tree.overwrite(size, replaced)
            if appended:
                self._tree.append(size, appended)
            elif length:
                self._tree.levels[size].sync()  # it may hold what a killed process just moved
            moved, start = True, page[-1][0] + 1
        return moved

    def _record_level(self, size: int, length: int, cut: bool) -> None:
        self._state.execute(
            "INSERT INTO levels (size, length, cut) VALUES (?1, ?2, ?3) ON CONFLICT (size) "
            "DO UPDATE SET length = ?2, cut = ?3, reviewed = min(reviewed, ?2)",
            *(size, length, cut),
        )

    def _read_levels(self) -> None:
        rows = self._state.rows(
            "SELECT size, length, cut, EXISTS (SELECT 1 FROM held WHERE size = levels.size) "
            "FROM levels"
        )
        self._levels = {size: _Level(*level) for size, *level in rows}

    def _held(self, size: int, start: int, limit: int) -> list[tuple[int, str, int]]:
        if not self._levels.get(size, _Level()).holding:
            return []
        query = "SELECT slot, text, anchor FROM held WHERE size = ? AND slot >= ? ORDER BY slot"
        return self._state.rows(f"{query} LIMIT ?", size, start, limit)

    def _all_held(self, size: int, start: int) -> Iterator[tuple[int, str, int]]:
        limit = 16  # most callers want only the first few
        while page := self._held(size, start, limit):
            yield from page
            start, limit = page[-1][0] + 1, min(limit * 4, _PAGE)

    def _anchor(self, block: Block) -> int:
        return crc32(self._log.file.read(block.end - 1))
