"""Runs a sync round when the store or the folder changes, and now and then regardless."""

import os
from functools import partial

import trio

from optmemd.core.errors import MemoError
from optmemd.frontends.daemon.watches import (
    Wakeup,
    gathering_time,
    is_memory_file,
    watching,
    watching_store,
)
from optmemd.machine import paths
from optmemd.machine.settings import SyncLink
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog

RESCAN_SECONDS = 30
RETRY_SECONDS = 3
GATHER_SECONDS = 0.2  # between rounds, so that a burst of notes shares a segment
REPLY_SECONDS = 0.01  # a round would slow the reply to the note that set it off
VERIFY_SECONDS = 24 * 3600


async def keep_in_sync(path: str, link: SyncLink) -> None:
    changed, verified = Wakeup(), trio.current_time()
    limiter = trio.CapacityLimiter(1)  # a hung folder keeps this one thread, and no other

    while True:
        watched = await trio.to_thread.run_sync(_inodes, path, link, abandon_on_cancel=True)
        async with (
            watching_store(path, changed, partial(_matters, path)),
            watching(f"{path}/TREE", changed, recursive=False),
            watching(link.folder, changed, _has_arrived),
        ):
            current = watched
            while current == watched:  # a watch ends silently when its folder is replaced
                if verify := trio.current_time() - verified > VERIFY_SECONDS:
                    verified = trio.current_time()
                went_well = await trio.to_thread.run_sync(
                    _round, path, link, verify, abandon_on_cancel=True, limiter=limiter
                )
                memories = await trio.to_thread.run_sync(_count_memories, path)
                earliest = trio.current_time() + gathering_time(GATHER_SECONDS, memories)
                await changed.wait(RESCAN_SECONDS if went_well else RETRY_SECONDS)
                await trio.sleep_until(max(earliest, trio.current_time() + REPLY_SECONDS))
                changed.clear()
                current = await trio.to_thread.run_sync(_inodes, path, link, abandon_on_cancel=True)


def _matters(store: str, path: str) -> bool:
    return is_memory_file(path) or path == paths.bell(store)


def _has_arrived(path: str) -> bool:
    """Whether a file is whole. A round for one in transit would only hold up the next."""
    from optmemd.sync.format.folder import is_in_transit

    return not is_in_transit(path)


def _count_memories(path: str) -> int:
    try:
        return 1 + len(read_catalog(path).projects())
    except (MemoError, OSError):
        return 1


def _round(path: str, link: SyncLink, verify: bool) -> bool:
    from optmemd.sync.link import open_folder
    from optmemd.sync.rounds import full_round

    with Memory(path) as memory:
        try:
            finished = full_round(memory, open_folder(link, memory.disk), verify=verify)
        except (MemoError, OSError):  # the replica has kept it for memo status
            return False
    return not finished.was_held_up


def _inodes(path: str, link: SyncLink) -> list[tuple[int, int] | None]:
    """What identifies the folders. The marker tells a recreated one with the same inode."""
    inodes: list[tuple[int, int] | None] = []
    for name in (path, f"{path}/TREE", link.folder, f"{link.folder}/optmem-sync.json"):
        try:
            status = os.stat(name)
            inodes.append((status.st_ino, 0 if os.path.isdir(name) else status.st_ctime_ns))
        except OSError:
            inodes.append(None)
    return inodes
