"""Brings a store's indexes up to date, in steps short enough to stop between."""

import os
import time
from contextlib import suppress

from optmemd.core.errors import Busy
from optmemd.core.progress import Advance
from optmemd.machine import paths
from optmemd.machine.lock import locked
from optmemd.memory.memory import Memory
from optmemd.retrieval.index.stems import StemIndex
from optmemd.retrieval.index.words import KeywordIndex
from optmemd.retrieval.regex.trigrams import TrigramIndex

STEP = 16_384
LOCK_SECONDS = 60


def index_some(memory: Memory, advance: Advance) -> bool:
    """True if more is left."""
    time.sleep(0.01)  # lets in whoever waits for the cache's lock
    for kind in (TrigramIndex, StemIndex):
        with kind(memory) as index:
            if index.covered < memory.log.count or index.had_to_compare:
                with index.writing(LOCK_SECONDS):
                    advance(done := index.extend(STEP))
                if done == STEP:
                    return True
    with KeywordIndex(memory) as keywords:
        is_behind = keywords.covered < memory.log.count or keywords.had_to_compare
        if not is_behind and not next(keywords.pending_summaries(), None):
            return False
        with keywords.writing(LOCK_SECONDS):
            done = keywords.extend(STEP)
            advance(done := done + keywords.extend_summaries(STEP - done))
    return done == STEP


def drop_indexes(memory: Memory, prefixes: tuple[str, ...]) -> None:
    folder = paths.store_cache(memory.path)
    with suppress(FileNotFoundError), locked(f"{folder}/lock", LOCK_SECONDS):
        for name in os.listdir(folder):
            if name.startswith(prefixes):
                memory.disk.remove(f"{folder}/{name}")


def corrupt_indexes(memory: Memory) -> list[str]:
    """Their paths. One that lags, or that was copied or touched, is built again by itself."""
    with suppress(Busy, OSError), locked(f"{paths.store_cache(memory.path)}/lock", 5):
        indexes = (kind(memory) for kind in (TrigramIndex, StemIndex, KeywordIndex))
        return [index.path for index in indexes if index.is_corrupt()]
    return []
