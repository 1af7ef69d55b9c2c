"""redact: erase a note's text for good."""

import os
from contextlib import suppress
from typing import TypedDict

from optmemd.commands.context import Context, confirm
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.team import erasure as team_erasure
from optmemd.core.errors import MemoError, explained
from optmemd.core.lines import format_line
from optmemd.core.secrets import secret_in
from optmemd.core.text import counted, harmless
from optmemd.machine import paths
from optmemd.memory.lines import marked_line
from optmemd.memory.redaction import redaction
from optmemd.projects.erasure import finish_erasures, mentions, text_of_redacted
from optmemd.projects.library import Project
from optmemd.projects.moves import places_now
from optmemd.projects.stores import Located
from optmemd.store.erased import Erased, read_erased
from optmemd.sync.upkeep import machines_yet_to_erase, publish_redaction


class Redacted(TypedDict):
    project: str | None
    ids: list[int]
    elsewhere: list[str]  # the copies in other memories
    quoting: list[str]  # notes that hold the text within a longer one, and stay
    unanswered: list[str]  # machines whose subfolder may still hold the text
    sync_problem: str | None
    teams: list[str]  # what became of it in each team that has the text
    unfinished: str | None  # why a file on this machine may still hold it


def redact(context: Context, id: int, only: bool = False, yes: bool = False) -> Redacted:
    context, id = _where_it_lies(context, id)
    memory, root = context.memory, context.library.root
    plan = redaction.plan(memory, id, with_versions=not only)
    if id in memory.corrections.redacted:  # its mark may have come without ERASED.txt's line
        text = text_of_redacted(root, memory.log.body(id), memory.disk)
        plan = plan.with_text(text) if text else plan
    teams = team_erasure.teams_with(context, plan.erased.texts)
    if not yes:
        _confirm(context, id, plan, only, teams)
    was_swept, before = not os.path.exists(paths.unswept_marker(root)), read_erased(root)
    outcome = redaction.redact(memory, plan)
    found, problem = mentions(root, plan.texts, memory.disk), outcome.unfinished
    copies = [each for each in found.copies if each.project != context.project]
    try:
        ours = Erased(before.texts | plan.erased.texts, before.notes)
        is_all_ours = was_swept and ours.covers(read_erased(root))
        holders = {each.project for each in copies} if is_all_ours else None
        finish_erasures(root, memory.disk, holders)
    except (MemoError, OSError) as error:
        problem = problem or explained(error, root)
    sync_problem = publish_redaction(memory)
    in_teams = [team_erasure.erase_for(context, team) for team in teams]
    if not teams:
        in_teams += team_erasure.other_branches_with(context, plan.texts)
        with suppress(MemoError, OSError):  # the erasure holds all the same
            in_teams += team_erasure.restore_the_teams_version(context, id)
    return {
        "project": memory.project,
        "ids": outcome.ids,
        "elsewhere": [each.name for each in copies],
        "quoting": [each.name for each in found.quotes],
        "unanswered": machines_yet_to_erase(memory),
        "sync_problem": sync_problem,
        "teams": in_teams,
        "unfinished": str(problem) if problem else None,
    }


def copies_of(context: Context, plan: redaction.Plan) -> list[str]:
    """The ids of the other notes, in any memory, that would be erased for having such a text."""
    named = {Located(context.project, note_id) for note_id in plan.digests}
    found = mentions(context.library.root, plan.texts, context.library.disk)
    return [each.name for each in found.copies if each not in named]


def _where_it_lies(context: Context, note_id: int) -> tuple[Context, int]:
    memory = context.memory
    if note_id not in memory.corrections.moved:
        return context, note_id
    if not (found := places_now(memory, note_id)):
        raise MemoError(
            f"Nothing was erased: #{memory.id_of(note_id)} was moved to a memory that this machine "
            "does not have. Sync, or redact it on the machine that moved it."
        )
    context = context._replace(project=found[0].project)
    context.memory.refresh()
    return context, found[0].note_id


def _confirm(
    context: Context, note_id: int, plan: redaction.Plan, only: bool, teams: list[Project]
) -> None:
    memory = context.memory
    name, shown = memory.id_of(note_id), []
    for line in (marked_line(memory, each) for each in plan.digests):
        if kind := secret_in(line["text"]):  # it would reach one more transcript
            line["text"] = f"(not shown, since it holds {kind})"
        shown.append(format_line(line))
    copies = [f"#{name}" for name in copies_of(context, plan)]
    what = f"#{name}"
    if others := len(plan.digests) - 1:
        what += f" with {counted(others, 'other version')}"
    if copies:
        what += f" and {counted(len(copies), 'identical copy', 'identical copies')}"
        shown.append(f"The same text is in {', '.join(copies)}.")
    if others:
        shown.append(f"To erase #{name} and keep its other versions, add --only.")
    for team in teams:
        theirs = [f"#{each}" for each in team_erasure.versions_with(team, memory, plan.digests)]
        shown.append(f"{team.name} has {', '.join(theirs)}. This pushes at once, for every member.")
    confirm(f"erase {what}", shown, f"redact {name}{' --only' * only} --yes")


def render(result: Redacted, wording: Wording) -> Reply:
    names = [*map(wording.id, result["ids"]), *(f"#{name}" for name in result["elsewhere"])]
    lines = [
        f"Redacted {', '.join(names)}, and the summaries over it.",
        "Rotate the secret: erasing does not undo exposure.",
        "Out of reach: agents' transcripts, your own backups and exports, and a sync provider's "
        "version history.",
    ]
    if quoting := result["quoting"]:
        named = ", ".join(f"#{name}" for name in quoting[:20]) + ", …" * (len(quoting) > 20)
        lines.append(
            f"Other notes hold the same words within a longer text, and stay: {named}. To erase "
            f"one too: {wording.memo} redact {quoting[0]}"
        )
    if result["unanswered"]:
        machines = harmless(", ".join(result["unanswered"]))
        lines.append(
            f"These machines and their subfolders keep it until they sync: {machines}. Delete the "
            "subfolder of any that is gone for good."
        )
    text = "".join(
        f"{line}\n" for line in [*lines, result["sync_problem"], *result["teams"]] if line
    )
    if not result["unfinished"]:
        return Reply(0, text)
    warning = (
        "The text is hidden, but the erasure is unfinished, and a file may still hold it. "
        f"The next write tries again.\n{result['unfinished']}\n"
    )
    return Reply(1, text, warning)
