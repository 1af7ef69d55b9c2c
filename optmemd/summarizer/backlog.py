"""One store's side of the work: which block is next, and whether an answer still applies."""

import os
from collections.abc import Callable, Collection
from itertools import islice
from math import inf
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.results import Compression
from optmemd.machine.settings import is_eager
from optmemd.memory.change import catch_up_with_the_date, changing
from optmemd.memory.memory import Memory
from optmemd.memory.summaries import due
from optmemd.memory.summaries.joins import join_any_of
from optmemd.memory.summaries.leases import holder_of, open_leases
from optmemd.memory.summaries.requests import compression_of, hash_of, hashes_in, sources_of
from optmemd.projects.privacy import may_leave
from optmemd.store.store import LOCK_SECONDS

PUT_OFF_SECONDS = 2  # for work that an agent has, or whose turn is another machine's
LEFT_OVER_SECONDS = 600  # for work that was given up, or that waits for tomorrow's calls
_LOOKAHEAD = 200


class Work(NamedTuple):
    block: Block
    request: Compression
    ticket: str


class Backlog:
    """The blocks of a memory that are due. Synchronous, and for one thread at a time."""

    def __init__(
        self, memory: Memory, is_our_turn: Callable[[Block], bool], overrides_agents: bool = False
    ) -> None:
        self._overrides_agents = overrides_agents
        self.memory = memory
        self.retry_seconds = inf  # until what the last look had to leave is worth another
        self.is_our_turn = is_our_turn

    def take(self, skip: Collection[str], only_needed: bool) -> Work | None:
        """The most urgent block that is not in `skip`, now leased."""
        memory, self.retry_seconds = self.memory, LEFT_OVER_SECONDS
        while True:
            memory.refresh()
            catch_up_with_the_date(memory)
            memory.require_state()
            if not memory.summaries.count_missing():
                self.retry_seconds = inf
                return None
            order = due.for_the_wake(memory) if only_needed else due.most_urgent_first(memory)
            order = (block for block in order if due.can_build(memory, block))
            blocks = list(islice((block for block in order if str(block) not in skip), _LOOKAHEAD))
            if is_eager() or not join_any_of(memory, blocks, LOCK_SECONDS):
                break
        # A summary that sync settled during that look was seen in neither STATE.db nor TREE/.
        memory.refresh()
        memory.tree.require_in_step()
        with open_leases(memory.path) as leases:
            for block in blocks:
                if memory.summaries.get(block) or not due.can_build(memory, block):
                    continue
                lease = leases.get(block)
                with_agent = lease and lease.is_active and lease.kind != "model"
                if with_agent and not self._overrides_agents or not self.is_our_turn(block):
                    self.retry_seconds = PUT_OFF_SECONDS
                    continue
                work = Work(block, compression_of(memory, [block]), os.urandom(8).hex())
                memory.require_state()  # it may have failed while the sources were read
                leases.grant(hashes_in(work.request), "model", holder_of(work.ticket))
                return work
        return None

    def finish(self, work: Work, line: str | None) -> bool:
        """Stores the line, unless the block was written, forgotten or corrected meanwhile."""
        memory, block = self.memory, work.block
        holder = holder_of(work.ticket)
        with changing(memory) as change:
            with open_leases(memory.path) as leases:
                offered = leases.offers(block).get(holder)
                leases.withdraw(block, [holder])
            if not line or block.end > memory.log.count or memory.summaries.get(block):
                return False
            if offered != hash_of(sources_of(memory, block)):
                return False
            change.summarise({block: line})
            return True


class Withheld(MemoError):
    """The memory's text may go to no model."""


def require_sendable(memory: Memory) -> None:
    if not may_leave(memory.path, memory.root):
        raise Withheld(
            f"{memory.project or memory.path} is private, so no model sees its notes. Agents "
            "write its summaries.",
            "nap",
        )
