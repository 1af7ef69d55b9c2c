"""One store's side of the work: which block is next, and whether an answer still applies."""

import os
from collections.abc import Callable, Collection
from itertools import islice
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.memory import due
from optmemd.memory.joining import settle_by_joining
from optmemd.memory.leases import holder_of, open_leases
from optmemd.memory.offers import is_eager
from optmemd.memory.requests import Compression, compression_of, sources_of
from optmemd.store.store import LOCK_SECONDS, Store

_LOOKAHEAD = 200


class Work(NamedTuple):
    block: Block
    request: Compression
    ticket: str


class Backlog:
    """Synchronous, and for one thread at a time."""

    def __init__(
        self, store: Store, is_our_turn: Callable[[Block], bool], overrides_agents: bool = False
    ) -> None:
        self._overrides_agents = overrides_agents
        self.store = store
        self.any_put_off = False  # the last look found work that must wait
        self._is_our_turn = is_our_turn

    def take(self, skip: Collection[str], only_needed: bool) -> Work | None:
        """The most urgent block that is not in `skip`, now leased."""
        store, self.any_put_off = self.store, False
        while True:
            store.refresh()
            tiles = due.wake_tiles(store)
            order = due.most_urgent_first(store, tiles)
            if only_needed:
                missing = due.needed_now(store, tiles)
                order = (block for tile in missing for block in due.buildable_under(store, tile))
            blocks = list(islice((block for block in order if str(block) not in skip), _LOOKAHEAD))
            if is_eager() or not settle_by_joining(store, blocks, LOCK_SECONDS):
                break
        store.tree.require_in_step()
        with open_leases(store.path) as leases:
            for block in blocks:
                lease = leases.get(block)
                with_agent = lease and lease.is_active and lease.kind != "model"
                if with_agent and not self._overrides_agents or not self._is_our_turn(block):
                    self.any_put_off = True
                    continue
                work = Work(block, compression_of(store, [block]), os.urandom(8).hex())
                leases.grant([block], "model", work.ticket)
                return work
        return None

    def finish(self, work: Work, line: str | None) -> bool:
        """Stores the line, unless the block was written, forgotten or corrected meanwhile."""
        store, block = self.store, work.block
        with store.writing():
            with open_leases(store.path) as leases:
                is_ours = block in leases and leases[block].holder == holder_of(work.ticket)
                leases.release([block] * is_ours)
            if not (line and is_ours and block.end <= store.log.count):
                return False
            if store.summaries.get(block) or sources_of(store, block) != work.request["sources"]:
                return False
            store.summaries.put({block: line})
            return True
