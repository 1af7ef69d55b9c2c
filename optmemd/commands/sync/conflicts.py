"""conflicts and resolve: what two machines summarised or amended differently."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.notes.origin import origin_of_call
from optmemd.commands.reply import Wording
from optmemd.commands.scope import all_projects, here_if_any, means_every_memory, with_team
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.text import checked_line, harmless, is_number
from optmemd.memory.lines import marked_line
from optmemd.memory.marks.corrections import settle_rivals
from optmemd.memory.notes import Draft, drafted
from optmemd.sync.replica import conflicts as competing
from optmemd.sync.replica.conflicts import Conflict


class Resolved(TypedDict):
    block: str
    text: str


def conflicts(context: Context) -> list[competing.Conflict]:
    others = all_projects(context) if context.scope.is_all else with_team(context, context.project)
    if means_every_memory(context) and not others:  # a team's are met in its folder, with no flag
        here = with_team(context, here_if_any(context).project)
        others = here if len(here) > 1 else []
    found = competing.conflicts(context.memory)
    for project in others:
        if project != context.project:
            memory = context.library.open(project)
            memory.refresh()
            found += competing.conflicts(memory)
    return found


def resolve(
    context: Context,
    block: str,
    text: str | None = None,
    keep: int | None = None,
    allow_secret: bool = False,
) -> Resolved:
    memory = context.memory
    if (text is None) == (keep is None):
        raise MemoError("resolve takes either --keep N or a new text.", "conflicts")
    if is_number(digits := block.removeprefix("#")):
        return _settle_amendments(context, int(digits), text, keep or 0, allow_secret)
    target = Block.parse(block)
    choice: int | str = keep or 0
    if text is not None:
        limit = memory.config.entry_chars
        choice = checked_line(context.text(text), limit, "summary", allow_secret)
    return {"block": memory.id_of(target), "text": competing.resolve(memory, target, choice)}


def _settle_amendments(
    context: Context, note_id: int, text: str | None, keep: int, allow_secret: bool
) -> Resolved:
    memory = context.memory
    choice: int | Draft = keep
    if text is not None:
        draft = drafted(memory, context.session, context.text(text), allow_secret)
        choice = draft._replace(details=origin_of_call(context))
    kept = settle_rivals(memory, note_id, choice)
    return {"block": memory.id_of(note_id), "text": marked_line(memory, kept)["text"]}


def render_conflicts(result: list[Conflict], wording: Wording) -> str:
    lines = []
    for conflict in result:
        lines.append(f"#{conflict['block']}")
        for version in conflict["versions"]:
            origin = harmless(version["machine"]) + (", shown" if version["shown"] else "")
            lines.append(f"  {version['number']}. [{origin}] {harmless(version['text'])}")
    block = result[0]["block"] if result else ""
    advice = (
        f"Settle one with: {wording.memo} resolve {block} --keep N, "
        f"or resolve {block} {wording.request.blank('your line')}"
    )
    return "\n".join([*lines, advice]) if lines else "No conflicts."


def render_resolve(result: Resolved, wording: Wording) -> str:
    return f"{result['block']} resolved: {harmless(result['text'])}"
