"""note: append to the log, exactly once."""

from collections.abc import Sequence
from typing import NamedTuple

from optmemd.commands.context import Context
from optmemd.core.errors import Expired, MemoError
from optmemd.memory.notes import Draft, Saved, drafted, save


class NoteCall(NamedTuple):
    context: Context
    text: str
    allow_secret: bool


def note(context: Context, text: str, allow_secret: bool = False) -> Saved:
    (outcome,) = note_together([NoteCall(context, text, allow_secret)])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def note_together(calls: Sequence[NoteCall]) -> list[Saved | MemoError | Expired]:
    """For calls on one memory."""
    checked = list(map(_draft_or_refusal, calls))
    drafts = [draft for draft in checked if isinstance(draft, Draft)]
    outcomes = iter(save(calls[0].context.memory, drafts) if drafts else [])
    return [next(outcomes) if isinstance(each, Draft) else each for each in checked]


def _draft_or_refusal(call: NoteCall) -> Draft | MemoError:
    context = call.context
    try:
        return drafted(context.memory, context.session, context.text(call.text), call.allow_secret)
    except MemoError as error:
        return error
