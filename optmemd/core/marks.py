"""Marks on notes: amendments, retractions, pins and redactions, and what they add up to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

KINDS = ("amend", "retract", "pin", "unpin", "redact")
MAX_PINS = 16


class Mark(NamedTuple):
    """Names notes by key, so that it means the same on every machine."""

    kind: str
    subject: bytes
    successor: bytes = b""
    clock: int = 0  # orders pins and unpins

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
    successor: int | None = None


class Corrections:
    def __init__(
        self, placed: Iterable[Placed] = (), redacted: Mapping[int, bytes] | None = None
    ) -> None:
        self.redacted = redacted or {}  # note id: the id of its mark
        self.unerased: list[int] = []  # redacted, but the record has its text
        self.successors: dict[int, list[int]] = {}
        self.predecessors: dict[int, list[int]] = {}
        self.retracted: set[int] = set()
        self._placed = sorted(placed, key=lambda each: each.mark.successor)
        for mark, subject, successor in self._placed:
            if mark.kind == "retract":
                self.retracted.add(subject)
            elif successor is not None:
                self.successors.setdefault(subject, []).append(successor)
                self.predecessors.setdefault(successor, []).append(subject)
        self.pins = self._pins()

    def is_corrected(self, note_id: int) -> bool:
        return note_id in self.successors or note_id in self.retracted or note_id in self.redacted

    def latest(self, note_id: int) -> list[int]:
        """What stands in the note's place now: usually itself, and two after rival amendments."""
        if not self.is_corrected(note_id):
            return [note_id]
        return [end for end in self.descendants(note_id) if not self.is_corrected(end)]

    def descendants(self, note_id: int) -> list[int]:
        """The note, and all that replace it in turn."""
        return list(_reachable(note_id, self.successors))

    def carriers(self, note_id: int) -> list[int]:
        """The note, and the earlier ones whose summaries carry its text."""
        return list(_reachable(note_id, self.predecessors))

    def events(self) -> Mapping[int, set[bytes]]:
        """For each note, the marks that a summary over it must have seen."""
        corrections = [(at, m.id) for m, at, _ in self._placed if m.kind in ("amend", "retract")]
        events = defaultdict(set)
        for subject, mark_id in [*corrections, *self.redacted.items()]:
            for note_id in self.carriers(subject):
                events[note_id].add(mark_id)
        return events

    def _pins(self) -> list[int]:
        """A pin follows amendments. The latest word on a note counts, and a pin wins a tie."""
        words = [each for each in self._placed if each.mark.kind in ("pin", "unpin")]
        words.sort(key=lambda each: (each.mark.clock, each.mark.kind == "pin", each.mark.subject))
        pinned: dict[int, None] = {}
        for mark, subject, _ in words:
            for note_id in self.latest(subject):
                pinned.pop(note_id, None)
                if mark.kind == "pin":
                    pinned[note_id] = None
        return list(pinned)  # the earliest pin first


def _reachable(start: int, links: Mapping[int, list[int]]) -> Iterator[int]:
    """Two machines' amendments can form a loop."""
    seen, queue = {start}, [start]
    for note_id in queue:
        yield note_id
        new = [other for other in links.get(note_id, ()) if other not in seen]
        seen.update(new)
        queue += new
