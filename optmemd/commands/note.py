"""note: append to the log, exactly once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from optmemd.commands.context import Context
from optmemd.commands.scope import registered
from optmemd.core.errors import Expired, MemoError
from optmemd.memory.notes import Draft, Saved, drafted, save
from optmemd.memory.offers import Offers, is_eager
from optmemd.projects.library import Project

Outcome = Saved | MemoError | OSError | Expired


class NoteCall(NamedTuple):
    context: Context
    text: str
    allow_secret: bool


class _Ready(NamedTuple):
    position: int  # among the calls
    context: Context
    draft: Draft


def note(context: Context, text: str, allow_secret: bool = False) -> Saved:
    (outcome,) = note_together([NoteCall(context, text, allow_secret)])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def note_together(calls: Sequence[NoteCall]) -> list[Outcome]:
    """For calls on one library."""
    outcomes: dict[int, Outcome] = {}
    by_project: dict[Project | None, list[_Ready]] = {}
    for position, call in enumerate(calls):
        try:
            ready = _ready(position, call)
            by_project.setdefault(ready.context.project, []).append(ready)
        except (MemoError, OSError) as error:
            outcomes[position] = error
    for group in by_project.values():
        outcomes.update(zip((ready.position for ready in group), _saved(group), strict=True))
    return [outcomes[position] for position in range(len(calls))]


def _ready(position: int, call: NoteCall) -> _Ready:
    """The text is checked first, so that a refused note starts no project."""
    context = call.context
    draft = drafted(context.memory, context.session, context.text(call.text), call.allow_secret)
    context = registered(context)
    return _Ready(position, context, Draft(context.session, draft.text))


def _saved(group: list[_Ready]) -> Sequence[Outcome]:
    context = group[-1].context
    try:
        outcomes = save(context.memory, [ready.draft for ready in group])
    except (MemoError, OSError) as error:
        return [error for _ in group]
    if context.project:
        for outcome in outcomes:
            if isinstance(outcome, dict):
                outcome["project"] = context.project.name
        _ask_for_global_summaries(context, outcomes[-1])
    return outcomes


def _ask_for_global_summaries(context: Context, outcome: Outcome) -> None:
    """A session that only notes in its project is shown the global memory too."""
    if isinstance(outcome, dict) and not outcome["request"] and not is_eager():
        with suppress(MemoError, OSError):
            context.library.global_memory.refresh()
            outcome["request"] = Offers(context.library.global_memory, context.session).after_note()
