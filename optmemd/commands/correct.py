"""amend, retract, show, pin and unpin: marks on notes. The log only grows."""

from typing import TypedDict

from optmemd.commands.context import Context, Request
from optmemd.commands.note import append_once, checked_note
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import Line
from optmemd.core.marks import MAX_PINS
from optmemd.core.text import counted
from optmemd.memory.layout import fitting_pins
from optmemd.memory.lines import stored_line
from optmemd.memory.marks import mark_note
from optmemd.store.store import Store


class Marked(TypedDict):
    action: str
    id: int
    replaces: int | None


class Shown(TypedDict):
    id: int
    lines: list[Line]  # the note with its predecessors and successors, oldest first


def amend(context: Context, id: int, text: str, allow_secret: bool = False) -> Marked:
    store = context.store
    text = checked_note(context, text, allow_secret)
    with context.writing():
        require_note(store, id)
        seen = store.log.count if context.request.seen is None else context.request.seen
        for successor in store.corrections.successors.get(id, ()):
            if successor >= seen and stored_line(store, Block(1, successor))["text"] == text:
                return {"action": "amend", "id": successor, "replaces": id}
        _require_standing(store, id)
        _require_markable(store)
        (successor,) = append_once(store, [(context._replace(request=_after(context, id)), text)])
        _mark(store, "amend", id, successor)
    return {"action": "amend", "id": successor, "replaces": id}


def retract(context: Context, id: int) -> Marked:
    store = context.store
    with context.writing():
        require_note(store, id)
        if id not in store.corrections.retracted:
            _require_standing(store, id)
            _mark(store, "retract", id)
    return {"action": "retract", "id": id, "replaces": None}


def pin(context: Context, id: int) -> Marked:
    store = context.store
    with context.writing():
        require_note(store, id)
        pins, latest = store.corrections.pins, store.corrections.latest(id)
        if not latest:
            raise MemoError(f"#{id} was withdrawn, so there is nothing to pin.", f"show {id}")
        if latest[-1] not in pins:
            if len(fitting_pins(store, [*pins, latest[-1]])) <= len(pins):
                raise MemoError(
                    f"#{id} would not fit. Up to {MAX_PINS} pins may take half of a wake's lines "
                    f"and bytes, and there are {len(pins)}. Unpin one, or raise the sizes.",
                    "config",
                )
            _mark(store, "pin", latest[-1])
    return {"action": "pin", "id": latest[-1], "replaces": None}


def unpin(context: Context, id: int) -> Marked:
    store = context.store
    with context.writing():
        require_note(store, id)
        if not set(store.corrections.latest(id)) & set(store.corrections.pins):
            raise MemoError(f"#{id} is not pinned. A wake marks those that are.", "wake")
        _mark(store, "unpin", id)
    return {"action": "unpin", "id": id, "replaces": None}


def show(context: Context, id: int) -> Shown:
    store = context.store
    require_note(store, id, readable=False)
    history = {*store.corrections.carriers(id), *store.corrections.descendants(id)}
    return {"id": id, "lines": [stored_line(store, Block(1, other)) for other in sorted(history)]}


def require_note(store: Store, note_id: int, readable: bool = True) -> None:
    if note_id >= store.log.count:
        held = counted(store.log.count, "note")
        raise MemoError(f"#{note_id} is beyond the memory, which holds {held}.", "search WORDS")
    if readable and not store.log.note(note_id):
        raise MemoError(f"The record of #{note_id} is damaged.", "check --repair")


def _require_standing(store: Store, note_id: int) -> None:
    if successors := store.corrections.successors.get(note_id):
        message = f"#{note_id} is already replaced by #{successors[-1]}. Correct that one."
        raise MemoError(message, f"show {note_id}")
    if note_id in store.corrections.retracted:
        raise MemoError(f"#{note_id} is retracted. Save what is true as a new note.")


def _require_markable(store: Store) -> None:
    """Before the successor is appended, so that a refusal changes nothing."""
    store.tree.require_in_step()
    if store.state.fault:
        raise store.state.fault


def _after(context: Context, note_id: int) -> Request:
    """A note cannot be the repeat of the one that it replaces."""
    seen = context.request.seen
    return context.request._replace(seen=None if seen is None else max(seen, note_id + 1))


def _mark(store: Store, kind: str, note_id: int, successor: int | None = None) -> None:
    with store.state.transaction():
        mark_note(store, kind, note_id, successor)
    store.finish_changes()
