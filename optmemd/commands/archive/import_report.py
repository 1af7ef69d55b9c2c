"""Output of import."""

from collections import Counter

from optmemd.commands.reply import Wording
from optmemd.core.lines import format_line
from optmemd.core.text import counted
from optmemd.importers.report import Details, Imported, PartImported, SkippedItem

_MOST_NAMED = 20  # a dry run names all


def render(result: Imported, wording: Wording) -> str:
    details = result.get("details")
    if details and not details["sources"] and not details["skipped"]:
        return "Found no other tool's memory in its usual place. import PATH reads any other."
    if "would_save" in result:
        notes = (
            f"{note['project'] or 'global'}: {note['date']} {note['text']}"
            for note in result["would_save"]
        )
        return "\n".join([*notes, preview(result, wording), "Dry run: nothing was saved."])
    if result.get("unconfirmed"):
        return f"{preview(result, wording)}\nNothing was saved. To import them, add --yes."
    count, first = result["imported"], result["first_id"]
    total = sum(part["imported"] for part in details["parts"]) if details else count
    ids = f", {wording.id(first)} to {wording.id(first + count - 1)}" if total == count > 0 else ""
    headline = wording.with_notice(f"Imported {total} memories{ids}.")
    return "\n".join([headline, *_remarks(result, wording, is_done=True)])


def preview(result: Imported, wording: Wording) -> str:
    details = result.get("details")
    total = sum(part["imported"] for part in details["parts"]) if details else result["imported"]
    headline = wording.with_notice(f"Would import {total} memories.")
    return "\n".join([headline, *_remarks(result, wording, is_done=False)])


def _remarks(result: Imported, wording: Wording, is_done: bool) -> list[str]:
    most = None if "would_save" in result else _MOST_NAMED
    details, lines = result.get("details"), []
    if details:
        lines += _details(details, wording, most)
    elif present := result["already_present"]:
        lines.append(f"{counted(present, 'line was', 'lines were')} in the memory already.")
    if erased := result.get("erased"):
        lines.append(f"Left out {counted(erased, 'line')} that this store has erased or moved.")
    for project in result["projects"]:
        if project["imported"] is None:
            lines.append(f"Left out {project['name']}, which was removed from this memory.")
        elif not details:
            verb = "Imported" if is_done else "Would import"
            lines.append(f"{verb} {project['imported']} memories into {project['name']}.")
    if in_future := result["in_future"]:
        lines.append(
            f"{counted(len(in_future), 'note is', 'notes are')} dated in the future, and so not "
            "counted as recent. amend saves a note again under today's date."
        )
        lines += (f"  {format_line(line)}" for line in in_future[:most])
    titles = result["skipped"]
    lines += (f"Skipped line {each['line']}, a title: '{each['text']}'" for each in titles[:most])
    if more := len(titles) - len(titles[:most]):
        lines.append(f"Skipped {counted(more, 'more title')}.")
    return lines + _doubts(result, most)


def _doubts(result: Imported, most: int | None) -> list[str]:
    lines = []
    if numbers := result.get("lines_with_columns"):
        named = ", ".join(map(str, numbers[:most])) + (", …" if numbers[:most] != numbers else "")
        lines.append(
            f"What looks like a further column stays in the note of line {named}. To leave it "
            "out, give the file a header such as 'date,text,tags'."
        )
    if kind := result.get("project_kind"):
        lines.append(
            "This file belongs to a project, but dated lines go to the global memory. "
            f"--from {kind} reads it into that project, and move takes saved notes there."
        )
    return lines


def _details(details: Details, wording: Wording, most: int | None) -> list[str]:
    sources = details["sources"]
    lines = [
        f"  from {each['path']} ({each['kind']}): {counted(each['items'], 'item')}"
        for each in sources[:most]
    ]
    if more := len(sources) - len(sources[:most]):
        lines.append(f"  from {counted(more, 'more source')}")
    lines += map(_part, details["parts"])
    if details["not_chosen"]:
        names = ", ".join(name or "the global memory" for name in details["not_chosen"])
        lines.append(f"Left out, since a flag chose one memory: {names}.")
    if undated := details["undated"]:
        its = "note has no date of its own, and takes its"
        their = "notes have no date of their own, and take their"
        lines.append(f"{counted(undated, its, their)} file's.")
    lines += _skips(details["skipped"], most)
    if any(part["needs_link"] for part in details["parts"]):
        lines.append(
            "No session wakes with a project that has no folder. To give it one: "
            f"{wording.memo} projects link NAME FOLDER"
        )
    if any(part["needs_link"] and part["is_new"] and part["private"] for part in details["parts"]):
        lines.append(
            "Notes whose folder cannot be told may be from a private place, so their projects "
            f"start private. To open one: {wording.memo} projects private NAME --off"
        )
    return lines


def _skips(skipped: list[SkippedItem], most: int | None) -> list[str]:
    """One place, such as a database's row, can have several for the same reason."""
    counts = Counter((each["file"], each["place"], each["reason"]) for each in skipped)
    named = list(counts.items())[:most]
    lines = []
    for (file, spot, reason), count in named:
        times = f" ({count} times)" if count > 1 else ""
        place = f"{file}, {spot}" if spot else file
        lines.append(f"Skipped {place}: {reason.rstrip('.')}{times}.")
    if more := len(skipped) - sum(count for _, count in named):
        lines.append(f"Skipped {more} more. --dry-run names them all.")
    return lines


def _part(part: PartImported) -> str:
    kind = "new " * part["is_new"] + "private " * part["private"] + "project"
    name = f"{kind} {part['project']}" if part["project"] else "the global memory"
    name += " (no folder)" if part["needs_link"] else ""
    present = f", {part['already_present']} known already" if part["already_present"] else ""
    folder = f", for {part['folder']}" if "folder" in part else ""
    return f"  into {name}: {part['imported']} new{present}{folder}"
