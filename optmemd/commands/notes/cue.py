"""cue: ask for the notes that lack cues, or set them."""

from typing import TypedDict

from optmemd.commands.arguments import pairs_in
from optmemd.commands.context import Context, Scope
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.scope import here_if_any, require_unambiguous
from optmemd.core.details import checked_details, joined
from optmemd.core.errors import MemoError
from optmemd.core.lines import name_of
from optmemd.core.names import split_id
from optmemd.core.results import Line
from optmemd.core.text import counted, is_number, quoted
from optmemd.memory.change import Change, changing
from optmemd.memory.marks.corrections import require_readable, require_standing
from optmemd.memory.triggers.cues import cue_task, notes_without_cues


class Refusal(TypedDict):
    id: str
    error: str


class Cued(TypedDict):
    saved: list[int]
    refused: list[Refusal]
    asked: list[Line]  # notes that lack cues
    has_more: bool  # after an answer, whether any still does


def cue(context: Context, answers: list[str], allow_secret: bool = False) -> Cued:
    if not answers:
        return Cued(saved=[], refused=[], asked=_next_batch(context), has_more=False)
    pairs = pairs_in(context, answers)
    if context.request.is_agent_call and not context.project and context.scope == Scope():
        require_unambiguous(context, [name for name, _ in pairs])
    result = Cued(saved=[], refused=[], asked=[], has_more=False)
    with changing(context.memory, needs_state=False) as change:
        context.session.require_waiting()
        for name, text in dict(pairs).items():
            try:
                result["saved"].append(_set_cues(change, name, text, allow_secret))
            except MemoError as error:
                result["refused"].append({"id": quoted(name), "error": str(error)})
    result["has_more"] = bool(_next_batch(context))
    return result


def _set_cues(change: Change, name: str, text: str, allow_secret: bool) -> int:
    if not is_number(digits := split_id(name)[1].removeprefix("#")):
        raise MemoError("It is not a note's id.")
    if not text.strip():
        raise MemoError("Its cues are empty. If it needs none, write none.")
    require_readable(change.memory, note_id := int(digits))
    require_standing(change.memory, note_id)
    change.set_details(note_id, checked_details({"when": joined([text])}, allow_secret))
    return note_id


def _next_batch(context: Context) -> list[Line]:
    """Unless a flag names a memory: from the folder's project, and then from the global one."""
    if context.scope != Scope():
        return [] if context.unregistered else notes_without_cues(context.memory)
    for project in dict.fromkeys([here_if_any(context).project, None]):
        (memory := context.library.open(project)).refresh()
        if lines := notes_without_cues(memory):
            return lines
    return []


def render(result: Cued, wording: Wording) -> Reply:
    lines = [f"Saved the cues of {counted(len(result['saved']), 'note')}."] * bool(result["saved"])
    errors = "".join(f"{each['id']} was not saved. {each['error']}\n" for each in result["refused"])
    if asked := result["asked"]:
        names, blank = [wording.in_full(name_of(n)) for n in asked], wording.request.blank("cues")
        pairs = " ".join(f"{name} {blank}" for name in names)
        cues = ", ".join(f'"{name}": "<cues>"' for name in names)
        lines += [cue_task(asked), wording.run(f"cue {pairs}", f"cues={{{cues}}}")]
    elif not errors:
        more = f"Other notes lack them. For the next batch: {wording.offer('cue')}"
        lines.append(more if result["has_more"] else "No note lacks cues.")
    return Reply(1 if errors else 0, "".join(f"{line}\n" for line in lines), errors)
