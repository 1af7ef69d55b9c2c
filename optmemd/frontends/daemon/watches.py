"""File-system events as a sign to look again."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import trio
from watchdog import events
from watchdog.observers import Observer

from optmemd.machine import own_writes

_SECONDS_PER_PROJECT = 0.01

# Without a filter the kernel also reports every open and close, which slows each request.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class Wakeup:
    """Remembers that something happened until someone has waited for it."""

    def __init__(self) -> None:
        self._event = trio.Event()

    @property
    def is_set(self) -> bool:
        return self._event.is_set()

    def set(self) -> None:
        self._event.set()

    def clear(self) -> None:
        self._event = trio.Event()

    async def wait(self, seconds: float = float("inf")) -> None:
        with trio.move_on_after(seconds):
            await self._event.wait()
            self.clear()


async def gather(seconds: float, memories: int) -> None:
    """Lets a burst of changes share a round. A round looks at each memory, which slows requests."""
    await trio.sleep(gathering_time(seconds, memories))


def gathering_time(seconds: float, memories: int) -> float:
    return seconds + _SECONDS_PER_PROJECT * max(memories - 1, 0)


def is_memory_file(path: str) -> bool:
    return path.endswith(("/LOG.txt", "/DETAILS.txt", "/STATE.db", "/config")) or "/TREE" in path


class _Relay(events.FileSystemEventHandler):
    def __init__(self, wakeup: Wakeup, matters: Callable[[str], bool]) -> None:
        self._wakeup, self._matters = wakeup, matters
        self._token = trio.lowlevel.current_trio_token()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            self.on_change(os.fsdecode(path))

    def on_change(self, path: str) -> None:
        if not self._wakeup.is_set and self._matters(path):
            with suppress(trio.RunFinishedError):
                self._token.run_sync_soon(self._wakeup.set, idempotent=True)


@asynccontextmanager
async def watching(
    folder: str, wakeup: Wakeup, matters: Callable[[str], bool] = bool, recursive: bool = True
) -> AsyncIterator[bool]:
    """Sets `wakeup` on changes under `folder`. Gives False if the system will not watch it."""
    observer = Observer()
    observer.schedule(_Relay(wakeup, matters), folder, recursive=recursive, event_filter=_CHANGES)
    try:
        await trio.to_thread.run_sync(observer.start, abandon_on_cancel=True)
    except OSError:
        yield False
        return
    try:
        yield True
    finally:
        # Stopping joins threads, which a hung folder could hold up.
        trio.lowlevel.start_thread_soon(observer.stop, lambda outcome: None)


@asynccontextmanager
async def watching_store(
    root: str, wakeup: Wakeup, matters: Callable[[str], bool]
) -> AsyncIterator[bool]:
    """Like `watching` the store's top folder, but the daemon's own writes arrive directly.

    So do those to its other stores, which cost one needless look: a store has many spellings.
    """
    with own_writes.listening(_Relay(wakeup, matters).on_change):
        # Not recursive: a project's writer rings the bell, so no project needs a watch.
        async with watching(root, wakeup, matters, recursive=False) as is_watched:
            yield is_watched
