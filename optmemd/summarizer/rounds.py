"""Shares the background summarizer between a store's global memory and its projects."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

import trio

from optmemd.core.errors import Busy, MemoError
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.privacy import may_leave
from optmemd.projects.stores import last_use, store_signature
from optmemd.summarizer.backlog import PUT_OFF_SECONDS, Backlog, Withheld
from optmemd.summarizer.calls import ModelCalls
from optmemd.summarizer.engine import Engine, Task

BLOCKS_PER_VISIT = 32  # so that one long backlog holds up no other memory
RETRY_SECONDS = 60.0


@dataclass
class _Progress:
    signature: int | None = None  # a hash of the store's, as the last survey found it
    tasks: set[Task] = field(default_factory=lambda: set(Task))  # that may have work left
    retry_at: float = inf
    backlog: Backlog | None = None


class Rounds:
    """Opens one project at a time, and only one that has changed or has work left."""

    def __init__(
        self, root: str, calls: ModelCalls, open_backlog: Callable[[Memory], Backlog]
    ) -> None:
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
        """Does all that can be done, and looks anew after each piece. Raises `Halted`."""
        while await self._do_the_most_urgent():
            pass

    async def _do_the_most_urgent(self) -> bool:
        """True if it asked the model for anything."""
        stores = await trio.to_thread.run_sync(self._survey, trio.current_time())
        for task in Task:
            has_asked = False
            for store in stores:
                if task in self._memories[store].tasks:
                    has_asked |= await self._visit(store, task)
                if has_asked and task is not Task.NEEDED:  # for that, every memory gets its turn
                    break
            if has_asked:
                return True
        return False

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
                progress.signature, progress.retry_at, progress.tasks = signature, inf, set(Task)
            if not self._calls.settings.flag("summarizer.cues"):
                progress.tasks.discard(Task.CUES)
        waiting = (store for store, each in self._memories.items() if each.tasks)
        return sorted(waiting, key=last_use, reverse=True)

    def _sendable_stores(self) -> list[str]:
        root = self._root
        stores = [root] if may_leave(root, None) else []
        with suppress(MemoError, OSError):  # status tells of a damaged catalog
            projects = read_catalog(root).with_teams()
            stores += [each.store for each in projects if may_leave(each.store, root)]
        return stores

    async def _visit(self, store: str, task: Task) -> bool:
        """Works on one store. True if it asked the model for anything."""
        progress, root = self._memories[store], self._root if store != self._root else None
        backlog = progress.backlog = progress.backlog or self._open_backlog(
            Memory(store, root=root)
        )
        engine = Engine(backlog, self._calls, keeps_reserve=True)
        most = 1 if task is Task.CUES else BLOCKS_PER_VISIT
        try:
            await engine.work(task, most)
            if engine.taken == most:
                return True
            # What is left then is among the others, whose visit tells when to come back.
            pause = inf if task is Task.NEEDED else backlog.retry_seconds
        except (Busy, Withheld):
            pause = PUT_OFF_SECONDS
        except (MemoError, OSError):
            pause = RETRY_SECONDS
        finally:
            if root:
                backlog.memory.close()
        progress.tasks.discard(task)
        progress.retry_at = min(progress.retry_at, trio.current_time() + pause)
        is_put_off = progress.retry_at <= trio.current_time() + PUT_OFF_SECONDS
        if root and not (progress.tasks or is_put_off):  # it knows how long its turn has waited
            progress.backlog = None
        return bool(engine.taken)
