"""Runs the background jobs that the settings call for, and no others."""

from __future__ import annotations

import logging
import os
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING

import trio

from optmemd.frontends.daemon.indexer import IndexWanted, keep_indexed
from optmemd.frontends.daemon.sync import keep_in_sync
from optmemd.frontends.daemon.watches import Wakeup
from optmemd.frontends.daemon.workers import Share, Workers
from optmemd.machine import paths
from optmemd.machine.settings import Settings, load_settings
from optmemd.machine.summarizer_health import changing_health

if TYPE_CHECKING:
    from optmemd.summarizer.calls import ModelCalls

RESTART_SECONDS = 30

Job = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


class Background:
    def __init__(self, workers: Workers) -> None:
        self._changed = Wakeup()
        self._running: dict[Hashable, trio.CancelScope] = {}
        self._settings = Settings({})
        self._stores_served: set[str] = set()
        self._used: dict[str, Wakeup] = {}  # by the store of each summarizer job
        self._busy: dict[Hashable, bool] = {}
        self._calls: ModelCalls | None = None
        self._index_wanted: dict[str, IndexWanted] = {}
        self._indexing = Share(workers, 1)

    @property
    def is_busy(self) -> bool:
        return bool(self._settings.links) or any(self._busy.values())

    def reconsider(self) -> None:
        self._changed.set()

    def serving(self, store: str) -> None:
        for wakeup in list(self._used.values()):  # a store has many spellings
            wakeup.set()
        if store not in self._stores_served:
            self._stores_served.add(store)
            self.reconsider()

    def index(self, store: str, lagging: list[str]) -> None:
        if store not in self._index_wanted:
            self.reconsider()
        wanted = self._index_wanted.setdefault(store, IndexWanted())
        wanted.lagging.update(lagging)
        wanted.set()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            while True:
                wanted = await trio.to_thread.run_sync(self._wanted, set(self._stores_served))
                wanted |= self._index_jobs()
                for key in self._running.keys() - wanted.keys():
                    self._running.pop(key).cancel()
                for key in wanted.keys() - self._running.keys():
                    self._running[key] = trio.CancelScope()
                    nursery.start_soon(_keep_running, wanted[key], self._running[key])
                await self._changed.wait()

    def _wanted(self, served: set[str]) -> dict[Hashable, Job]:
        """The jobs that should run. A job's key holds its settings, so a change restarts it."""
        self._settings = settings = load_settings()
        jobs: dict[Hashable, Job] = {
            ("sync", store, link): partial(keep_in_sync, store, link)
            for store, link in settings.links.items()
        }
        if settings.summarizer_backend:
            try:
                jobs |= self._summarizer_jobs(settings, served)
            except Exception as error:  # must not take sync and the daemon with it
                log.error("The summarizer cannot start: %s", type(error).__name__)
        return jobs

    def _index_jobs(self) -> dict[Hashable, Job]:
        embeds, jobs = self._settings.flag("search.semantic"), dict[Hashable, Job]()
        for store in self._index_wanted.keys() | (self._stores_served if embeds else ()):
            key = ("index", store, self._settings.section("search"))
            wakeup = self._index_wanted.setdefault(store, IndexWanted())
            set_busy = partial(self._busy.__setitem__, key)
            jobs[key] = partial(keep_indexed, store, wakeup, self._indexing, embeds, set_busy)
        return jobs

    def _summarizer_jobs(self, settings: Settings, served: set[str]) -> dict[Hashable, Job]:
        from optmemd.frontends.daemon.summarizer import keep_summarised
        from optmemd.summarizer.calls import ModelCalls, model_from

        setup = settings.section("summarizer")
        if not self._calls or self._calls.settings.section("summarizer") != setup:
            self._calls = ModelCalls(settings, model_from(settings))
        with changing_health(settings) as health:  # so that the next daemon finds them too
            known = {f"{paths.base()}/memory", *settings.links, *served, *health.stores}
            health.stores = _distinct_folders(known)
        jobs: dict[Hashable, Job] = {}
        for store in health.stores:
            key = ("summarize", store, self._calls, bool(settings.link(store)))
            set_busy = partial(self._busy.__setitem__, key)
            jobs[key] = partial(
                keep_summarised, *key[1:], self._used.setdefault(store, Wakeup()), set_busy
            )
        return jobs


def _distinct_folders(spellings: set[str]) -> list[str]:
    folders: list[str] = []
    for path in sorted(filter(os.path.isdir, map(os.path.realpath, spellings))):
        if not any(paths.is_same(path, folder) for folder in folders):
            folders.append(path)
    return folders


async def _keep_running(job: Job, scope: trio.CancelScope) -> None:
    with scope:
        while True:
            try:
                await job()
            except Exception as error:  # its text could hold a note
                log.error("A background job failed with %s", type(error).__name__)
            await trio.sleep(RESTART_SECONDS)
