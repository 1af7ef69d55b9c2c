"""Output of import."""

from optmemd.commands.render.wording import Wording
from optmemd.core.lines import format_line
from optmemd.core.text import counted
from optmemd.importers.report import Details, Imported, PartImported

_MOST_NAMED = 20  # a dry run names all


def imported(result: Imported, wording: Wording) -> str:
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
    return lines


def _details(details: Details, wording: Wording, most: int | None) -> list[str]:
    sources, skipped = details["sources"], details["skipped"]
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
    for each in skipped[:most]:
        place = ", ".join(filter(None, [each["file"], each["place"]]))
        lines.append(f"Skipped {place}: {each['reason'].rstrip('.')}.")
    if more := len(skipped) - len(skipped[:most]):
        lines.append(f"Skipped {more} more. --dry-run names them all.")
    if any(part["needs_link"] for part in details["parts"]):
        lines.append(
            "No session wakes with a project that has no folder. To give it one: "
            f"{wording.memo} projects link NAME FOLDER"
        )
    return lines


def _part(part: PartImported) -> str:
    kind = "new project" if part["is_new"] else "project"
    name = f"{kind} {part['project']}" if part["project"] else "the global memory"
    name += " (no folder)" if part["needs_link"] else ""
    present = f", {part['already_present']} known already" if part["already_present"] else ""
    return f"  into {name}: {part['imported']} new{present}"
