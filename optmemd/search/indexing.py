"""Brings a store's indexes up to date, in steps short enough to stop between."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from optmemd.machine import paths
from optmemd.machine.lock import locked
from optmemd.search.keywords import KeywordIndex
from optmemd.search.trigrams import TrigramIndex
from optmemd.store.store import Store

STEP = 16_384
LOCK_SECONDS = 60


def index_some(store: Store, advance: Callable[[int], object]) -> bool:
    """True if more is left."""
    time.sleep(0.01)  # lets in whoever waits for the cache's lock
    with TrigramIndex(store) as trigrams:
        if trigrams.covered < store.log.count or trigrams.had_to_compare:
            with trigrams.writing(LOCK_SECONDS):
                advance(done := trigrams.extend(STEP))
            if done == STEP:
                return True
    with KeywordIndex(store) as keywords:
        is_behind = keywords.covered < store.log.count or keywords.had_to_compare
        if not is_behind and not next(keywords.pending_summaries(), None):
            return False
        with keywords.writing(LOCK_SECONDS):
            done = keywords.extend(STEP)
            advance(done := done + keywords.extend_summaries(STEP - done))
    return done == STEP


def drop_indexes(store: Store, prefixes: tuple[str, ...]) -> None:
    folder = paths.store_cache(store.path)
    with suppress(FileNotFoundError), locked(f"{folder}/lock", LOCK_SECONDS):
        for name in os.listdir(folder):
            if name.startswith(prefixes):
                store.disk.remove(f"{folder}/{name}")
