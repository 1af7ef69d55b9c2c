"""Takes an agent's summaries. One counts only if its sources still read as they were offered."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.errors import MemoError
from optmemd.core.results import Compression
from optmemd.core.text import checked_line, quoted
from optmemd.machine.settings import is_eager
from optmemd.memory.change import catch_up_with_the_date, changing
from optmemd.memory.memory import Memory, Session
from optmemd.memory.summaries.due import can_build
from optmemd.memory.summaries.joins import joined
from optmemd.memory.summaries.leases import Leases, holder_of, is_unnamed, open_leases
from optmemd.memory.summaries.offers import Offers
from optmemd.memory.summaries.requests import still_holds

_PLACEHOLDER = "<your line>"


class Answered(TypedDict):
    block: str
    outcome: Literal["saved", "settled", "refused"]
    error: str | None


class Nap(TypedDict):
    answers: list[Answered]
    request: Compression | None
    can_wait: int  # without a request, the blocks that lack a summary all the same


def ask(memory: Memory, session: Session, batch: bool) -> Nap:
    catch_up_with_the_date(memory)
    offers = Offers(memory, session)
    return {"answers": [], "request": offers.batch() if batch else offers.single(), "can_wait": 0}


def answer(
    memory: Memory,
    session: Session,
    pairs: Sequence[tuple[str, str]],
    *,
    is_single: bool,
    wants_batch: bool,
    allow_secret: bool,
) -> Nap:
    """Saves summaries, given as block names and texts. In a batch, a bad one fails alone."""
    with changing(memory) as change:
        session.require_waiting()
        with open_leases(memory.path) as leases:
            sheet = _AnswerSheet(memory, leases, holder_of(session.name), allow_secret)
            results = [sheet.take(name, text) for name, text in pairs]
            is_idle = is_single and not memory.summaries.count_missing()
            change.summarise(sheet.texts)
            change.commit()
        if is_idle and sheet.was_not_needed:
            results = []  # the original says only that nothing is left
        elif is_single and sheet.refusal:
            raise sheet.refusal
        offers = Offers(memory, session)
        if wants_batch:
            request = offers.batch()
        elif (sheet.answers_a_batch or not is_single) and not is_eager():
            request = offers.after_answer()
        else:
            request = offers.single(even_if_leased=False)
        can_wait = 0 if request else memory.summaries.count_missing()
    return {"answers": results, "request": request, "can_wait": can_wait}


def forget(memory: Memory, session: Session, block: Block) -> int:
    """Drops a summary and those built on it. Gives how many there were."""
    with changing(memory) as change:
        session.require_waiting()
        if not memory.summaries.get(block):
            message = f"{memory.id_of(block)} has no summary to forget. Copy a block from a wake."
            raise MemoError(message, "wake")
        blocks = [block, *block.ancestors(memory.log.count)]
        summarised = [each for each in blocks if memory.summaries.get(each)]
        change.forget(block)
    return len(summarised)


def rewrite(memory: Memory, block: Block, text: str) -> int:
    """Replaces a summary. Gives how many were built on the old text, and went with it."""
    with changing(memory) as change:
        name, old = memory.id_of(block), memory.summaries.get(block)
        if not old and not can_build(memory, block):
            raise MemoError(f"What {name} is built from does not exist yet.", f"zoom {name}")
        if block in memory.state.versions.conflicts():
            raise MemoError(f"{name} has a conflict, which resolve settles.", "conflicts")
        if old == text:
            return 0
        above = [each for each in block.ancestors(memory.log.count) if memory.summaries.get(each)]
        if old:
            change.forget(block)
            change.commit()
        change.summarise({block: text})
    return len(above) if old else 0


class _AnswerSheet:
    def __init__(self, memory: Memory, leases: Leases, holder: str, allow_secret: bool) -> None:
        self.texts: dict[Block, str] = {}
        self.refusal: MemoError | None = None  # the last one
        self.was_not_needed = False  # a block is settled, or lies in the future
        self.answers_a_batch = False
        self._memory, self._leases, self._holder = memory, leases, holder
        self._allow_secret = allow_secret

    def take(self, name: str, text: str) -> Answered:
        try:
            block = Block.parse(name)
            if block in self._leases and self._leases[block].kind == "batch":
                self.answers_a_batch = True
            is_settled = self._is_settled(block)
            self.was_not_needed = is_settled or block.end > self._memory.log.count
            if is_settled:
                self._leases.withdraw(block, [self._holder])
                return {"block": self._memory.id_of(block), "outcome": "settled", "error": None}
            self.texts[block] = self._accepted(block, text)
            return {"block": self._memory.id_of(block), "outcome": "saved", "error": None}
        except MemoError as error:
            self.refusal = error
            return {"block": quoted(name)[1:-1], "outcome": "refused", "error": str(error)}

    def _is_settled(self, block: Block) -> bool:
        """Whether the block has a written summary. A mechanical join gives way to one."""
        stored = self._memory.summaries.get(block)
        return block in self.texts or bool(stored and stored != joined(self._memory, block))

    def _accepted(self, block: Block, text: str) -> str:
        memory = self._memory
        halves = block.halves() if block.size > LARGEST_FROM_NOTES else ()
        has_halves = all(half in self.texts or memory.summaries.get(half) for half in halves)
        if block.end > memory.log.count or not has_halves:
            message = f"Wrong block: what {memory.id_of(block)} is built from does not exist yet."
            raise MemoError(message, "nap")
        if text.strip() == _PLACEHOLDER:
            raise MemoError(f"Write your summary in place of {_PLACEHOLDER}.")
        answered = self._offers_answered(block)
        line = checked_line(text, memory.config.entry_chars, "summary", self._allow_secret)
        self._leases.withdraw(block, answered)
        return line

    def _offers_answered(self, block: Block) -> list[str]:
        """The holders whose offer this answers. Refuses it if the sources have changed since."""
        offers, holder = self._leases.offers(block), self._holder
        may_leak = self._memory.corrections.may_quote_redacted(block)
        if holder in offers:
            holders = [holder]
        elif not may_leak:
            holders = list(offers)[-1:]  # with no offer at all, the agent may write unasked
        else:  # it could be the answer to any offer that has no name on it
            holders = list(filter(is_unnamed, offers)) if is_unnamed(holder) else []
        is_current = all(still_holds(self._memory, block, offers[each]) for each in holders)
        if is_current and (holders or not may_leak):
            return holders
        if may_leak and holder not in offers:  # they can no longer be told apart, so all ask again
            self._leases.withdraw(block, holders)
        raise MemoError(
            f"What {self._memory.id_of(block)} is built from was corrected, erased or forgotten "
            "since it was offered, so this answer is out of date. Ask for the block again.",
            "nap",
        )
