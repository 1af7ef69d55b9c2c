"""Runs the background jobs that the settings call for, and no others."""

import logging
from collections.abc import Awaitable, Callable, Hashable
from functools import partial

import trio

from optmemd.frontends.daemon.syncing import keep_in_sync
from optmemd.frontends.daemon.watching import Hint
from optmemd.machine.settings import Settings, load_settings

RESTART_SECONDS = 30

Job = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


class Background:
    def __init__(self) -> None:
        self._changed = Hint()
        self._running: dict[Hashable, trio.CancelScope] = {}
        self._settings = Settings({})

    @property
    def is_busy(self) -> bool:
        return bool(self._settings.links)

    def reconsider(self) -> None:
        self._changed.set()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            while True:
                self._settings = await trio.to_thread.run_sync(load_settings)
                wanted = self._wanted()
                for key in self._running.keys() - wanted.keys():
                    self._running.pop(key).cancel()
                for key in wanted.keys() - self._running.keys():
                    self._running[key] = trio.CancelScope()
                    nursery.start_soon(_keep_running, wanted[key], self._running[key])
                await self._changed.wait()

    def _wanted(self) -> dict[Hashable, Job]:
        """A job's key holds its settings, so changing them restarts it."""
        return {
            ("sync", store, link): partial(keep_in_sync, store, link)
            for store, link in self._settings.links.items()
        }


async def _keep_running(job: Job, scope: trio.CancelScope) -> None:
    with scope:
        while True:
            try:
                await job()
            except Exception as error:  # its text could hold a note
                log.error("A background job failed with %s", type(error).__name__)
            await trio.sleep(RESTART_SECONDS)
