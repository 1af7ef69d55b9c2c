"""Brings a store's indexes up to date, in steps short enough to stop between."""

import time
from contextlib import suppress

from optmemd.core.errors import Busy
from optmemd.core.progress import Advance
from optmemd.machine import paths
from optmemd.machine.lock import locked
from optmemd.memory.memory import Memory
from optmemd.retrieval.index.log_index import remove_files
from optmemd.retrieval.index.words import WordIndex
from optmemd.retrieval.regex.trigrams import TrigramIndex, has_trigrams

STEP = 16_384
LOCK_SECONDS = 60


def index_some(memory: Memory, advance: Advance) -> bool:
    """True if more is left."""
    time.sleep(0.01)  # lets in whoever waits for the cache's lock
    for kind in (TrigramIndex, WordIndex) if has_trigrams() else (WordIndex,):
        with kind(memory) as index:
            if index.is_behind():
                with index.writing(LOCK_SECONDS):
                    advance(done := index.extend(STEP))
                if done == STEP:
                    return True
    with WordIndex(memory) as words:
        if not next(words.pending_summaries(), None):
            return False
        with words.writing(LOCK_SECONDS):
            advance(done := words.extend_summaries(STEP))
    return done == STEP


def drop_indexes(memory: Memory, prefixes: tuple[str, ...]) -> None:
    folder = paths.store_cache(memory.path)
    with suppress(FileNotFoundError), locked(f"{folder}/lock", LOCK_SECONDS):
        remove_files(memory, prefixes)


def corrupt_indexes(memory: Memory) -> list[str]:
    """Their paths. One that lags, or that was copied or touched, is built again by itself."""
    with suppress(Busy, OSError), locked(f"{paths.store_cache(memory.path)}/lock", 5):
        indexes = (kind(memory) for kind in (TrigramIndex, WordIndex))
        return [index.path for index in indexes if index.is_corrupt()]
    return []
