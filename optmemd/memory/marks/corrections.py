"""Amends, retracts, restores and pins notes. The log only grows."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from optmemd.core.details import Details
from optmemd.core.errors import MemoError
from optmemd.core.marks import MAX_PINS
from optmemd.core.results import Line
from optmemd.core.text import counted
from optmemd.memory.change import Change, changing
from optmemd.memory.details import details_of
from optmemd.memory.lines import is_erased, marked_line
from optmemd.memory.memory import Memory, Session
from optmemd.memory.notes import Draft, append_once, refusal_of
from optmemd.memory.wake.budget import fitting_pins

Finder = Callable[[str], list[int]]  # gives the notes that have a text


class Corrected(NamedTuple):
    successor: int | None
    copies: list[int]  # earlier notes with the same text, which went the same way
    later_copies: list[int]  # those that stand, since they say it again


def amend(
    memory: Memory, note_id: int, draft: Draft, find: Finder, keeps_last_day: bool = True
) -> Corrected:
    with changing(memory) as change:
        if refusal := refusal_of(memory, draft):
            raise refusal
        require_readable(memory, note_id)
        seen = memory.log.count if draft.session.seen is None else draft.session.seen
        for successor in memory.corrections.successors.get(note_id, ()):
            if successor >= seen and marked_line(memory, successor)["text"] == draft.text:
                return Corrected(successor, [], [])  # this very request, sent again
        require_standing(memory, note_id)
        earlier, later = standing_copies(memory, note_id, find)
        # A note cannot be the repeat of the one that it replaces.
        session = draft.session._replace(seen=max(seen, note_id + 1, *(n + 1 for n in earlier)))
        draft = _inheriting(memory, draft, note_id)
        (successor,) = append_once(change, [draft._replace(session=session)])
        for each in (*earlier, note_id):
            change.mark("amend", each, successor)
        inherited = marked_line(memory, note_id).get("until", "") if keeps_last_day else ""
        if last_day := draft.last_day or inherited:
            change.expire(successor, last_day)
    return Corrected(successor, earlier, [n for n in later if n != successor])


def retract(memory: Memory, session: Session, note_id: int, find: Finder) -> Corrected:
    with changing(memory) as change:
        session.require_waiting()
        require_readable(memory, note_id)
        if note_id in memory.corrections.retracted_by_hand - memory.corrections.moved:
            return Corrected(None, [], [])
        if note_id not in memory.corrections.expired:  # a clock can be wrong
            require_standing(memory, note_id)
        earlier, later = standing_copies(memory, note_id, find)
        for each in (*earlier, note_id):
            change.mark("retract", each)
    return Corrected(None, earlier, later)


def standing_copies(memory: Memory, note_id: int, find: Finder) -> tuple[list[int], list[int]]:
    """The other notes with its text that stand: the earlier ones by date and id, and the later."""
    log, line = memory.log, marked_line(memory, note_id)
    copies = [] if "redacted" in line else find(line["text"])
    standing = [n for n in copies if n != note_id and not memory.corrections.is_corrected(n)]
    earlier = [n for n in standing if (log.date(n), n) < (log.date(note_id), note_id)]
    return earlier, [n for n in standing if n not in earlier]


def restore(memory: Memory, session: Session, note_id: int) -> list[int]:
    """Makes the note stand again. Gives the notes that had replaced it, which stay as they are."""
    with changing(memory) as change:
        session.require_waiting()
        require_readable(memory, note_id)
        corrections, name = memory.corrections, memory.id_of(note_id)
        if "redacted" in marked_line(memory, note_id):
            raise MemoError(f"#{name} was erased or moved, so it has no text to restore.")
        successors = sorted(corrections.successors.get(note_id, ()))
        if corrections.is_corrected(note_id):
            change.mark("restore", note_id)
        elif note_id not in corrections.restored:  # else this may be the request, sent again
            raise MemoError(f"#{name} stands already, so there is nothing to undo.", f"show {name}")
    return successors


def settle_rivals(memory: Memory, note_id: int, choice: int | Draft) -> int:
    """One of a note's rival successors, by its number from 1, or a new note, replaces the rest."""
    with changing(memory) as change:
        rivals = memory.corrections.rivals.get(note_id)
        if not rivals:
            raise MemoError(f"{memory.id_of(note_id)} has no conflict.", "conflicts")
        if isinstance(choice, Draft):
            if refusal := refusal_of(memory, choice):
                raise refusal
            unseen = choice.session._replace(seen=None)
            choice = _inheriting(memory, choice, rivals[0])
            (kept,) = append_once(change, [choice._replace(session=unseen)])
        elif 1 <= choice <= len(rivals):
            kept = rivals[choice - 1]
        else:
            raise MemoError(f"--keep must be from 1 to {len(rivals)}.", "conflicts")
        last_days = [marked_line(memory, rival).get("until", "") for rival in rivals]
        if kept not in rivals and all(last_days):
            change.expire(kept, max(last_days))
        for rival in rivals:
            if rival != kept:
                change.mark("amend", rival, kept)
    return kept


def pin(memory: Memory, session: Session, note_id: int) -> int:
    """Pins what stands in the note's place, and gives its id."""
    with changing(memory) as change:
        session.require_waiting()
        require_readable(memory, note_id)
        pins, latest = memory.corrections.pins, memory.corrections.latest(note_id)
        if not latest:
            message = f"#{memory.id_of(note_id)} was withdrawn, so there is nothing to pin."
            raise MemoError(message, f"show {memory.id_of(note_id)}")
        if latest[-1] not in pins:
            if len(fitting_pins(memory, [*pins, latest[-1]])) <= len(pins):
                raise MemoError(
                    f"#{memory.id_of(note_id)} would not fit. Up to {MAX_PINS} pins may take half "
                    f"of a wake's lines and bytes, and there are {len(pins)}. Unpin one, or raise "
                    "the sizes.",
                    "config",
                )
            change.mark("pin", latest[-1])
    return latest[-1]


def unpin(memory: Memory, session: Session, note_id: int) -> None:
    with changing(memory) as change:
        session.require_waiting()
        require_readable(memory, note_id)
        if set(memory.corrections.latest(note_id)).isdisjoint(memory.corrections.pins):
            raise MemoError(
                f"#{memory.id_of(note_id)} is not pinned. A wake marks those that are.", "wake"
            )
        change.mark("unpin", note_id)


def history(memory: Memory, note_id: int) -> list[Line]:
    """The note with its predecessors and successors, oldest first."""
    require_note(memory, note_id)
    corrections = memory.corrections
    ids = {*corrections.with_predecessors([note_id]), *corrections.with_successors([note_id])}
    return [marked_line(memory, other) for other in sorted(ids)]


def _inheriting(memory: Memory, draft: Draft, predecessor: int) -> Draft:
    """The draft, with those of the note's details that a successor keeps unless it has its own."""
    inherited = _inheritance(memory, [predecessor], draft.details)
    return draft._replace(details=inherited.merged(draft.details))


def _inheritance(memory: Memory, predecessors: Iterable[int], own: Details) -> Details:
    """The fields that a successor lacks, each from the last of these notes that has it."""
    texts: dict[str, str] = {}
    for note_id in predecessors:
        texts |= details_of(memory, note_id).where(lambda field: field.is_inherited).texts()
    return Details((name, 0, text) for name, text in sorted(texts.items()) if not own.has(name))


def require_note(memory: Memory, note_id: int) -> None:
    if note_id >= memory.log.count:
        notes = counted(memory.log.count, "note")
        raise MemoError(
            f"#{memory.id_of(note_id)} is beyond the memory, which holds {notes}.", "search WORDS"
        )


def require_readable(memory: Memory, note_id: int) -> None:
    require_note(memory, note_id)
    if not memory.log.note(note_id):
        raise MemoError(f"The record of #{memory.id_of(note_id)} is damaged.", "check --repair")


def require_standing(memory: Memory, note_id: int) -> None:
    if note_id in memory.corrections.moved:
        message = f"#{memory.id_of(note_id)} was moved to another memory. Correct it there."
        raise MemoError(message, "search --all WORDS")
    if successors := memory.corrections.successors.get(note_id):
        old, new = memory.id_of(note_id), memory.id_of(successors[-1])
        raise MemoError(f"#{old} is already replaced by #{new}. Correct that one.", f"show {old}")
    if note_id in memory.corrections.retracted:
        why = "has expired" if note_id in memory.corrections.expired else "is retracted"
        raise MemoError(f"#{memory.id_of(note_id)} {why}. Save what is true as a new note.")


def replace(change: Change, pairs: Sequence[tuple[int, int]], find: Finder) -> None:
    """Marks each (old, new) pair. One that holds already is skipped, so a call can be repeated."""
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
    replaced_by: dict[int, list[int]] = {}
    for old in sorted(links.added):
        for heir in links.onward_from(old):
            if not links.successors(heir):
                replaced_by.setdefault(heir, []).append(old)
    for heir, predecessors in replaced_by.items():
        if inherited := _inheritance(memory, predecessors, details_of(memory, heir)):
            change.set_details(heir, inherited)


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
