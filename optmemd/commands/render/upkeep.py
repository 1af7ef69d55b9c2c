"""Output of the commands that correct, erase, check and export."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optmemd.commands.render.requests import with_request
from optmemd.commands.render.wording import Reply, Wording
from optmemd.core.lines import format_line
from optmemd.core.names import split_id
from optmemd.core.origins import Origin, in_words
from optmemd.core.text import counted, harmless

if TYPE_CHECKING:
    from optmemd.commands.notes.correct import Marked, Pins, Shown
    from optmemd.commands.notes.redact import Redacted
    from optmemd.commands.upkeep.check import Checked, CheckedMemory
    from optmemd.core.archive import Entry


def marked(result: Marked, wording: Wording) -> str:
    note = wording.id(result["id"])
    later = ", ".join(map(wording.id, result.get("was_replaced_by", ())))
    done = {
        "amend": f"Saved as {note}. It replaces {wording.id(result['replaces'])}.",
        "retract": f"Retracted {note}.",
        "restore": f"Restored {note}." + (f" It no longer gives way to {later}." if later else ""),
        "pin": f"Pinned {note}. Every wake shows it in full.",
        "unpin": f"Unpinned {note}.",
    }[result["action"]]
    if until := result.get("until"):
        done += f" {wording.last_day(until)}"
    if copies := ", ".join(map(wording.id, result.get("copies", ()))):
        done += f" The same text in {copies} went with it."
    if copies := ", ".join(map(wording.id, result.get("later_copies", ()))):
        done += f" The same text was saved again later, and still stands, as {copies}."
    return with_request(done, result.get("request"), wording)


def shown(result: Shown, wording: Wording) -> str:
    lines = list(map(format_line, result["lines"]))
    if origin := result["origin"]:
        lines.append(f"Origin of {wording.id(result['id'])}: {in_words(Origin(**origin))}.")
    return "\n".join(lines)


def pins(result: Pins, wording: Wording) -> str:
    return "\n".join(map(format_line, result["lines"])) or "No note is pinned."


def redacted(result: Redacted, wording: Wording) -> Reply:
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
    text = "".join(f"{line}\n" for line in [*lines, result["sync_problem"]] if line)
    if not result["unfinished"]:
        return Reply(0, text)
    warning = (
        "The text is hidden, but the erasure is unfinished, and a file may still hold it. "
        f"The next write tries again.\n{result['unfinished']}\n"
    )
    return Reply(1, text, warning)


def checked(result: Checked, wording: Wording) -> Reply:
    lines, projects = _findings(result, ""), result["projects"]
    for name, project in projects.items():
        lines += _findings(project, f"{name}: ")
    lines += map(harmless, result["notices"])
    damaged = [name for name, project in projects.items() if project["damage"]]
    if not result["damage"] and not damaged:
        held = counted(result["memories"], "memory", "memories")
        if projects:
            notes = sum(project["memories"] for project in projects.values())
            held += f", nor in {notes} more in {counted(len(projects), 'project')}"
        return Reply(0, "\n".join([*lines, f"No damage in {held}."]) + "\n")
    if len(damaged) == 1 and not result["damage"]:
        wording = wording._replace(project=damaged[0])
    advice = (
        wording.run("check --repair") if result["repairs"] is None else "A repair cannot mend it."
    )
    return Reply(1, "\n".join(lines) + "\n", f"Damage was found. {advice}\n")


def _findings(result: CheckedMemory, label: str) -> list[str]:
    lines = [label + repair for repair in result["repairs"] or []]
    for secret in result["secrets"]:
        remedy = "forget" if "-" in split_id(secret["id"])[1] else "redact"
        lines.append(
            f"#{secret['id']} seems to hold {secret['kind']}: memo {remedy} {secret['id']}"
        )
    return lines + [label + harmless(damage["message"]) for damage in result["damage"]]


def exported(entry: Entry, wording: Wording) -> str:
    return f"{entry['date']} {harmless(entry['text'])}\n" if entry["type"] == "note" else ""
