"""why: what the hooks added to the latest prompts."""

import time
from collections.abc import Sequence
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.hooks.prompt import switched_off
from optmemd.commands.reply import Wording
from optmemd.commands.scope import all_projects, here_if_any
from optmemd.core.details import detail_lines
from optmemd.core.lines import format_line
from optmemd.core.results import Line
from optmemd.core.text import harmless
from optmemd.memory.details import details_of
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.retrieval.hooks.already_shown import Added, AlreadyShown

_KINDS = {
    "prompt": "A prompt",
    "error": "A failed command",
    "file": "A file",
    "command": "A command",
}


class AddedNote(TypedDict):
    line: Line
    words: list[str]
    details: dict[str, str]  # those that `show` prints


class Explanation(TypedDict):
    time: str
    kind: str
    project: str | None
    with_meaning: bool
    notes: list[AddedNote]


class Explanations(list[Explanation]):
    """In JSON, a plain list."""

    switched_off: Sequence[str] = ()  # settings that explain why some are missing


def why(context: Context, n: int = 5) -> Explanations:
    """The newest first. Unless a flag says otherwise, those in the caller's project."""
    if not context.scope.names:
        context = here_if_any(context)
    projects = {"": None, **{project.id: project for project in all_projects(context)}}
    wanted = projects if context.scope.is_all else [context.project.id if context.project else ""]
    latest = AlreadyShown(context.library.root).latest()
    explanations = Explanations(
        {
            "time": time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(each.time)),
            "kind": each.kind,
            "project": project.name if (project := projects[each.project]) else None,
            "with_meaning": each.with_meaning,
            "notes": [
                added_note(context.library.open(projects[added.project]), added)
                for added in each.added
                if added.project in projects
            ],
        }
        for each in [each for each in latest if each.project in wanted][:n]
    )
    explanations.switched_off = switched_off()
    return explanations


def added_note(memory: Memory, added: Added) -> AddedNote:
    memory.refresh()
    line = marked_line(memory, added.note_id)
    words = [] if "redacted" in line else line["text"].split()
    matched = (words[at].strip("`'\".,;:()!?") for at in added.words if 0 <= at < len(words))
    details = details_of(memory, added.note_id).shown()
    return {"line": line, "words": list(dict.fromkeys(matched)), "details": details}


def render(result: Explanations, wording: Wording) -> str:
    lines = []
    for each in result:
        place = f" in {each['project']}" if each["project"] else ""
        method = "by words and meaning" if each["with_meaning"] else "by words"
        outcome = ":" if each["notes"] else ": nothing was added."
        lines.append(f"{each['time']} {_KINDS[each['kind']]}{place}, {method}{outcome}")
        for note in each["notes"]:
            lines.append(f"  {format_line(note['line'])}")
            lines += [f"    {line}" for line in detail_lines(note["details"])]
            if note["words"]:
                lines.append(f"    For: {harmless(', '.join(note['words']))}")
            elif "redacted" not in note["line"] and each["kind"] in ("prompt", "error"):
                lines.append("    For its meaning, or because it belongs to a note that matched.")
    for name in result.switched_off:
        undo = wording.run(f"settings {name}=true")
        lines.append(f"{name} is false, so that hook adds nothing. {undo}")
    nothing = "No prompt from this folder's project has reached the hook. For all projects:"
    return "\n".join(lines) or f"{nothing}\n{wording.run('why --all')}"
