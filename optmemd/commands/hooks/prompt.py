"""hook prompt and hook tool: bring the notes and the reminder that an event calls for."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypedDict

from optmemd.commands.checkouts import former_paths, plea_bytes, plea_to_correct
from optmemd.commands.context import Context
from optmemd.commands.hooks.held import held_notes
from optmemd.commands.reply import Wording, labelled
from optmemd.commands.scope import in_folder, memories_of_files, session_memories
from optmemd.core.errors import MemoError
from optmemd.core.names import split_id
from optmemd.core.results import Line
from optmemd.harnesses.events import SETTING_FOR, Event, event_of
from optmemd.harnesses.registry import HARNESSES
from optmemd.lessons.reminders import Tally
from optmemd.machine.settings import Settings, load_settings
from optmemd.memory.memory import Memory
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.hooks.already_shown import AlreadyShown, HookCall
from optmemd.retrieval.hooks.delivery import Delivery, to_deliver
from optmemd.retrieval.hooks.files import notes_about
from optmemd.retrieval.hooks.passages import passages_of
from optmemd.retrieval.hooks.prompt import notes_for
from optmemd.retrieval.hooks.subjects import Choice, with_parts

_SUBJECTS = {
    "prompt": "may bear on this prompt",
    "error": "may explain this error",
    "file": "are about this file",
    "command": "are meant for this command",
}
_REMINDERS = {
    "said": "If the user has just corrected you or set a rule that will hold in later sessions, "
    "save it now",
    "fixed": "This command failed repeatedly and now works. If the cause would trip up a later "
    "session, save it with the fix",
    "long": "This long session has saved nothing. If it has settled something that a later one "
    "would need and cannot read in the code, save that",
}


class HookReply(TypedDict):
    kind: str
    lines: list[Line]
    more: list[str]  # the ids of notes that did not fit
    held: list[Line]  # for a command that nothing has refused
    reminder: str | None
    event_name: str
    reply: str


def hook(context: Context, reply: str = "json") -> HookReply:
    result = HookReply(
        kind="", lines=[], more=[], held=[], reminder=None, event_name="", reply=reply
    )
    with suppress(Exception):  # status and doctor tell what ails the memory
        event, settings = event_of(context.request.stdin), load_settings()
        if not event:
            return result
        result["kind"], result["event_name"] = event.kind, event.name
        if context.host.has_model and event.text:
            _start_model_on(event.text, settings)
        if event.saved and event.session:
            _remember_saved(in_folder(context, event.folder), event)
        if event.command and settings.flag(SETTING_FOR["command"]):
            result["held"] = held_notes(context, event)
        kept = AlreadyShown(context.library.root)
        placed = cache(lambda: in_folder(context, event.folder))
        tally = _tally(context, event, kept, placed) if event.reminds(settings) else None
        reminder = _reminder(context, tally.occasion) if tally and tally.occasion else ""
        if event.kind != "command" and settings.flag(SETTING_FOR[event.kind]):
            lines, _, result["more"] = _delivery(
                placed(), event, kept, settings, len(reminder.encode())
            )
            result["lines"] = [line for line in lines if line not in result["held"]]
        if tally and not context.session.has_expired:
            tally.save()
            result["reminder"] = reminder or None
    return result


def _start_model_on(text: str, settings: Settings) -> None:
    """It takes longest, so all else is done meanwhile."""
    from optmemd.retrieval.embedding.status import lazy_meaning

    with suppress(MemoError, OSError):  # words still answer
        for passage in passages_of(text)[:1]:
            lazy_meaning([], settings).expect(passage, is_query=True)


def _tally(
    context: Context, event: Event, kept: AlreadyShown, placed: Callable[[], Context]
) -> Tally | None:
    if context.request.readonly or not os.access(context.library.root, os.W_OK):
        return None
    return Tally(kept, event, cache(lambda: session_memories(placed())))


def _reminder(context: Context, occasion: str) -> str:
    command = f"{context.request.memo} note --here '<the lesson>' --when '<the request or symptom>'"
    return f"Worth a note? {_REMINDERS[occasion]}: {command}. If not, go on without a word on this."


def switched_off() -> list[str]:
    """The settings that keep a hook from adding notes."""
    settings = load_settings()
    return [name for name in SETTING_FOR.values() if not settings.flag(name)]


def _remember_saved(context: Context, event: Event) -> None:
    """Gemini CLI tells a command nothing of its session, so the note's origin cannot."""
    owners = {memory.project: owner for owner, memory in session_memories(context).items()}
    notes = [(owners[name], int(n)) for name, n in map(split_id, event.saved) if name in owners]
    AlreadyShown(context.library.root).give(event.session, notes)


def choices_for(
    context: Context, event: Event, settings: Settings
) -> tuple[list[Choice], dict[str, Memory], bool]:
    """The notes that an event calls for, their memories, and whether meaning was used."""
    memories = memories_of_files(context, event.files)
    with Corpus(list(memories.values())) as corpus:
        meaning = None
        if event.kind == "file":
            files = [*event.files, *former_paths(context, event.files)]
            choices = notes_about(corpus, files, context.request.cwd)
        else:
            if context.host.has_model:
                from optmemd.retrieval.embedding.status import meaning_of

                meaning, _ = meaning_of(corpus.memories, settings, corpus.lagging)
            choices = notes_for(corpus, meaning, event.text, event.kind)
        choices = with_parts(corpus, meaning, choices)
    for store in corpus.lagging:
        context.host.request_indexing(store)
    return choices, memories, bool(meaning)


def _delivery(
    context: Context, event: Event, kept: AlreadyShown, settings: Settings, reminder_bytes: int
) -> Delivery:
    project = context.project.id if context.project else ""
    choices, memories, with_meaning = choices_for(context, event, settings)
    shown = choices and kept.shown_to(event.session, event.context_since)
    nothing, spared = Delivery([], [], []), (plea_bytes(context), reminder_bytes)
    delivery = to_deliver(choices, memories, event.kind, shown, *spared) if shown else nothing
    if context.session.has_expired:  # nobody waits for these any more
        return nothing
    added = delivery.added
    if added and event.session:
        kept.give(event.session, [(each.project, each.note_id) for each in added])
    if added or event.kind == "prompt":
        kept.record(HookCall(round(time.time(), 1), event.kind, project, with_meaning, added))
    return delivery


def render(result: HookReply, wording: Wording) -> str:
    parts = [("command", result["held"]), (result["kind"], result["lines"])]
    text = "\n".join(labelled(lines, _SUBJECTS[kind]) for kind, lines in parts if lines)
    if result["more"]:
        ids = " ".join(f"#{each}" for each in result["more"])
        text += f"\nMore did not fit: {ids}. Read each with: {wording.memo} show ID"
    text = "\n".join([text, *plea_to_correct([*result["held"], *result["lines"]], wording)])
    text = "\n".join(filter(None, [text, result["reminder"]]))
    if not text or result["reply"] == "text":
        return text
    if (harness := HARNESSES.get(result["reply"])) and harness.wrap_notes:
        return harness.wrap_notes(text, result["event_name"])
    output = {"hookEventName": result["event_name"], "additionalContext": text}
    return json.dumps({"hookSpecificOutput": output}, ensure_ascii=False)
