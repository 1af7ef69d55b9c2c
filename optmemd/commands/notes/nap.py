"""nap, forget and rewrite: ask for summaries to write, store them, or drop or replace one."""

from contextlib import suppress
from typing import TypedDict

from optmemd.commands.arguments import pairs_in
from optmemd.commands.context import Context, Scope
from optmemd.commands.reply import Reply, Wording, with_request
from optmemd.commands.scope import here_if_any
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL
from optmemd.core.text import checked_line, counted
from optmemd.machine.settings import is_eager
from optmemd.memory.summaries import answers as summaries
from optmemd.memory.summaries.answers import Nap
from optmemd.memory.summaries.leases import open_leases
from optmemd.memory.summaries.offers import Offers


class Forgot(TypedDict):
    block: str
    summaries: int


def nap(
    context: Context, answers: list[str], batch: bool = False, allow_secret: bool = False
) -> summaries.Nap:
    if not answers:
        return _ask(context, batch)
    pairs = pairs_in(context, answers)
    if context.request.is_agent_call and not context.project and not context.scope.names:
        _require_not_the_projects(context, [name for name, _ in pairs])
    result = summaries.answer(
        context.memory,
        context.session,
        pairs,
        is_single=len(answers) == 2,
        wants_batch=batch,
        allow_secret=allow_secret,
    )
    if context.project and not result["request"] and not is_eager():
        with suppress(MemoError, OSError):  # a session in a project is shown the global memory too
            context.library.global_memory.refresh()
            result["request"] = Offers(
                context.library.global_memory, context.session
            ).after_answer()
    return result


def _ask(context: Context, batch: bool) -> summaries.Nap:
    """A batch is for the caller's wake: first for its project, and then for the global memory."""
    if batch and context.request.is_agent_call and context.scope == Scope():
        context = here_if_any(context)
        context.memory.refresh()
    result = summaries.ask(context.memory, context.session, batch)
    if batch and context.project and not result["request"] and not is_eager():
        context.library.global_memory.refresh()
        return summaries.ask(context.library.global_memory, context.session, batch)
    return result


def _require_not_the_projects(context: Context, names: list[str]) -> None:
    """Refuses an answer that has lost its project's name, lest it become a global summary."""
    if not (project := here_if_any(context).project):
        return
    with open_leases(project.store) as leases:
        asked = [block for block in leases if str(block) in names]
    with open_leases(context.memory.path) as leases:
        if strays := [block for block in asked if block not in leases]:
            raise MemoError(
                f"Nothing was saved: the request was for {project.name}:{strays[0]}. Write that, "
                f"or {GLOBAL}:{strays[0]} for the global memory's block."
            )


def forget(context: Context, block: str) -> Forgot:
    target = Block.parse(block)
    dropped = summaries.forget(context.memory, context.session, target)
    return {"block": context.memory.id_of(target), "summaries": dropped}


def rewrite(context: Context, block: str, text: str, allow_secret: bool = False) -> Forgot:
    memory, target = context.memory, Block.parse(block)
    line = checked_line(context.text(text), memory.config.entry_chars, "summary", allow_secret)
    return {"block": memory.id_of(target), "summaries": summaries.rewrite(memory, target, line)}


def render_nap(result: Nap, wording: Wording) -> Reply:
    endings = {"saved": "saved.", "settled": "is already settled."}
    answers, request = result["answers"], result["request"]
    lines = [f"{a['block']} {endings[a['outcome']]}" for a in answers if not a["error"]]
    errors = "".join(f"{a['block']} was not saved. {a['error']}\n" for a in answers if a["error"])
    if not request and not errors:
        lines.append("Nothing left to compress.")
    text = with_request("\n".join(lines), request, wording).lstrip()
    return Reply(1 if errors else 0, text and text + "\n", errors)


def render_forget(result: Forgot, wording: Wording) -> str:
    dropped = counted(result["summaries"], "summary", "summaries")
    return f"Forgot {dropped}: {result['block']} and what was built on it. {wording.run('nap')}"


def render_rewrite(result: Forgot, wording: Wording) -> str:
    above = counted(result["summaries"], "summary", "summaries")
    dropped = f" Dropped {above} built on it, to be written again." if result["summaries"] else ""
    return f"Rewrote {result['block']}.{dropped}"
