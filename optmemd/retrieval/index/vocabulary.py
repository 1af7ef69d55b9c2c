"""Which notes of a memory hold a stem, the newest ones that are not indexed yet included."""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from optmemd.core.errors import Busy
from optmemd.memory.memory import Memory
from optmemd.retrieval.index.stems import StemIndex
from optmemd.retrieval.likeness import HOLDERS_OF_A_WORD, words_of

_LAG = 8  # notes that are read from the log each time, before the index is written again
_MOST_UNINDEXED = 128  # of a longer lag, only the newest are seen
_MOST_TO_CATCH_UP = 20_000  # more is left to the daemon's indexer, or to `memo index`
_INDEXING_STEP = 1024


class Vocabulary:
    def __init__(self, index: StemIndex) -> None:
        log = index.memory.log
        start = max(index.covered, log.count - _MOST_UNINDEXED)
        self.notes = index.covered + log.count - start  # that are counted
        self.index_lags = start > index.covered
        self._index = index
        self._unindexed = {
            note_id: set(words_of(note.text))
            for note_id, note in log.notes(start, log.count)
            if note
        }
        self._recent = Counter(word for words in self._unindexed.values() for word in words)

    def counts(self, words: Collection[str]) -> Counter[str]:
        """How many notes hold each."""
        counts = Counter(self._index.counts(words))
        for word in self._recent.keys() & words:
            counts[word] += self._recent[word]
        return counts

    def holders(self, word: str) -> list[int]:
        """Only the newest, and those first."""
        recent = [n for n in reversed(self._unindexed) if word in self._unindexed[n]]
        return recent + self._index.newest_holders(word, HOLDERS_OF_A_WORD)


@contextmanager
def vocabulary_of(memory: Memory, indexing_seconds: float) -> Iterator[Vocabulary]:
    deadline = time.monotonic() + indexing_seconds
    with StemIndex(memory) as index:
        if _LAG < memory.log.count - index.covered <= _MOST_TO_CATCH_UP:
            with suppress(OSError, Busy), index.writing(0):
                while index.extend(_INDEXING_STEP) and time.monotonic() < deadline:
                    pass
        yield Vocabulary(index)
