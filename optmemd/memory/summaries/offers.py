"""When an agent is asked for summaries, and for which."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, tee

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import line_bytes
from optmemd.core.results import Compression
from optmemd.machine import paths
from optmemd.machine.settings import is_eager, load_settings
from optmemd.memory.lines import source_line
from optmemd.memory.memory import Memory, Session
from optmemd.memory.summaries import due, outdated, prompt
from optmemd.memory.summaries.joins import join_any_of, joined
from optmemd.memory.summaries.leases import Lease, holder_of, is_unnamed, open_leases, peek_leases
from optmemd.memory.summaries.requests import compression_of, hashes_in, source_blocks
from optmemd.store.store import LOCK_SECONDS

MAX_BLOCKS = 16
MAX_REQUEST_BYTES = 9000
WAKE_REQUEST_BYTES = 3000  # some plugins keep only the last 8,000 characters of a wake
BRIEF_WAIT_SECONDS = 0.05  # a wake does not wait for the lock just to save a request
_MENDING_ROOM = 2  # times the blocks and bytes, so that a correction costs one call
_MOST_UNANSWERED = 6 * MAX_BLOCKS
_LOOKAHEAD = 160  # candidates considered for one request

Filter = Callable[[Block], bool]


class Offers:
    """Offers blocks of one memory to one session."""

    def __init__(self, memory: Memory, session: Session) -> None:
        self._memory, self._session = memory, session
        self._holder = holder_of(session.name)

    # Asked for with `nap`. These give work even if another session has it.

    def single(self, even_if_leased: bool = True) -> Compression | None:
        """One block, in the original's order."""
        return self._first_free(self._after_joining(due.smallest_first), even_if_leased)

    def batch(self) -> Compression | None:
        """What a wake needs, which is every block if naps are eager."""
        memory, order = self._memory, due.most_urgent_first if is_eager() else due.for_the_wake
        if not (candidates := _first_distinct(self._after_joining(order))):
            return None
        with open_leases(memory.path) as leases:  # it takes the place of the caller's last request
            leases.end([block for block in leases if self._may_be_ours(leases[block])])
        free = [block for block in candidates if self._is_free(leases.get(block))]
        blocks = self._packed(free, MAX_REQUEST_BYTES)
        return self._grant(blocks or self._packed(candidates, MAX_REQUEST_BYTES), "batch")

    # Added to another command's output. These never fail: the command has done its own job.

    def after_wake(self, stand_ins: Sequence[Block]) -> Compression | None:
        return self.unprompted(stand_ins, WAKE_REQUEST_BYTES)

    def after_answer(self) -> Compression | None:
        """The rest of what a wake needs, once a batch is answered."""
        memory = self._memory
        with suppress(MemoError, OSError):
            if is_for_agents := _left_to_agents(memory):
                lacking = self._after_joining(due.for_the_wake)
                can_offer = self._offerable(is_for_agents, peek_leases(memory.path))
                needed = _first_distinct(filter(can_offer, lacking))
                blocks = self._packed(needed, MAX_REQUEST_BYTES)
                return self._grant(blocks, "batch", even_if_leased=False)
        return None

    def after_note(self) -> Compression | None:
        """A request to end `note` with, unless the caller's last or many others go unanswered."""
        leases = peek_leases(self._memory.path).values()
        waiting = [lease.holder for lease in leases if lease.kind == "batch" and lease.is_active]
        if self._holder in waiting or len(waiting) >= _MOST_UNANSWERED:
            return None
        return self.unprompted()

    def after_correction(self) -> Compression | None:
        """A request for what a correction has outdated, whatever else goes unanswered."""
        memory = self._memory
        with suppress(MemoError, OSError):
            if is_eager():
                return None
            stand_ins = due.shown_by_wakes(memory).stand_ins
            if any(map(memory.corrections.any_in, stand_ins)):
                return self.unprompted(stand_ins)
            return self.after_note() if stand_ins else None
        return None

    def unprompted(
        self, stand_ins: Sequence[Block] | None = None, max_bytes: int = MAX_REQUEST_BYTES
    ) -> Compression | None:
        memory = self._memory
        try:
            is_for_agents = _left_to_agents(memory)
            if not is_for_agents:
                return None
            if is_eager():
                blocks = filter(is_for_agents, due.smallest_first(memory))
                return self._first_free(blocks, even_if_leased=False)
            return self._batch_for_stand_ins(is_for_agents, stand_ins, max_bytes)
        except (MemoError, OSError):
            return None

    def _first_free(self, blocks: Iterator[Block], even_if_leased: bool) -> Compression | None:
        first = next(blocks, None)
        if not first:
            return None
        leases = peek_leases(self._memory.path)
        free = (block for block in chain([first], blocks) if self._is_free(leases.get(block)))
        chosen = next(free, first if even_if_leased else None)
        return self._grant([chosen] if chosen else [], "single", even_if_leased)

    def _batch_for_stand_ins(
        self, is_for_agents: Filter, stand_ins: Sequence[Block] | None, max_bytes: int
    ) -> Compression | None:
        """What the wake lacks now. Any room that is left goes to what it will soon lack."""
        memory = self._memory
        tiles, lacking = due.shown_by_wakes(memory)
        if stand_ins is None:
            join_any_of(memory, lacking, BRIEF_WAIT_SECONDS)
            stand_ins = [tile for tile in lacking if not memory.summaries.get(tile)]
        if not stand_ins:
            return None
        leases = peek_leases(memory.path)
        can_offer = self._offerable(is_for_agents, leases)

        def offerable_under(tile: Block) -> Iterator[Block]:
            """The blocks to ask for. After a correction, also those that this session holds."""
            is_mending = memory.corrections.any_in(tile) and can_offer(tile)
            for block in islice(due.to_ask_for(memory, tile), _LOOKAHEAD * 2):
                is_ours = is_mending and is_for_agents(block) and self._is_free(leases.get(block))
                if is_ours and outdated.kept(memory, block) or can_offer(block):
                    yield block

        stand_ins = sorted(stand_ins, key=lambda tile: not memory.corrections.any_in(tile))
        needed = _first_distinct(chain.from_iterable(map(offerable_under, stand_ins)))
        if not needed:
            return None
        if join_any_of(memory, needed, BRIEF_WAIT_SECONDS):
            return self._batch_for_stand_ins(is_for_agents, None, max_bytes)
        soon = _with_those_sharing_sources(memory, due.needed_soon(memory, tiles))
        soon = islice(soon, _LOOKAHEAD)
        soon = (block for block in soon if can_offer(block) and not joined(memory, block))
        mending = [block for block in needed if outdated.kept(memory, block)]
        if mending:  # all that is needed shares the larger room, so that one call is enough
            mending += [block for block in needed if block not in mending]
        blocks = self._packed(chain(needed, soon), max_bytes, mending)
        if set(blocks).isdisjoint(needed):  # they wait for halves that another session has
            return None
        return self._grant(blocks, "batch", even_if_leased=False)

    def _after_joining(self, order: Callable[[Memory], Iterator[Block]]) -> Iterator[Block]:
        """The blocks in that order, once none of the first can be joined."""
        memory = self._memory
        memory.require_state()
        while True:
            ahead, blocks = tee(order(memory))
            if is_eager() or not join_any_of(memory, _first_distinct(ahead), LOCK_SECONDS):
                return blocks

    def _is_free(self, lease: Lease | None) -> bool:
        return not lease or not lease.is_active or lease.holder == self._holder

    def _may_be_ours(self, lease: Lease) -> bool:
        are_both_unnamed = is_unnamed(self._holder) and is_unnamed(lease.holder)
        return lease.kind != "model" and (lease.holder == self._holder or are_both_unnamed)

    def _offerable(self, is_for_agents: Filter, leases: Mapping[Block, Lease]) -> Filter:
        return lambda block: is_for_agents(block) and self._is_in_no_open_request(leases.get(block))

    def _is_in_no_open_request(self, lease: Lease | None) -> bool:
        """Whether it is free, and not even in a batch that this session has yet to answer."""
        is_in_a_batch = lease and lease.is_active and lease.kind == "batch"
        return self._is_free(lease) and not is_in_a_batch

    def _packed(
        self, candidates: Iterable[Block], max_bytes: int, mending: Sequence[Block] = ()
    ) -> list[Block]:
        """The blocks that fit in a request, and at least one. A shared source counts once."""
        memory = self._memory
        used = prompt.FIXED_BYTES + self._session.memo_bytes
        chosen: list[Block] = []
        shown: set[Block] = set()
        too_many_sources: set[int] = set()
        for block in chain(mending, islice(candidates, _LOOKAHEAD)):
            stretch = _MENDING_ROOM if block in mending else 1
            if len(chosen) >= MAX_BLOCKS * stretch:
                break
            sources = set(source_blocks(block, chosen)) - shown
            if block in chosen or len(sources) in too_many_sources:
                continue
            if not all(source.size == 1 or memory.summaries.get(source) for source in sources):
                continue  # a half has no summary, and is not in this request
            cost = prompt.bytes_to_name(block, memory.id_of(block))
            cost += sum(line_bytes(source_line(memory, source)) + 2 for source in sources)
            if used + cost > max_bytes * stretch and chosen:
                too_many_sources.add(len(sources))
                continue
            used += cost
            shown |= sources
            chosen.append(block)
        return sorted(chosen, key=lambda block: (block.end, block.size))  # halves come first

    def _grant(
        self, blocks: list[Block], kind: str, even_if_leased: bool = True
    ) -> Compression | None:
        if not blocks:
            return None
        request = compression_of(self._memory, blocks, kind == "batch" and not is_eager())
        self._memory.require_state()  # it may have failed while the sources were read
        if self._session.is_person:  # who only looks at what an agent would be asked
            return request
        with open_leases(self._memory.path) as leases:
            if not even_if_leased and not all(self._is_free(leases.get(b)) for b in blocks):
                return None  # another session was quicker
            leases.grant(hashes_in(request), kind, self._holder)
        return request


def _left_to_agents(memory: Memory) -> Filter | None:
    """Which blocks agents may be asked for. None while a model does all, or none can be saved."""
    if memory.tree.out_of_step or memory.state.fault:
        return None
    settings = load_settings()
    if not settings.summarizer_backend or os.path.lexists(paths.privacy_marker(memory.path)):
        return lambda block: True
    from optmemd.machine.summarizer_health import read_health

    health = read_health(settings)
    if health.halted_because(settings):
        return lambda block: True
    given_up = health.given_up_in(memory.path)
    return (lambda block: str(block) in given_up) if given_up else None


def _with_those_sharing_sources(memory: Memory, blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, each with its ancestors over the same notes, which cost little more."""
    for block in blocks:
        yield block
        for ancestor in block.ancestors(memory.log.count):
            if ancestor.size > LARGEST_FROM_NOTES:
                break
            if not memory.summaries.get(ancestor):
                yield ancestor


def _first_distinct(blocks: Iterable[Block]) -> list[Block]:
    return list(dict.fromkeys(islice(blocks, _LOOKAHEAD)))
