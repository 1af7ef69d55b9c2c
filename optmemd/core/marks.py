"""Marks on notes, such as amendments and pins, and what they add up to."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from optmemd.core.blocks import Block

CORRECTIONS = ("amend", "retract", "redact", "restore", "move")  # these outdate summaries
KINDS = (*CORRECTIONS, "pin", "unpin", "expire", "dismiss")
MAX_PINS = 16
_CLOCK_OF_MOVES = 1  # in earlier formats, of the retraction that stands for one


class Mark(NamedTuple):
    """Something said of a note. It names notes by key, so it means the same on every machine.

    Its clock orders pins and unpins, and tells a repeated redaction from the first. A restore
    undoes its note's amendments, retractions and expiry of a lower clock. An expiry's clock is the
    note's last day, as YYYYMMDD: only a restore after that day outdoes it. From then on the note
    counts as having a retraction with the same clock. A move says why its note was redacted.
    """

    kind: str
    subject: bytes
    successor: bytes = b""
    clock: int = 0

    @property
    def id(self) -> bytes:
        from optmemd.core.keys import hashed

        kind, clock = (
            ("retract", _CLOCK_OF_MOVES) if self.kind == "move" else (self.kind, self.clock)
        )
        return hashed(b"mark", f"{kind} {clock} ".encode() + self.subject + self.successor)


def as_read(kind: str, clock: int) -> tuple[str, int]:
    """The kind and clock of a stored mark. Earlier formats have a move as a special retraction."""
    return ("move", 0) if (kind, clock) == ("retract", _CLOCK_OF_MOVES) else (kind, clock)


def stored_mark(kind: str, subject: bytes, successor: bytes, clock: int) -> Mark:
    kind, clock = as_read(kind, clock)
    return Mark(kind, subject, successor, clock)


class Placed(NamedTuple):
    """A mark, and the ids that its notes have here."""

    mark: Mark
    subject: int
    successor: int | None = None  # also None for an amendment whose successor the log has lost


class Corrections:
    """What a set of marks says about each note on a day, given as YYYYMMDD."""

    def __init__(self, placed: Iterable[Placed] = (), today: int = 0) -> None:
        # An order that is the same on every machine.
        self.placed = sorted(placed, key=lambda each: (each.mark.clock, each.mark.successor))
        self.today = today
        # Some stores have the retraction of an expiry, written by a clock that may have been wrong.
        expiries = {(n, mark.clock) for mark, n, _ in self.placed if mark.kind == "expire"}
        stored = [p for p in self.placed if expiries and _is_retraction_in(p, expiries)]
        self.stored_as_expired = {each.subject for each in stored}
        if stored:
            self.placed = [each for each in self.placed if not _is_retraction_in(each, expiries)]
        self.restored = {n: mark.clock for mark, n, _ in self.placed if mark.kind == "restore"}
        self.redacted: dict[int, Mark] = {}
        self.retracted: set[int] = set()
        self.successors: dict[int, list[int]] = {}
        self.last_days: dict[int, int] = {}
        # Amendments that were undone too: summaries from that time may quote the successor.
        self._ever_after: dict[int, list[int]] = {}
        self._ever_before: dict[int, list[int]] = {}
        self._latest: dict[int, list[int]] = {}
        moves: set[int] = set()
        for mark, subject, successor in self.placed:
            if successor is not None:
                self._ever_after.setdefault(subject, []).append(successor)
                self._ever_before.setdefault(successor, []).append(subject)
            if mark.kind == "redact":
                self.redacted[subject] = mark
            elif mark.kind == "move":
                moves.add(subject)
            elif mark.clock < self.restored.get(subject, 0):
                continue
            elif successor is not None:
                if successor not in self.successors.setdefault(subject, []):
                    self.successors[subject].append(successor)
            elif mark.kind == "expire":
                self.last_days[subject] = mark.clock
            elif mark.kind in ("amend", "retract"):
                self.retracted.add(subject)
        self.moved = moves & self.redacted.keys()
        self.retracted |= self.moved
        self._break_loops()
        self.expired = {
            n for n, day in self.last_days.items() if day < today and not self.is_corrected(n)
        }
        self.retracted |= self.expired
        self.withdrawn = sorted({*self.successors, *self.retracted, *self.redacted})
        # Restored ones too, since only a summary that is vouched for counts over them.
        self.corrected = sorted({*self.withdrawn, *self.restored})

    def _break_loops(self) -> None:
        """Lets one note of each loop stand. Two machines can each replace a note by the other."""
        backward = [n for n, successors in self.successors.items() if min(successors) < n]
        for start in backward:
            reached = _reachable([start], self.successors)
            if all(note_id in self.successors for note_id in reached):
                loop = min((set(_reachable([n], self.successors)) for n in reached), key=len)
                keys = {n: mark.subject for mark, n, later in self.placed if later is not None}
                del self.successors[max(loop, key=keys.__getitem__)]

    def would_expire_with(self, old: int, new: int) -> bool:
        """Whether replacing a lasting note by a passing one would leave nothing after its day."""
        return old not in self.last_days and any(n in self.last_days for n in self.latest(new))

    def is_corrected(self, note_id: int) -> bool:
        return note_id in self.successors or note_id in self.retracted or note_id in self.redacted

    def any_in(self, block: Block) -> bool:
        """Whether a note in the block is corrected."""
        return any_within(self.corrected, block)

    def corrected_in(self, block: Block) -> list[int]:
        start = bisect_left(self.corrected, block.first)
        return self.corrected[start : start + self.count_in(block)]

    def count_in(self, block: Block) -> int:
        return bisect_left(self.corrected, block.end) - bisect_left(self.corrected, block.first)

    def may_quote_redacted(self, block: Block) -> bool:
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
            later = _reachable([note_id], self.successors)
            self._latest[note_id] = [other for other in later if not self.is_corrected(other)]
        self._latest.update(dict.fromkeys(chain, self._latest[note_id]))
        return self._latest[note_id]

    def with_successors(self, note_ids: Iterable[int]) -> list[int]:
        """The notes, and all that ever replaced them, in turn."""
        return _reachable(note_ids, self._ever_after)

    def with_predecessors(self, note_ids: Iterable[int]) -> list[int]:
        """The notes, and all that they ever replaced. Summaries over those repeat later texts."""
        return _reachable(note_ids, self._ever_before)

    def clock_to_restore(self, note_id: int) -> int:
        """A clock that undoes the note's corrections, and an expiry whose day has passed."""
        clocks = [
            mark.clock
            for mark, subject, _ in self.placed
            if subject == note_id and mark.kind in ("amend", "retract", "restore")
        ]
        if (last_day := self.last_days.get(note_id, self.today)) < self.today:
            clocks.append(last_day)
        return max([*clocks, _CLOCK_OF_MOVES]) + 1

    def corrected_after_moving(self) -> set[int]:
        """Moved notes that have a correction here, which may not have gone with them."""
        marked = {n for mark, n, _ in self.placed if mark.kind in ("amend", "restore")}
        return self.moved & (marked | self.retracted_by_hand)

    @cached_property
    def retracted_by_hand(self) -> set[int]:
        """The notes that `retract` has withdrawn, and not a move or an expiry."""
        return {
            n
            for mark, n, _ in self.placed
            if mark.kind == "retract" and mark.clock >= self.restored.get(n, 0)
        }

    @cached_property
    def expiries_to_come(self) -> set[bytes]:
        """The ids of the retractions yet to come by expiry. A machine that is ahead has them."""
        return {
            mark._replace(kind="retract").id
            for mark, n, _ in self.placed
            if mark.kind == "expire" and self.last_days.get(n, -1) >= self.today
        }

    @cached_property
    def rivals(self) -> dict[int, list[int]]:
        """Notes that machines replaced differently, with the successors that all still stand."""
        forks = (n for n, successors in sorted(self.successors.items()) if len(successors) > 1)
        return {n: self.latest(n) for n in forks if len(self.latest(n)) > 1}

    def marks_under(self, block: Block, kinds: Sequence[str] = CORRECTIONS) -> set[bytes]:
        """The ids of the marks that a summary of the block must have been written after."""
        return {
            mark_id
            for note_id in self.with_successors(self.corrected_in(block))
            for kind, mark_id in self._mark_ids.get(note_id, ())
            if kind in kinds
        }

    @cached_property
    def pins(self) -> list[int]:
        """The pinned notes, earliest first. A pin follows amendments, and the last word counts."""
        words = [each for each in self.placed if each.mark.kind in ("pin", "unpin")]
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
        for mark, subject, _ in self.placed:
            ids.setdefault(subject, []).append((mark.kind, mark.id))
            if mark.kind == "expire" and subject in self.expired:
                ids[subject].append(("retract", mark._replace(kind="retract").id))
            if mark.kind == "redact" and mark.clock:  # a repeated one implies the first
                ids[subject].append((mark.kind, mark._replace(clock=0).id))
        return ids


def dismissal_of(one: bytes, other: bytes, clock: int = 0) -> Mark:
    """The mark that two notes are fine together, from their digests, which may be equal.

    A pair's highest clock counts, and an odd one takes the verdict back.
    """
    from optmemd.core.keys import NoteKey

    first, second = sorted([one, other])
    return Mark("dismiss", NoteKey(first, 0).packed(), NoteKey(second, 1).packed(), clock)


def any_within(sorted_ids: Sequence[int], block: Block) -> bool:
    position = bisect_left(sorted_ids, block.first)
    return position < len(sorted_ids) and sorted_ids[position] < block.first + block.size


def _is_retraction_in(placed: Placed, notes_and_clocks: set[tuple[int, int]]) -> bool:
    return placed.mark.kind == "retract" and (placed.subject, placed.mark.clock) in notes_and_clocks


def _reachable(starts: Iterable[int], links: Mapping[int, list[int]]) -> list[int]:
    """The starts, and all that the links lead to from them, even if those form a loop."""
    reached = list(dict.fromkeys(starts))
    seen = set(reached)
    for note_id in reached:
        for other in links.get(note_id, ()):
            if other not in seen:
                seen.add(other)
                reached.append(other)
    return reached
