"""Works off one store's backlog with a bounded number of calls in flight."""

import os
from collections.abc import Callable
from enum import Enum
from functools import partial
from math import inf
from typing import TypeVar

import trio

from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance, unwatched
from optmemd.machine.lock import acquire
from optmemd.machine.summarizer_health import read_health
from optmemd.summarizer.backlog import Backlog, Work, require_sendable
from optmemd.summarizer.calls import Halted, ModelCalls
from optmemd.summarizer.cues import write_cues
from optmemd.summarizer.grounding import Rejected

T = TypeVar("T")


class Task(Enum):
    """In the order in which they are done, in case the day's calls run out."""

    NEEDED = "the summaries that a wake lacks"
    OTHERS = "the other summaries"
    CUES = "the cues that notes lack"


class Engine:
    def __init__(
        self, backlog: Backlog, calls: ModelCalls, keeps_reserve: bool, advance: Advance = unwatched
    ) -> None:
        self.taken = 0  # blocks, or batches of notes
        self.cued = 0  # notes
        self._backlog, self._calls, self._advance = backlog, calls, advance
        self._keeps_reserve = keeps_reserve
        self._store_thread = trio.CapacityLimiter(1)
        self._in_flight: set[str] = set()
        self._one_finished = trio.Event()
        self._stopped_by: Exception | None = None

    async def work(self, task: Task, most: float = inf) -> None:
        """Returns when it has taken `most`, or nothing more can be done now.

        Raises `Halted`, what ails the store, or `Busy` while another process works on it.
        """
        lock_path = f"{self._backlog.memory.path}/.summarize.lock"
        lock = await trio.to_thread.run_sync(acquire, lock_path, 0)
        try:
            if task is not Task.CUES:
                await self._drain(task is Task.NEEDED, most)
                return
            while self.taken < most:
                if (cued := await write_cues(self._backlog, self._calls)) is None:
                    return
                self.taken, self.cued = self.taken + 1, self.cued + cued
        finally:
            os.close(lock)

    async def _drain(self, only_needed: bool, most_blocks: float) -> None:
        self._stopped_by = None
        async with trio.open_nursery() as nursery:
            while not self._stopped_by:
                self._one_finished, work = trio.Event(), None
                if len(self._in_flight) < self._calls.parallel_calls and self.taken < most_blocks:
                    work = await self._on_store(self._take, set(self._in_flight), only_needed)
                if work:
                    self.taken += 1
                    self._in_flight.add(str(work.block))
                    nursery.start_soon(self._summarise, work)
                elif self._in_flight or self._one_finished.is_set():
                    await self._one_finished.wait()
                else:
                    break
        if self._stopped_by:
            raise self._stopped_by

    def _take(self, in_flight: set[str], only_needed: bool) -> Work | None:
        require_sendable(self._backlog.memory)
        settings = self._calls.settings
        health = read_health(settings)
        only_needed = only_needed or (self._keeps_reserve and health.is_down_to_reserve(settings))
        given_up = health.given_up_in(self._backlog.memory.path)
        return self._backlog.take(in_flight | given_up.keys(), only_needed)

    async def _summarise(self, work: Work) -> None:
        line, path, name = None, self._backlog.memory.path, str(work.block)
        check_privacy = partial(require_sendable, self._backlog.memory)
        try:
            try:
                line = await self._calls.line_for(work.request, check_privacy)
            except Rejected as rejection:
                why = str(rejection)
                await self._calls.record(lambda health: health.give_up(path, name, why))
        except (Halted, MemoError, OSError) as error:
            self._stopped_by = error
        finally:
            with trio.CancelScope(shield=True):  # gives the lease back
                if await self._on_store(self._backlog.finish, work, line):
                    self._advance(1)
            self._in_flight.discard(name)
            self._one_finished.set()

    async def _on_store(self, function: Callable[..., T], *arguments: object) -> T | None:
        try:
            return await trio.to_thread.run_sync(function, *arguments, limiter=self._store_thread)
        except (MemoError, OSError) as error:
            self._stopped_by = error
            return None
