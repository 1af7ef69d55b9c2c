"""Which blocks were offered, to whom, and with which sources. The file is never synced to disk."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from zlib import crc32

from optmemd.core.blocks import Block
from optmemd.machine.lock import locked

LEASE_SECONDS = 180
_KEPT_SECONDS = 24 * 3600  # an answer can come long after its lease ran out
_MOST_KEPT = 256
_MOST_HOLDERS = 16
_MOST_BYTES = 1 << 18
_HEADER = "leases 2"
_ENDED, _VOID, _UNNAMED = "ended", "void", "p"


class Lease(NamedTuple):
    kind: str  # how the block was last offered: "single", "batch" or "model"
    since: int
    offers: dict[str, str]  # for each holder, the hash of the sources shown; the latest comes last

    @property
    def holder(self) -> str:
        return next(reversed(self.offers))

    @property
    def is_active(self) -> bool:
        return self.kind != _ENDED and 0 <= time.time() - self.since < LEASE_SECONDS


def holder_of(session: str) -> str:
    prefix = "" if session and not session.isdigit() and session[0] != "/" else _UNNAMED
    return f"{prefix}{crc32(session.encode(errors='replace')):x}"


def is_unnamed(holder: str) -> bool:
    """Known only by a process id or a folder, which may differ between an offer and its answer."""
    return holder.startswith(_UNNAMED)


class Leases(dict[Block, Lease]):
    def offers(self, block: Block) -> dict[str, str]:
        return self[block].offers if block in self else {}

    def grant(self, source_hashes: Mapping[Block, str], kind: str, holder: str) -> None:
        for block, source_hash in source_hashes.items():
            others = [offer for offer in self.offers(block).items() if offer[0] != holder]
            self.pop(block, None)
            offers = dict([*others, (holder, source_hash)][-_MOST_HOLDERS:])
            self[block] = Lease(kind, int(time.time()), offers)

    def end(self, blocks: Iterable[Block]) -> None:
        """Ends these blocks' leases. The offers are remembered, to judge a late answer by."""
        for block in self.keys() & blocks:
            self[block] = self[block]._replace(kind=_ENDED)

    def void(self, blocks: Iterable[Block]) -> None:
        for block in self.keys() & blocks:
            self[block] = Lease(_ENDED, self[block].since, dict.fromkeys(self[block].offers, _VOID))

    def withdraw(self, block: Block, holders: Iterable[str]) -> None:
        """Ends the lease, and forgets what these holders were shown."""
        gone = set(holders)
        if offers := {h: shown for h, shown in self.offers(block).items() if h not in gone}:
            self[block] = Lease(_ENDED, self[block].since, offers)
        else:
            self.pop(block, None)


@contextmanager
def open_leases(store_path: str) -> Iterator[Leases]:
    """The leases, under their lock. Changes are saved on exit."""
    with locked(f"{store_path}/.leases", 2) as fd:
        leases = _parsed(os.read(fd, _MOST_BYTES))
        before = dict(leases)
        yield leases
        if leases != before:
            rows = [_row(block, lease) for block, lease in list(leases.items())[-_MOST_KEPT:]]
            os.ftruncate(fd, os.pwrite(fd, "\n".join([_HEADER, *rows]).encode(), 0))


def peek_leases(store_path: str) -> Leases:
    """Those that have not ended. Without the lock, so the answer may be wrong now and then."""
    try:
        with open(f"{store_path}/.leases", "rb", buffering=0) as file:
            return _parsed(file.read(_MOST_BYTES), only_running=True)
    except OSError:
        return Leases()


def _row(block: Block, lease: Lease) -> str:
    offers = " ".join(f"{holder} {shown}" for holder, shown in lease.offers.items())
    return f"{lease.kind} {block.size} {block.first} {lease.since} {offers}"


def _parsed(content: bytes, only_running: bool = False) -> Leases:
    header, *rows = content.decode(errors="replace").split("\n")
    leases, oldest = Leases(), time.time() - _KEPT_SECONDS
    for row in rows if header == _HEADER else ():
        if only_running and row.startswith(_ENDED):
            continue
        try:
            kind, size, first, since, *words = row.split()
            offers = dict(zip(words[::2], words[1::2], strict=True))
            if offers and int(since) > oldest:
                leases[Block(int(size), int(first))] = Lease(kind, int(since), offers)
        except ValueError:  # a write was torn
            continue
    return leases
