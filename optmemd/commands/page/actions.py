"""What a person does on the page. Each is a command, run only if its subject is as they saw it."""

from contextlib import nullcontext
from typing import NamedTuple, TypedDict

from optmemd.commands.context import Context
from optmemd.commands.dispatch import execute_for_result, prepare
from optmemd.commands.page.screens import scope_flags, stamp_of, stamp_of_block, stamp_of_note
from optmemd.commands.reply import Reply
from optmemd.commands.table import COMMANDS, open_to
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL
from optmemd.core.text import is_number, quoted
from optmemd.memory.change import changing
from optmemd.memory.lines import marked_line
from optmemd.memory.marks.corrections import require_note
from optmemd.memory.memory import Memory
from optmemd.sync.replica.conflicts import conflicts


class Action(NamedTuple):
    name: str
    ids: list[str]  # of notes or a block, without the project's name
    stamps: list[str]  # one for each id, or none to skip the comparison
    text: str = ""
    choice: str = ""  # where to move to, or the version to keep
    allow_secret: bool = False


class Done(TypedDict):
    message: str
    result: object  # the command's JSON


class ChangedMeanwhile(MemoError):
    pass


def perform(context: Context, action: Action) -> Done:
    argv = _command_line(context, action)
    stdin = action.text.encode(errors="replace")
    context = context._replace(request=context.request._replace(argv=argv, stdin=stdin))
    call = prepare(context.request)
    if isinstance(call, Reply):
        raise MemoError(call.err.strip())
    with nullcontext() if call.command.locks_catalog else changing(context.memory):
        _require_unchanged(context.memory, action)
        reply, result = execute_for_result(call, context)
    if reply.code:
        raise MemoError(reply.err.strip())
    return {"message": reply.out.strip(), "result": result}


def _command_line(context: Context, action: Action) -> list[str]:
    """The command that does it. Text goes by stdin, so that none is taken for an option."""
    name = "review" if action.name == "fine" else action.name
    if name not in open_to("page") or action.name == "review":
        raise MemoError(f"The page has no action {quoted(action.name)}.")
    ids = [each if is_number(each) else str(Block.parse(each)) for each in action.ids]
    if name == "move":
        to = "--global" if action.choice == GLOBAL else f"--project={action.choice}"
        return [name, *(f"{context.memory.project or GLOBAL}:{each}" for each in ids), to]
    argv = [name, *scope_flags(context)]
    if name == "review":
        return [*argv, "fine", *ids, "-n", "0"]
    if name == "resolve" and action.choice:
        return [*argv, *ids, f"--keep={action.choice}"]
    if COMMANDS[name].reads_stdin:
        return [*argv, *ids, "-", *["--allow-secret"] * action.allow_secret]
    return [*argv, *ids, *["--yes"] * (name == "redact")]


def _require_unchanged(memory: Memory, action: Action) -> None:
    for name, stamp in zip(action.ids, action.stamps, strict=False):
        if stamp != _stamp_now(memory, name, is_conflict=action.name == "resolve"):
            prefix = f"{memory.project}:" if memory.project else ""
            raise ChangedMeanwhile(f"#{prefix}{name} changed meanwhile, so nothing was done.")


def _stamp_now(memory: Memory, name: str, is_conflict: bool) -> str:
    subject = int(name) if is_number(name) else Block.parse(name)
    if is_conflict:
        found = (each for each in conflicts(memory) if each["block"] == memory.id_of(subject))
        return stamp_of(next(found, None))
    if isinstance(subject, Block):
        require_note(memory, subject.end - 1)
        return stamp_of_block(memory, subject)
    require_note(memory, subject)
    return stamp_of_note(marked_line(memory, subject))
