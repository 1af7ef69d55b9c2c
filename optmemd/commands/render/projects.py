"""Output of the commands that manage projects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optmemd.commands.render.wording import Wording
from optmemd.core.lines import format_line, name_of
from optmemd.core.names import GLOBAL
from optmemd.core.text import counted, harmless

if TYPE_CHECKING:
    from optmemd.commands.notes.move import Moved
    from optmemd.commands.projects import Listed


def listed(result: list[Listed], wording: Wording) -> str:
    if not result:
        return (
            f"No projects yet. In a repository, start one with: {wording.offer('note --here TEXT')}"
        )
    rows = [("Project", "Notes", "Last used", "Folder")]
    for project in result:
        folder = harmless(project["folder"] or "not used on this machine")
        remarks = [remark for remark in ("here", "private") if project.get(remark)]
        if remarks:
            folder += f" ({', '.join(remarks)})"
        rows.append((project["name"], str(project["notes"]), project["last_used"] or "", folder))
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{row[0]:<{width}}  {row[1]:>7}  {row[2]:<10}  {row[3]}" for row in rows)


def moved(result: Moved, wording: Wording) -> str:
    destination, notes = result["destination"], result["notes"]
    if not notes:
        return "No match."
    where = {GLOBAL: "the global memory", None: "a new project"}.get(destination, destination)
    if result["dry_run"]:
        lines = [format_line(note["line"]) for note in notes]
        lines.append(f"Would move {counted(len(notes), 'note')} to {where}. Nothing was changed.")
    else:
        prefix = "" if destination == GLOBAL else f"{destination}:"
        lines = [f"Moved {counted(len(notes), 'note')} to {where}."]
        lines += [f"#{name_of(note['line'])} is now #{prefix}{note['to']}." for note in notes]
    return "\n".join([*lines, *result["warnings"]])
