"""Keeps the indexes and vectors of a store and its projects up to date, at low priority."""

import os
from collections.abc import Callable
from contextlib import suppress

import trio

from optmemd.core.errors import MemoError
from optmemd.frontends.daemon.watches import Wakeup, gather, watching_store
from optmemd.frontends.daemon.workers import Share
from optmemd.machine import paths

GATHER_SECONDS = 0.5
RETRY_SECONDS = 60


class IndexWanted(Wakeup):
    def __init__(self) -> None:
        super().__init__()
        self.lagging: set[str] = set()  # the stores that searches have found to lag


async def keep_indexed(
    root: str,
    wanted: IndexWanted,
    workers: Share,
    embeds: bool,
    set_busy: Callable[[bool], object],
) -> None:
    """Searches say when an index lags. Vectors are slow to make, so they follow every note."""
    signs = ("/LOG.txt", f"/{os.path.basename(paths.bell(root))}")
    indexer = _Indexer(root, wanted, workers)
    async with watching_store(root, wanted, lambda name: embeds and name.endswith(signs)):
        try:
            while True:
                set_busy(True)
                wanted.clear()
                await indexer.catch_up(embeds)
                set_busy(False)
                await wanted.wait()
                await gather(GATHER_SECONDS, 1 if wanted.lagging else indexer.memories)
        finally:
            set_busy(False)


class _Indexer:
    """Opens only the stores that have changed, one at a time and in a child process."""

    def __init__(self, root: str, wanted: IndexWanted, workers: Share) -> None:
        self._root, self._wanted, self._workers = root, wanted, workers
        self._indexed: dict[str, int] = {}  # each store's signature from before it was indexed
        self._retry_at: dict[str, float] = {}
        self._model: str | None = None  # that made the vectors of those
        self.memories = 1

    async def catch_up(self, embeds: bool) -> None:
        signatures = await trio.to_thread.run_sync(_signatures, self._root)
        self.memories = len(signatures)
        lagging, self._wanted.lagging = self._wanted.lagging, set()
        now = trio.current_time()
        self._retry_at = {store: at for store, at in self._retry_at.items() if at > now}
        self._indexed = {
            store: signature
            for store, signature in self._indexed.items()
            if signatures.get(store) == signature and store not in lagging
        }
        due = [s for s in signatures if s not in self._indexed and s not in self._retry_at]
        is_model_usable = True
        for store in sorted(due, key=lambda store: store not in lagging):
            message = {"op": "index", "store": store, "embeds": embeds and is_model_usable}
            while (step := await self._workers.ask(message))["more"]:
                if self._wanted.lagging and store not in self._wanted.lagging:
                    return  # a large store must not keep the others waiting
            if step["model"] != self._model:
                self._wanted.lagging.update(self._indexed)
                self._model = step["model"]
                if self._wanted.lagging:
                    self._wanted.set()
            if step["failed"] == "model":  # one attempt at a download, not one for each store
                is_model_usable = False
            if step["failed"] or not is_model_usable:
                self._retry_at[store] = trio.current_time() + RETRY_SECONDS
            else:
                self._indexed[store] = signatures[store]
            if self._wanted.lagging:  # those go first, in the round that follows
                return


def _signatures(root: str) -> dict[str, int]:
    """The global memory first, then the projects from the last used."""
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.stores import last_use, store_signature

    stores, signatures = [], {}
    with suppress(MemoError, OSError):
        stores = [project.store for project in read_catalog(root).with_teams()]
    for store in [root, *sorted(stores, key=last_use, reverse=True)]:
        with suppress(OSError):
            signatures[store] = hash(store_signature(store))
    return signatures
