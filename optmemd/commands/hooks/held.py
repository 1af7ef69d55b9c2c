"""The notes that are held in front of a shell command."""

import time

from optmem_client import may_be_held
from optmemd.commands.context import Context
from optmemd.commands.scope import in_folder, session_memories
from optmemd.core.results import Line
from optmemd.harnesses.events import Event
from optmemd.memory.lines import marked_line
from optmemd.memory.triggers.bindings import bound_notes
from optmemd.memory.triggers.shell import commands_in, pattern_of, runs
from optmemd.retrieval.hooks.already_shown import Added, AlreadyShown, HookCall

_MOST_NOTES = 20  # that always fit in what a harness takes from a hook


def held_notes(context: Context, event: Event, must_be_remembered: bool = False) -> list[Line]:
    """Those that the session does not have. It then counts as having all, so a retry finds none."""
    if not may_be_held(context.request.stdin, context.library.root):
        return []
    context, commands = in_folder(context, event.folder), commands_in(event.command)
    project, kept = (
        context.project.id if context.project else "",
        AlreadyShown(context.library.root),
    )
    shown = kept.shown_to(event.session, event.context_since)
    found = {
        (owner, note_id): memory.checked(marked_line(memory, note_id))
        for owner, memory in reversed(session_memories(context).items())
        for note_id, patterns in bound_notes(memory, "before").items()
        if any(runs(commands, pattern_of(pattern)) for pattern in patterns)
        and not shown.has(owner, memory, note_id)
    }
    if not found or context.session.has_expired:
        return []
    if event.session:
        kept.give(event.session, found)
    if (
        must_be_remembered
        and found.keys() - kept.shown_to(event.session, event.context_since).notes
    ):
        return []
    added = [Added(owner, note_id, []) for owner, note_id in found][:_MOST_NOTES]
    kept.record(HookCall(round(time.time(), 1), "command", project, False, added))
    return list(found.values())[:_MOST_NOTES]
