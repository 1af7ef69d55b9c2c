"""What a person does on the page. Each is a command, run only if its subject is as they saw it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from typing import NamedTuple, NotRequired, TypedDict

from optmemd.commands.context import Context
from optmemd.commands.notes.triggers import typed_triggers
from optmemd.commands.page.calls import call_of, run, scope_flags, share_command, whole_number
from optmemd.commands.page.screens import in_memory
from optmemd.commands.page.stamps import (
    ChangedMeanwhile,
    require_unchanged,
    stamp_of,
    stamp_of_note,
)
from optmemd.commands.projects import list_projects
from optmemd.commands.scope import means_a_private_memory
from optmemd.commands.table import COMMANDS, open_to
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL
from optmemd.core.text import counted, is_number, quoted
from optmemd.memory.change import changing
from optmemd.memory.lines import marked_line
from optmemd.memory.marks.corrections import require_readable, require_standing
from optmemd.memory.memory import Memory
from optmemd.sync.upkeep import sync_now

_VERDICTS = ("fine", "reopen")  # of review


class Action(NamedTuple):
    name: str
    ids: list[str]  # of notes or a block, without the project's name
    stamps: list[str]  # one for each id, or none to skip the comparison
    text: str = ""
    details: Mapping[str, str] = {}  # those to change, of when, files, before and until
    choice: str = ""  # where to move to, the version to keep, or the stamp of a share's preview
    allow_secret: bool = False
    is_warned: bool = False  # that the notes leave a private memory


class Done(TypedDict):
    message: str
    ids: NotRequired[list[int]]  # where the notes are now, if they have new ids
    undo: NotRequired[tuple[str, dict[str, object]]]  # a memory, and an action in it


def perform(context: Context, action: Action) -> Done:
    name = "review" if action.name in _VERDICTS else action.name
    if name not in open_to("page") or action.name == "review":
        raise MemoError(f"The page has no action {quoted(action.name)}.")
    ids = [each if is_number(each) else str(Block.parse(each)) for each in action.ids]
    # A share waits for the network, and has a comparison of its own.
    is_unlocked = COMMANDS[name].locks_catalog or name == "share" or context.request.readonly
    with nullcontext() if is_unlocked else changing(context.memory):
        for each, stamp in zip(ids, action.stamps, strict=False):
            require_unchanged(context.memory, each, stamp, is_conflict=name == "resolve")
        done = _PERFORMERS.get(name, _plain)(context, action._replace(ids=ids))
    if not context.host.servers.ping_daemon():  # which would publish it
        sync_now(context.memory)
    return done


def _plain(context: Context, action: Action) -> Done:
    """Text goes by stdin, so that none is taken for an option."""
    name, words = action.name, [*scope_flags(context), *action.ids]
    if name in _VERDICTS:
        name, words = "review", [name, *words, "-n", "0"]
    elif name == "resolve" and action.choice:
        words.append(f"--keep={action.choice}")
    elif COMMANDS[name].reads_stdin:
        words += ["-", *["--allow-secret"] * action.allow_secret]
    elif name == "redact":
        words.append("--yes")
    return {"message": run(context, [name, *words], action.text)[0]}


def _save(context: Context, action: Action) -> Done:
    """A new note or an amendment. If only cues, files or commands differ, the note keeps its id."""
    memory, details = context.memory, action.details
    argv = [action.name, *scope_flags(context), *action.ids, "-"]
    argv += ["--allow-secret"] * action.allow_secret
    if details.get("until") or ("until" in details and action.ids):
        argv.append(f"--until={details['until'] or 'never'}")
    note_id = call_of(context, argv).arguments.get("id")
    lists = [(details[each],) if each in details else () for each in ("when", "files", "before")]
    triggers = typed_triggers(
        _in_its_folder(context), lists[0], lists[1], lists[2], action.allow_secret
    )
    if note_id is not None:
        require_readable(memory, note_id)
        require_standing(memory, note_id)
    if note_id is None or "until" in details or marked_line(memory, note_id)["text"] != action.text:
        said, saved = run(context, argv, action.text)
        first, *rest = said.splitlines()
        message = "\n".join([first, *(each for each in rest if each.startswith("Similar: "))])
        note_id = saved["id"]
    else:
        message = f"Saved the details of #{memory.id_of(note_id)}."
    if triggers:
        with changing(memory, needs_state=False) as change:
            change.set_details(note_id, triggers)
    return {"message": message, "ids": [note_id]}


def _in_its_folder(context: Context) -> Context:
    """So that a file is named from the project's root."""
    name = context.project.own.name if context.project else None
    folders = (each["folder"] for each in list_projects(context) if each["name"] == name)
    folder = next(folders, "") if name else ""
    return context._replace(request=context.request._replace(cwd=folder or ""))


def _retract(context: Context, action: Action) -> Done:
    memory, before = context.memory, context.memory.corrections.retracted
    done = _one_by_one(context, action, "Retracted")
    if withdrawn := memory.corrections.retracted - before:  # with their earlier copies
        done["undo"] = _undoing("restore", memory, sorted(withdrawn))
    return done


def _restore(context: Context, action: Action) -> Done:
    return _one_by_one(context, action, "Restored")


def _one_by_one(context: Context, action: Action, verb: str) -> Done:
    if len(ids := sorted({whole_number(each, "id") for each in action.ids})) < 2:
        return _plain(context, action)
    for each in ids:
        _plain(context, action._replace(ids=[str(each)]))
    return {"message": f"{verb} {counted(len(ids), 'note')}."}


def _move(context: Context, action: Action) -> Done:
    source, target = context.memory.project or GLOBAL, in_memory(context, action.choice)
    goes_public = means_a_private_memory(context) and not means_a_private_memory(target)
    if goes_public and not action.is_warned:
        raise MemoError(f"{source} is private, and {action.choice} is not. Nothing was moved.")
    first_new = target.memory.log.count
    ids = [f"{source}:{each}" for each in action.ids]
    _, moved = run(context, ["move", *ids, *scope_flags(target), "--yes"])
    new_ids = {str(each["line"]["first"]): each["to"] for each in moved["notes"]}
    there = [new_ids[each] for each in action.ids if each in new_ids]
    where = target.memory.project or "the global memory"
    said = [f"Moved {counted(len(new_ids), 'note')} to {where}.", *moved["warnings"]]
    done = Done(message="\n".join(said), ids=there)
    if min(new_ids.values()) >= first_new:  # or moving them back would take a note that was there
        target.memory.refresh()
        done["undo"] = _undoing("move", target.memory, there, choice=source, is_warned=True)
    return done


def _share(context: Context, action: Action) -> Done:
    argv = share_command(context, action.ids)
    _, preview = run(context, [*argv, "--dry-run"])
    if stamp_of(preview) != action.choice:
        raise ChangedMeanwhile("What would be shared has changed, so nothing was. Look again.")
    return {"message": run(context._replace(agreed=preview["changes"]), [*argv, "--yes"])[0]}


def _undoing(
    name: str, memory: Memory, note_ids: Iterable[int], **more: object
) -> tuple[str, dict[str, object]]:
    stamps = {str(each): stamp_of_note(memory, each) for each in note_ids}
    action = {"name": name, "ids": list(stamps), "stamps": list(stamps.values()), **more}
    return memory.project or GLOBAL, action


_PERFORMERS: dict[str, Callable[[Context, Action], Done]] = {
    "note": _save,
    "amend": _save,
    "retract": _retract,
    "restore": _restore,
    "move": _move,
    "share": _share,
}
