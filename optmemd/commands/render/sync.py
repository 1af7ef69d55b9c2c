"""Output of the sync commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optmemd.commands.render.wording import Wording
from optmemd.core.text import counted, harmless

if TYPE_CHECKING:
    from optmemd.commands.sync.conflicts import Resolved
    from optmemd.commands.sync.sync import Encrypted, Key, Started
    from optmemd.sync.replica.conflicts import Conflict
    from optmemd.sync.rounds import FullRound
    from optmemd.sync.status import SyncStatus


def started(result: Started, wording: Wording) -> str:
    folder, round = result["folder"], result["round"]
    if result["dry_run"]:
        preview = (
            f"Joining {folder} would take in {counted(round['notes_in'], 'note')} and add "
            f"{counted(round['notes_out'], 'note')} to it. Nothing was changed."
        )
        return "\n".join([preview, *round["problems"]])
    lines = [
        f"{'Syncing through' if result['is_new'] else 'Joined'} {folder}.",
        finished(round, wording),
    ]
    if result["is_new"]:
        option = " --key-file FILE" if result["key_file"] else ""
        lines.append(f"On each other machine, run: memo sync join FOLDER{option}")
        lines += _where_the_key_is(result["key_file"])
    elif not result["encrypted"]:
        lines.append("The folder is not encrypted. memo sync encrypt changes that.")
    return "\n".join(lines)


def encrypted(result: Encrypted, wording: Wording) -> str:
    state = "encrypted already, with the same key" if result["was_encrypted"] else "encrypted"
    lines = [f"{result['folder']} is {state}.", *_where_the_key_is(result["key_file"])]
    if result["was_encrypted"] and not result["had_plain_files"]:
        return "\n".join([*lines, *result["problems"]])
    if left := result["plain_files"]:
        lines.append(
            f"It still has {counted(left, 'plain file')} that this machine has not taken in. Each "
            "goes when the machine that wrote it runs memo sync join."
        )
    else:
        lines.append("Its plain files are deleted.")
    lines.append("Out of reach: the copies in your sync tool's trash and version history.")
    return "\n".join([*lines, *result["problems"]])


def key(result: Key, wording: Wording) -> str:
    return result["key"] or "\n".join(_where_the_key_is(result["key_file"]))


def _where_the_key_is(key_file: str | None) -> list[str]:
    if not key_file:
        return []
    return [
        f"The key is in {key_file}. Keep a copy away from this machine, outside the synced folder: "
        "without it nobody can read the folder."
    ]


def finished(result: FullRound, wording: Wording) -> str:
    summary = (
        f"Took in {counted(result['notes_in'], 'note')} and "
        f"{counted(result['summaries_in'], 'summary', 'summaries')}. "
        f"Published {counted(result['notes_out'], 'note')}."
    )
    counts = _conflict_counts(result["conflicts"], result["project_conflicts"], wording)
    return "\n".join([summary, *result["problems"], *counts])


def status(result: SyncStatus, wording: Wording) -> str:
    if not result["enabled"]:
        return "\n".join(["Sync is off for this memory.", *result["problems"]])
    encrypted = ", encrypted" if result["encrypted"] else ""
    lines = [f"Syncing through {result['folder']}{encrypted}."]
    for machine in result["machines"]:
        state = f"last heard from {machine['last_heard']}"
        if machine["this_machine"]:
            state = f"this machine, {result['unpublished']} unpublished"
        elif machine["awaited"]:
            state += ", a segment awaited"
        notes = counted(machine["notes"], "note")
        lines.append(f"  {harmless(machine['name'])} ({machine['id']}): {notes}, {state}")
    if projects := result["projects"]:
        private = sum(project["private"] for project in projects)
        unpublished = counted(sum(project["unpublished"] for project in projects), "note")
        lines.append(
            f"Projects: {len(projects) - private} synced, {private} private, "
            f"{unpublished} unpublished."
        )
    in_projects = sum(project["conflicts"] for project in projects)
    counts = _conflict_counts(result["conflicts"], in_projects, wording)
    return "\n".join([*lines, *result["problems"], *counts])


def conflicts(result: list[Conflict], wording: Wording) -> str:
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


def resolved(result: Resolved, wording: Wording) -> str:
    return f"{result['block']} resolved: {harmless(result['text'])}"


def _conflict_counts(count: int, in_projects: int, wording: Wording) -> list[str]:
    lines = [f"{counted(count, 'conflict')}. {wording.run('conflicts')}"] if count else []
    if in_projects:
        advice = wording.run("conflicts --all")
        lines.append(f"{counted(in_projects, 'conflict')} in projects. {advice}")
    return lines
