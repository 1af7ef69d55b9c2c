"""Marks on notes: amendments, retractions, pins and redactions, and what they add up to."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from optmemd.core.blocks import Block

CORRECTIONS = ("amend", "retract", "redact")  # the kinds after which a note no longer stands
KINDS = (*CORRECTIONS, "pin", "unpin")
MAX_PINS = 16
# A note that went to another memory is redacted here, and has a retraction with this clock. So
# release 0.1.0, which knows no moves, erases it too.
MOVED_CLOCK = 1


class Mark(NamedTuple):
    """Names notes by key, so that it means the same on every machine."""

    kind: str
    subject: bytes
    successor: bytes = b""
    clock: int = 0  # orders pins and unpins, and tells a repeated redaction from the first

    @property
    def id(self) -> bytes:
        from optmemd.core.keys import hashed

        return hashed(
            b"mark", f"{self.kind} {self.clock} ".encode() + self.subject + self.successor
        )


class Placed(NamedTuple):
    """A mark, and the ids that its notes have here."""

    mark: Mark
    subject: int
    successor: int | None = None  # also None for an amendment whose successor the log has lost


class Corrections:
    """What a set of marks says about each note."""

    def __init__(self, placed: Iterable[Placed] = ()) -> None:
        self.redacted: dict[int, Mark] = {}
        self.retracted: set[int] = set()
        leaving: set[int] = set()
        self.successors: dict[int, list[int]] = {}
        self._predecessors: dict[int, list[int]] = {}
        self._latest: dict[int, list[int]] = {}
        # An order that is the same on every machine.
        self._placed = sorted(placed, key=lambda each: (each.mark.clock, each.mark.successor))
        for mark, subject, successor in self._placed:
            if mark.kind == "redact":
                self.redacted[subject] = mark
            elif successor is not None:
                self.successors.setdefault(subject, []).append(successor)
                self._predecessors.setdefault(successor, []).append(subject)
            elif mark.kind == "retract" and mark.clock == MOVED_CLOCK:
                leaving.add(subject)
            elif mark.kind in CORRECTIONS:
                self.retracted.add(subject)
        self.moved = leaving & self.redacted.keys()  # half of the pair means nothing
        self.retracted |= self.moved
        self.corrected = sorted({*self.successors, *self.retracted, *self.redacted})

    def is_corrected(self, note_id: int) -> bool:
        return note_id in self.successors or note_id in self.retracted or note_id in self.redacted

    def touch(self, block: Block) -> bool:
        """Whether a note in the block is corrected."""
        return any_within(self.corrected, block)

    def hide_a_secret_in(self, block: Block) -> bool:
        """Whether a summary of the block may have been written from a text since redacted."""
        return any_within(self.leading_to_secrets, block)

    @cached_property
    def leading_to_secrets(self) -> list[int]:
        return sorted(self.with_predecessors(self.redacted))

    def latest(self, note_id: int) -> list[int]:
        """What stands in the note's place now: usually itself, and two after rival amendments."""
        if not self.is_corrected(note_id):
            return [note_id]
        chain: dict[int, None] = {}  # remembered whole, so that a long one is walked once
        while note_id not in self._latest and note_id not in chain:
            chain[note_id] = None
            if len(successors := self.successors.get(note_id, [])) != 1:
                break
            note_id = successors[0]
        if note_id not in self._latest:
            later = self.with_successors([note_id])
            self._latest[note_id] = [other for other in later if not self.is_corrected(other)]
        self._latest.update(dict.fromkeys(chain, self._latest[note_id]))
        return self._latest[note_id]

    def with_successors(self, note_ids: Iterable[int]) -> list[int]:
        """The notes, and all that replace them in turn."""
        return _reachable(note_ids, self.successors)

    def with_predecessors(self, note_ids: Iterable[int]) -> list[int]:
        """The notes, and all that they replace. Summaries over those repeat the latest text."""
        return _reachable(note_ids, self._predecessors)

    def marks_under(self, block: Block, kinds: Sequence[str] = CORRECTIONS) -> set[bytes]:
        """The ids of the marks that a summary of the block must have been written after."""
        start = bisect_left(self.corrected, block.first)
        end = bisect_left(self.corrected, block.end)
        return {
            mark_id
            for note_id in self.with_successors(self.corrected[start:end])
            for kind, mark_id in self._mark_ids.get(note_id, ())
            if kind in kinds
        }

    @cached_property
    def pins(self) -> list[int]:
        """The earliest first. A pin follows amendments, and the latest word on a note counts."""
        words = [each for each in self._placed if each.mark.kind in ("pin", "unpin")]
        words.sort(key=lambda each: (each.mark.clock, each.mark.kind == "pin", each.mark.subject))
        pinned: dict[int, None] = {}
        for mark, subject, _ in words:
            for note_id in self.latest(subject):
                pinned.pop(note_id, None)
                if mark.kind == "pin":
                    pinned[note_id] = None
        return list(pinned)

    @cached_property
    def _mark_ids(self) -> dict[int, list[tuple[str, bytes]]]:
        ids: dict[int, list[tuple[str, bytes]]] = {}
        for mark, subject, _ in self._placed:
            ids.setdefault(subject, []).append((mark.kind, mark.id))
            if mark.kind == "redact" and mark.clock:  # release 0.1.0 asks for the first one
                ids[subject].append((mark.kind, mark._replace(clock=0).id))
        return ids


def any_within(sorted_ids: Sequence[int], block: Block) -> bool:
    position = bisect_left(sorted_ids, block.first)
    return position < len(sorted_ids) and sorted_ids[position] < block.first + block.size


def _reachable(starts: Iterable[int], links: Mapping[int, list[int]]) -> list[int]:
    """Two machines' amendments can form a loop."""
    reached = list(dict.fromkeys(starts))
    seen = set(reached)
    for note_id in reached:
        for other in links.get(note_id, ()):
            if other not in seen:
                seen.add(other)
                reached.append(other)
    return reached
