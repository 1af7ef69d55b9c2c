"""Which blocks were just offered, and to whom. Never synced to disk: losing it loses nothing."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple
from zlib import crc32

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy
from optmemd.machine.lock import locked

LEASE_SECONDS = 180
_KEPT_SECONDS = 3600  # an answer can come long after its lease ran out
_MOST_KEPT = 256
_MOST_HOLDERS = 16
_HEADER = "leases 1"


class Lease(NamedTuple):
    kind: str  # how it was offered: "single", "batch" or "model"
    holders: str  # the latest few, comma-separated: each may still answer
    since: int

    @property
    def holder(self) -> str:
        return self.holders.rpartition(",")[2]

    @property
    def is_active(self) -> bool:
        return 0 <= time.time() - self.since < LEASE_SECONDS


def holder_of(caller: str) -> str:
    return f"{crc32(caller.encode(errors='replace')):x}"


class Leases(dict[Block, Lease]):
    def grant(self, blocks: Iterable[Block], kind: str, caller: str) -> None:
        holder = holder_of(caller)
        for block in blocks:
            earlier = self.pop(block).holders.split(",") if block in self else []
            holders = [*(other for other in earlier if other != holder), holder][-_MOST_HOLDERS:]
            self[block] = Lease(kind, ",".join(holders), int(time.time()))

    def release(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self.pop(block, None)


@contextmanager
def open_leases(store_path: str) -> Iterator[Leases]:
    """Changes are saved on exit. Where the file cannot be had, there are no leases."""
    with ExitStack() as stack:
        try:
            fd = stack.enter_context(locked(f"{store_path}/.leases", 0.5))
            text = os.read(fd, 1 << 16).decode(errors="replace")
        except (OSError, Busy):
            fd, text = None, ""
        leases = _parsed(text)
        before = dict(leases)
        yield leases
        if fd is not None and leases != before:
            rows = [
                f"{size} {first} {kind} {holder} {since}"
                for (size, first), (kind, holder, since) in list(leases.items())[-_MOST_KEPT:]
            ]
            with suppress(OSError):
                os.ftruncate(fd, os.pwrite(fd, "\n".join([_HEADER, *rows]).encode(), 0))


def peek_leases(store_path: str) -> Leases:
    """Without the lock, for a decision that may be wrong now and then."""
    try:
        with open(f"{store_path}/.leases", "rb", buffering=0) as file:
            return _parsed(file.read(1 << 16).decode(errors="replace"))
    except OSError:
        return Leases()


def _parsed(text: str) -> Leases:
    header, *rows = text.split("\n")
    leases, oldest = Leases(), time.time() - _KEPT_SECONDS
    try:
        for size, first, kind, holder, since in map(str.split, rows if header == _HEADER else []):
            if int(since) > oldest:
                leases[Block(int(size), int(first))] = Lease(kind, holder, int(since))
    except ValueError:
        leases.clear()
    return leases
