"""Lets machines that all have a summarizer take turns, without talking to each other."""

import time
from collections.abc import Callable

from optmemd.core.blocks import Block
from optmemd.core.keys import hashed
from optmemd.memory.memory import Memory
from optmemd.sync.replica.ledger import Ledger

_RECENT_SECONDS = 30 * 24 * 3600


class Turns:
    """Each block ranks the machines by a hash. A machine waits one turn per rank before it."""

    def __init__(
        self, memory: Memory, turn_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._ledger, self._state = Ledger(memory, ""), memory.state
        self._turn_seconds, self._clock = turn_seconds, clock
        self._waiting_since: dict[Block, float] = {}
        self._last_arrival: object = None

    def is_ours(self, block: Block) -> bool:
        # While summaries keep arriving, the others are working through their share.
        if (arrival := self._state.meta.last_version_taken) != self._last_arrival:
            self._last_arrival, self._waiting_since = arrival, {}
        if not (rank := self._rank(block)):
            return True
        waited = self._clock() - self._waiting_since.setdefault(block, self._clock())
        return waited >= rank * self._turn_seconds

    def _rank(self, block: Block) -> int:
        state, recently = self._state, time.time() - _RECENT_SECONDS
        peers = {peer.id for peer in state.folder.peers().values() if peer.heard > recently}
        peers -= state.folder.former_subfolders()
        if block.end > state.meta.keyed:  # the next round will give it a key
            return len(peers)
        key = self._ledger.key(block)
        own = hashed(b"turn", key + state.meta.machine.encode())
        return sum(hashed(b"turn", key + peer.encode()) < own for peer in peers)
