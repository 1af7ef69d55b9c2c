"""Shares the background summarizer between a store's global memory and its projects."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import trio

from optmemd.core.errors import Busy, MemoError
from optmemd.machine.lock import acquire, locked
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.privacy import may_leave
from optmemd.projects.stores import last_use, store_signature
from optmemd.summarizer.backlog import Backlog, Withheld, lock_path
from optmemd.summarizer.calls import ModelCalls
from optmemd.summarizer.cues import write_cues
from optmemd.summarizer.engine import Engine

BLOCKS_PER_VISIT = 32  # so that one long backlog holds up no other memory
PUT_OFF_SECONDS = 2
RETRY_SECONDS = 60.0
LEFT_OVER_SECONDS = 600  # for blocks that were given up, or that wait for tomorrow's calls


OpenBacklog = Callable[[Memory], Backlog]


@dataclass
class _Progress:
    signature: int | None = None  # a hash of the store's, as the last survey found it
    may_lack_needed: bool = True  # summaries that its wake would show
    may_lack_others: bool = True
    may_lack_cues: bool = True
    retry_at: float = inf
    backlog: Backlog | None = None
    cue_backlog: Backlog | None = None


class Rounds:
    """Opens one project at a time, and only one that has changed or has work left."""

    def __init__(self, root: str, calls: ModelCalls, open_backlog: OpenBacklog) -> None:
        self._root, self._calls, self._open_backlog = root, calls, open_backlog
        self._memories: dict[str, _Progress] = {}  # by store

    @property
    def retry_at(self) -> float:
        return min((each.retry_at for each in self._memories.values()), default=inf)

    @property
    def memories(self) -> int:
        return len(self._memories)

    def close(self) -> None:
        for progress in self._memories.values():
            if progress.backlog:
                progress.backlog.memory.close()

    async def work(self) -> None:
        """Does all that can be done: what a wake lacks, other summaries, cues. Raises `Halted`."""
        await self._summarise()
        while await self._cue_a_batch():
            await self._summarise()

    async def _cue_a_batch(self) -> bool:
        """True if it asked the model for anything."""
        if not self._calls.settings.flag("summarizer.cues"):
            return False
        waiting = [store for store, each in self._memories.items() if each.may_lack_cues]
        for store in await trio.to_thread.run_sync(_latest_first, waiting):
            progress = self._memories[store]
            backlog = progress.cue_backlog or self._open_backlog(self._open(store))
            progress.cue_backlog, pause = None, RETRY_SECONDS
            with suppress(MemoError, OSError), locked(lock_path(store), 0), backlog.memory:
                if await write_cues(backlog, self._calls) is not None:
                    return True
                pause = inf if backlog.is_empty else LEFT_OVER_SECONDS
                if backlog.any_put_off:  # it knows how long its turn has waited
                    progress.cue_backlog, pause = backlog, PUT_OFF_SECONDS
            progress.may_lack_cues = False
            progress.retry_at = min(progress.retry_at, trio.current_time() + pause)
        return False

    def _open(self, store: str) -> Memory:
        return Memory(store, root=self._root if store != self._root else None)

    async def _summarise(self) -> None:
        while stores := await trio.to_thread.run_sync(self._survey, trio.current_time()):
            for store in stores:
                if self._memories[store].may_lack_needed:
                    await self._visit(store, only_needed=True)
            if any(self._memories[store].may_lack_needed for store in stores):
                continue
            for store in stores:
                is_waiting = self._memories[store].may_lack_others
                if is_waiting and await self._visit(store, only_needed=False):
                    break
            else:
                return

    def _survey(self, now: float) -> list[str]:
        """The stores that may have work, the one in latest use first."""
        self._memories = {
            store: self._memories.get(store) or _Progress() for store in self._sendable_stores()
        }
        for store, progress in self._memories.items():
            try:
                signature = hash(store_signature(store))
            except OSError:
                signature = None
            if signature != progress.signature or progress.retry_at <= now:
                progress.signature, progress.retry_at = signature, inf
                progress.may_lack_needed = progress.may_lack_others = progress.may_lack_cues = True
        waiting = (store for store, each in self._memories.items() if each.may_lack_others)
        return _latest_first(waiting)

    def _sendable_stores(self) -> list[str]:
        root = self._root
        stores = [root] if may_leave(root, None) else []
        with suppress(MemoError, OSError):  # status tells of a damaged catalog
            projects = read_catalog(root).projects()
            stores += [each.store for each in projects if may_leave(each.store, root)]
        return stores

    async def _visit(self, store: str, only_needed: bool) -> bool:
        """Works on one store. True if it asked the model for anything."""
        progress, is_project = self._memories[store], store != self._root
        if not progress.backlog:
            progress.backlog = self._open_backlog(self._open(store))
        backlog, pause = progress.backlog, inf
        engine = Engine(backlog, self._calls, keeps_reserve=True)
        try:
            # The lock keeps out another daemon, and `memo summarize`.
            lock = await trio.to_thread.run_sync(acquire, lock_path(store), 0)
            try:
                await engine.drain(only_needed, BLOCKS_PER_VISIT)
            finally:
                os.close(lock)
        except (Busy, Withheld):
            pause = PUT_OFF_SECONDS
        except (MemoError, OSError):
            pause = RETRY_SECONDS
        else:
            if engine.taken == BLOCKS_PER_VISIT:
                return True
            if only_needed and not backlog.is_empty:
                progress.may_lack_needed = False
                return bool(engine.taken)
            if not backlog.is_empty:
                pause = PUT_OFF_SECONDS if backlog.any_put_off else LEFT_OVER_SECONDS
        finally:
            if is_project:
                backlog.memory.close()
        progress.may_lack_needed = progress.may_lack_others = False
        progress.retry_at = trio.current_time() + pause
        if is_project and pause != PUT_OFF_SECONDS:  # else it knows how long its turn has waited
            progress.backlog = None
        return bool(engine.taken)


def _latest_first(stores: Iterable[str]) -> list[str]:
    return sorted(stores, key=last_use, reverse=True)
