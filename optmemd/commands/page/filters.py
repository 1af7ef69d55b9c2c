"""Which notes the list shows: by state, author, vanished code and text."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from optmemd.commands.notes.drifted import marked_notes
from optmemd.core.details import Details
from optmemd.core.errors import MemoError
from optmemd.core.text import quoted
from optmemd.memory.details import with_details
from optmemd.memory.memory import Memory
from optmemd.memory.triggers.cues import lacks_cues

_NOTES_FOR_AUTHORS = 2000  # the newest, so that the list opens as fast at any size
_STATES: dict[str, Callable[[Memory], Iterable[int]]] = {
    "standing": lambda memory: set(range(memory.log.count)) - {*memory.corrections.withdrawn},
    "pinned": lambda memory: memory.corrections.pins,
    "expiring": lambda memory: memory.corrections.last_days.keys() - memory.corrections.withdrawn,
    "uncued": lambda memory: (n for n in range(memory.log.count) if lacks_cues(memory, n)),
    "replaced": lambda memory: memory.corrections.successors.keys() - memory.corrections.moved,
    "retracted": lambda memory: memory.corrections.retracted_by_hand - memory.corrections.moved,
    "expired": lambda memory: memory.corrections.expired,
    "erased": lambda memory: memory.corrections.redacted,
}


def matching_ids(memory: Memory, query: Mapping[str, str]) -> set[int] | None:
    """Those that pass every filter. None if the query has none."""
    found: list[Iterable[int]] = []
    if state := query.get("state"):
        if state not in _STATES:
            raise MemoError(
                f"There is no state {quoted(state)}. Choose from: {', '.join(_STATES)}."
            )
        found.append(_STATES[state](memory))
    if author := query.get("author"):
        notes = with_details(memory, 0, memory.log.count)
        found.append(note_id for note_id, _, details in notes if _author(details) == author)
    if query.get("drifted"):
        found.append(line["first"] for line in marked_notes(memory))
    if text := query.get("text"):
        found.append(_containing(memory, text))
    return set.intersection(*map(set, found)) if found else None


def recent_authors(memory: Memory) -> list[str]:
    count = memory.log.count
    notes = with_details(memory, max(count - _NOTES_FOR_AUTHORS, 0), count)
    return sorted({_author(details) for _, _, details in notes})


def _author(details: Details) -> str:
    """A member of the team, or else the harness or the import that saved the note."""
    return details.get("author") or details.get("harness") or "other"


def _containing(memory: Memory, text: str) -> Iterator[int]:
    words, redacted = text.casefold().split(), memory.corrections.redacted
    for note_id, body in memory.log.unchecked_bodies():
        folded = body.partition(b" ")[2].decode(errors="replace").casefold()
        if all(word in folded for word in words) and note_id not in redacted:
            yield note_id
