"""Links notes that both exist already, as an amendment would have."""

from collections.abc import Sequence

from optmemd.core.errors import MemoError
from optmemd.memory.change import Change
from optmemd.memory.correcting import Finder, require_readable, standing_copies
from optmemd.memory.lines import is_erased
from optmemd.memory.memory import Memory


def replace(change: Change, pairs: Sequence[tuple[int, int]], find: Finder) -> None:
    """Each pair is (old, new). One that holds already is skipped, so a call can be repeated."""
    memory, links = change.memory, _Links(change.memory)
    for old, new in pairs:
        _require_usable(memory, old, new)
        if old in links.onward_from(new):
            raise MemoError(
                f"{_name(memory, old)} replaces {_name(memory, new)}, so the reverse would make "
                "a loop. Nothing was changed.",
                f"show {memory.id_of(old)}",
            )
        if not links.successors(old):
            links.added[old] = new
    for old, new in pairs:
        if links.onward_from(old).isdisjoint(links.onward_from(new)):
            successor = _name(memory, links.successors(old)[-1])
            raise MemoError(
                f"{_name(memory, old)} cannot be replaced by both {successor} and "
                f"{_name(memory, new)}. Replace one of those by the other. Nothing was changed.",
                f"show {memory.id_of(old)}",
            )
    for old, new in links.added.items():
        spared = links.onward_from(new) | links.added.keys() | set(links.added.values())
        for each in (*(n for n in standing_copies(memory, old, find)[0] if n not in spared), old):
            change.mark("amend", each, new)


class _Links:
    """The memory's amendments, and those that this call adds."""

    def __init__(self, memory: Memory) -> None:
        self._stored = memory.corrections.successors
        self.added: dict[int, int] = {}

    def successors(self, note_id: int) -> list[int]:
        return [self.added[note_id]] if note_id in self.added else self._stored.get(note_id, [])

    def onward_from(self, note_id: int) -> set[int]:
        """The note, and all that replace it in turn."""
        reached, waiting = set[int](), [note_id]
        while waiting:
            if (each := waiting.pop()) not in reached:
                reached.add(each)
                waiting += self.successors(each)
        return reached


def _require_usable(memory: Memory, old: int, new: int) -> None:
    if old == new:
        raise MemoError(f"{_name(memory, old)} cannot replace itself. Nothing was changed.")
    corrections = memory.corrections
    if corrections.would_expire_with(old, new):
        raise MemoError(
            f"{_name(memory, new)} expires and {_name(memory, old)} does not, so the fact would "
            "then be gone. Keep both. Nothing was changed."
        )
    for note_id in (old, new):
        require_readable(memory, note_id)
        note = memory.log.note(note_id)
        has_no_text = note_id in corrections.redacted or (note and is_erased(note))
        if has_no_text or not corrections.latest(note_id):
            raise MemoError(
                f"{_name(memory, note_id)} was withdrawn, so it can neither replace nor be "
                "replaced. Nothing was changed.",
                f"show {memory.id_of(note_id)}",
            )


def _name(memory: Memory, note_id: int) -> str:
    return f"#{memory.id_of(note_id)}"
