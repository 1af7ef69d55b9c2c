"""When an agent is asked for summaries, and for which."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import line_bytes
from optmemd.machine.settings import load_settings
from optmemd.memory import due, prompt
from optmemd.memory.joining import joined, settle_by_joining
from optmemd.memory.leases import Leases, holder_of, open_leases, peek_leases
from optmemd.memory.lines import source_line
from optmemd.memory.requests import Compression, compression_of, source_blocks
from optmemd.store.store import LOCK_SECONDS, Store

MAX_BLOCKS = 16
MAX_REQUEST_BYTES = 9000
WAKE_REQUEST_BYTES = 3000  # some plugins keep only the last 8,000 characters of a wake
_MOST_UNANSWERED = 6 * MAX_BLOCKS
_LOOKAHEAD = 160  # candidates considered for one request
BRIEF_WAIT_SECONDS = 0.05  # a wake does not wait for the lock just to save a request


class Asker(NamedTuple):
    """Offers blocks of one store to one caller."""

    store: Store
    caller: str = ""
    memo_bytes: int = 200  # of the path in the request's last line
    request_bytes: int = MAX_REQUEST_BYTES  # a single block may need more

    def unprompted(self, stand_ins: Sequence[Block] | None = None) -> Compression | None:
        """What a note or a wake asks for. Never fails: they have done their own job."""
        with suppress(MemoError, OSError):
            for_agents = _left_to_agents(self.store)
            if not for_agents or self.store.tree.out_of_step:
                return None
            if is_eager():
                return self._single(filter(for_agents, due.smallest_first(self.store)), False)
            return self._batch_if_needed(for_agents, stand_ins)
        return None

    def after_wake(self, stand_ins: Sequence[Block]) -> Compression | None:
        return self._replace(request_bytes=WAKE_REQUEST_BYTES).unprompted(stand_ins)

    def after_note(self) -> Compression | None:
        """More requests help nobody while the caller's last one, or many others, go unanswered."""
        leases = peek_leases(self.store.path).values()
        waiting = [lease.holder for lease in leases if lease.kind == "batch" and lease.is_active]
        if holder_of(self.caller) in waiting or len(waiting) >= _MOST_UNANSWERED:
            return None
        return self.unprompted()

    def single(self, insist: bool = True) -> Compression | None:
        """One block, in the original's order. With `insist`, even one that is leased."""
        self._join_ahead(due.smallest_first)
        return self._single(due.smallest_first(self.store), insist)

    def batch(self) -> Compression | None:
        def urgent(store: Store) -> Iterator[Block]:
            return due.most_urgent_first(store, due.wake_tiles(store))

        self._join_ahead(urgent)
        candidates = _first_distinct(urgent(self.store))
        with open_leases(self.store.path) as leases:
            free = [block for block in candidates if self._is_free(leases, block, True)]
            return self._grant(leases, self._packed(free or candidates), "batch")

    def _single(self, blocks: Iterable[Block], insist: bool) -> Compression | None:
        blocks = iter(blocks)
        if not (first := next(blocks, None)):
            return None
        with open_leases(self.store.path) as leases:
            free = (block for block in chain([first], blocks) if self._is_free(leases, block, True))
            return self._grant(leases, list(islice(free, 1)) or [first] * insist, "single")

    def _batch_if_needed(
        self, for_agents: Callable[[Block], bool], stand_ins: Sequence[Block] | None
    ) -> Compression | None:
        store, tiles = self.store, due.wake_tiles(self.store)
        if stand_ins is None:
            stand_ins = due.needed_now(store, tiles)
            if settle_by_joining(store, stand_ins, BRIEF_WAIT_SECONDS):
                stand_ins = due.needed_now(store, tiles)
        if not stand_ins:
            return None
        with open_leases(store.path) as leases:

            def offerable(blocks: Iterable[Block]) -> Iterator[Block]:
                return (b for b in blocks if for_agents(b) and self._is_free(leases, b, False))

            under = (block for tile in stand_ins for block in due.buildable_under(store, tile))
            needed = _first_distinct(offerable(islice(under, _LOOKAHEAD * 2)))
            joinable = [block for block in needed if joined(store, block)]
            if not joinable:
                soon = offerable(_with_those_sharing_sources(store, due.needed_soon(store, tiles)))
                soon = (block for block in soon if not joined(store, block))
                return self._grant(leases, needed and self._packed(chain(needed, soon)), "batch")
        settle_by_joining(store, joinable, BRIEF_WAIT_SECONDS)
        return self._batch_if_needed(for_agents, None)

    def _join_ahead(self, order: Callable[[Store], Iterator[Block]]) -> None:
        while not is_eager() and settle_by_joining(
            self.store, _first_distinct(order(self.store)), LOCK_SECONDS
        ):
            pass

    def _is_free(self, leases: Leases, block: Block, even_own_batch: bool) -> bool:
        lease = leases.get(block)
        if not lease or not lease.is_active:
            return True
        return lease.holder == holder_of(self.caller) and (even_own_batch or lease.kind != "batch")

    def _packed(self, candidates: Iterable[Block]) -> list[Block]:
        """First fit. A source that two blocks share is shown, and counted, once."""
        room = self.request_bytes - prompt.FIXED_BYTES - self.memo_bytes
        chosen: list[Block] = []
        shown, too_large = set[Block](), set[int]()
        for block in islice(candidates, _LOOKAHEAD):
            sources = set(source_blocks(block)) - shown
            if block in chosen or len(sources) in too_large:
                continue
            cost = prompt.bytes_to_name(block)
            cost += sum(line_bytes(source_line(self.store, source)) + 2 for source in sources)
            if cost > room and chosen:
                too_large.add(len(sources))
                continue
            room, shown = room - cost, shown | sources
            chosen.append(block)
            if len(chosen) == MAX_BLOCKS:
                break
        return sorted(chosen, key=lambda block: (block.first, block.size))

    def _grant(self, leases: Leases, blocks: list[Block], kind: str) -> Compression | None:
        leases.grant(blocks, kind, self.caller)
        request = compression_of(self.store, blocks) if blocks else None
        self.store.summaries.offered_afresh(blocks, holder_of(self.caller))
        return request


def is_eager() -> bool:
    return load_settings().text("naps") == "eager"


def _left_to_agents(store: Store) -> Callable[[Block], bool] | None:
    """Which blocks agents may be asked for. None while a model takes care of them all."""
    settings = load_settings()
    if not settings.summarizer_backend:
        return lambda block: True
    from optmemd.machine.summarizer_health import read_health

    health = read_health(settings)
    if health.halted_because(settings):
        return lambda block: True
    given_up = health.given_up_in(store.path)
    return (lambda block: str(block) in given_up) if given_up else None


def _with_those_sharing_sources(store: Store, blocks: Iterable[Block]) -> Iterator[Block]:
    """Blocks over the same raw notes are cheapest when they are asked for together."""
    for block in blocks:
        yield block
        for ancestor in block.ancestors(store.log.count):
            if ancestor.size > LARGEST_FROM_NOTES:
                break
            if not store.summaries.has(ancestor):
                yield ancestor


def _first_distinct(blocks: Iterable[Block]) -> list[Block]:
    return list(dict.fromkeys(islice(blocks, _LOOKAHEAD)))
