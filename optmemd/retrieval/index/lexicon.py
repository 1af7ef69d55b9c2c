"""The words of one memory: its index, and the notes that the index lacks."""

import re
import time
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import compress, count, islice
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy
from optmemd.core.words import folded
from optmemd.memory.details import cues_between, cues_of
from optmemd.memory.kept import while_unchanged
from optmemd.memory.memory import Memory
from optmemd.retrieval.index.log_index import lines_of
from optmemd.retrieval.index.words import WordIndex, indexed_stems
from optmemd.retrieval.text.stems import starts_of
from optmemd.retrieval.text.words import stems_of

_LAG = 8  # notes that are read from the log each time, before the index is written again
_SUMMARY_LAG = 200
_STEP = 1024
_MOST_SCANNED = 2000  # of the unindexed notes with one word
_MOST_SUMMARIES = 500  # with one word
_BEST_SUMMARIES = 12
_NO_END = 1 << 62


class Effort(NamedTuple):
    """What a caller spends on an index that lags."""

    seconds: float = 0.4  # on extending it
    most_behind: float = 20_000  # more is left to the daemon's indexer, or to `memo index`
    unindexed: int = 128  # of the notes that it still lacks, this many of the newest are read
    sought: Collection[str] = ()  # and the older ones that seem to have one of these stems
    trusts_index: bool = True


class Lexicon:
    def __init__(self, memory: Memory, effort: Effort) -> None:
        self.memory = memory
        self._index = index = WordIndex(memory)
        log, recued = memory.log, []
        if effort.trusts_index and log.count > _LAG:  # so few are never indexed by a reader
            index.open(is_fresh=True)
            recued = list(index.recued(_STEP))
            if recued or index.had_to_compare or log.count - index.covered > _LAG:
                self._catch_up(effort)
                recued = list(index.recued(_STEP))
        start = max(index.covered, log.count - effort.unindexed)
        older = [(n, log.note(n)) for n in self._scan(index.covered, start, effort.sought)]
        self.lags = start > index.covered or index.had_to_compare
        self._unindexed: dict[str, list[int]] = {}
        lacking = [
            (note_id, indexed_stems(note, new) - indexed_stems(note, old))
            for note_id, note, old, new in recued
        ]
        self.lags |= bool(lacking)
        lacking += [(n, indexed_stems(note, cues_of(memory, n))) for n, note in older if note]
        read = _stems_from if log.count - start > _LAG else while_unchanged(_stems_from)
        for note_id, stems in [*lacking, *read(memory, start)]:
            for stem in stems:
                self._unindexed.setdefault(stem, []).append(note_id)

    def close(self) -> None:
        self._index.close()

    def counts(self, stems: Collection[str]) -> Counter[str]:
        """How many notes hold each, leaving out those that none does."""
        counts = Counter(self._index.counts(stems))
        counts.update({s: len(self._unindexed[s]) for s in stems if s in self._unindexed})
        return counts

    def counts_starting(self, starts: tuple[str, ...]) -> Counter[str]:
        counts = Counter(self._index.counts_starting(starts))
        counts.update({s: len(ids) for s, ids in self._unindexed.items() if s.startswith(starts)})
        return counts

    def holders(self, stems: list[str], most: int, before: int) -> dict[str, list[int]]:
        """The newest notes with each stem. -1 means all of them."""
        indexed = self._newest([f'"{stem}"' for stem in stems], most, before)
        holders = {}
        for stem, older in zip(stems, indexed, strict=True):
            recent = [n for n in self._unindexed.get(stem, ()) if n < before]
            holders[stem] = (recent[-most:] if most > 0 else recent) + older
        return holders

    def holders_with(self, stems: Collection[str], one_of: Collection[str], most: int) -> list[int]:
        """The newest notes that have all of `stems` and, if indexed, one of the others if any."""
        quoted, others = ([f'"{stem}"' for stem in each] for each in (stems, one_of))
        either = [f"({' OR '.join(others)})"] if others else []
        recent = set.intersection(*(set(self._unindexed.get(stem, ())) for stem in stems))
        return list(recent) + self._newest([" AND ".join(quoted + either)], most, _NO_END)[0]

    def summaries(
        self, weights: Mapping[str, float], least: float
    ) -> Iterator[tuple[Block, set[str]]]:
        """The summaries that have most of the stems' weight, each with its own stems."""
        index = self._index
        pending = list(islice(index.pending_summaries(), _STEP))
        if len(pending) >= _SUMMARY_LAG:
            self.lags = True
            with suppress(OSError, Busy), index.writing(0):
                index.extend_summaries(_STEP)
        sums: dict[int, float] = {}
        found = index.newest("summaries", [f'"{s}"' for s in weights], _MOST_SUMMARIES, _NO_END)
        for rows, weight in zip(found, weights.values(), strict=True):
            for row in rows:
                sums[row] = sums.get(row, 0) + weight
        good = (row for row in sums if sums[row] >= least)
        best = sorted(good, key=sums.__getitem__, reverse=True)[:_BEST_SUMMARIES]
        for block, text in [*index.summaries_at(best), *pending]:
            yield block, stems_of(text)

    def _newest(self, matches: list[str], most: int, before: int) -> list[list[int]]:
        return self._index.newest("notes", matches, most, min(before, self._index.covered))

    def _catch_up(self, effort: Effort) -> None:
        index, deadline = self._index, time.monotonic() + effort.seconds
        if self.memory.log.count - index.covered <= effort.most_behind:
            with suppress(OSError, Busy), index.writing(0):
                while index.extend(_STEP) and time.monotonic() < deadline:
                    pass

    def _scan(self, start: int, end: int, stems: Collection[str]) -> list[int]:
        starts = {letters for stem in stems for letters in starts_of(stem)} if start < end else ()
        newest = {letters: deque[int](maxlen=_MOST_SCANNED) for letters in starts}
        for first, records in self.memory.log.file.chunks(start, end) if starts else ():
            lines = list(map(folded, lines_of(records)))
            for letters, ids in newest.items():
                ids.extend(
                    compress(count(first), map(re.compile(re.escape(letters)).search, lines))
                )
        for line in self.memory.store.details.lines_with("when") if starts else ():
            text = folded(line.details.get("when")) if start <= line.note_id < end else ""
            for letters in filter(text.__contains__, starts):
                newest[letters].append(line.note_id)
        return sorted(set().union(*newest.values()))


def _stems_from(memory: Memory, start: int) -> list[tuple[int, set[str]]]:
    """Those of each note from this one on."""
    cues = cues_between(memory, start, memory.log.count)
    notes = memory.log.notes(start, memory.log.count)
    return [(n, indexed_stems(note, cues.get(n, ()))) for n, note in notes if note]
