"""The part of review that is about notes which the checkout has marked."""

import json
import re
import shlex

from optmemd.commands.checkouts import checking
from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.commands.table import COMMANDS
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line, has_drifted, name_of
from optmemd.core.results import Line
from optmemd.core.text import MAX_TEXT_BYTES
from optmemd.memory.details import details_of
from optmemd.memory.lines import marked_line
from optmemd.memory.marks.corrections import require_readable
from optmemd.memory.memory import Memory
from optmemd.projects.checkout.names import LETTER


def marked_notes(memory: Memory) -> list[Line]:
    """The newest first."""
    ids = reversed(range(memory.log.count if memory.project else 0))
    return list(filter(has_drifted, (memory.checked(marked_line(memory, each)) for each in ids)))


def require_marked(context: Context, note_ids: list[int]) -> None:
    """Half of a pair, given by mistake, must not keep a note from ever being marked."""
    memory = context.memory
    # A check of its own, since each remembers its marks and these are about to go.
    with checking(context, COMMANDS["review"].git_seconds):
        for note_id in note_ids:
            require_readable(memory, note_id)
            is_marked = has_drifted(memory.checked(marked_line(memory, note_id)))
            if not is_marked and not details_of(memory, note_id).get("fine"):
                raise MemoError(
                    f"#{memory.id_of(note_id)} is not marked gone, now or branch, so nothing was "
                    "changed. For similar notes, fine takes ids in pairs: fine OLD NEW"
                )


def ways_to_mend(line: Line, wording: Wording) -> list[str]:
    """The line, and a command for each thing that may be the matter."""
    name, text = name_of(line), with_new_paths(line)
    for_tool = f'id="{name}"', f"text={json.dumps(text or '<what is true>', ensure_ascii=False)}"
    amend = wording.offer(f"amend {name}", *for_tool)
    if not wording.has_tools:
        amend += f" {shlex.quote(text) if text else wording.request.blank('what is true')}"
    why_fine = "holds on every branch" if "branch" in line else "speaks of the past"
    keep = wording.offer(f"review --project {line['project']} fine {name} -n 0", f'keep=["{name}"]')
    return [
        format_line(line),
        f"To correct it: {amend}",
        f"If it no longer matters: {wording.offer(f'retract {name}', for_tool[0])}",
        f"If it {why_fine}: {keep}",
    ]


def with_new_paths(line: Line) -> str:
    """Empty unless renames are all that is wrong with it, and they give another valid text."""
    if "gone" in line or not (renamed := line.get("renamed")):
        return ""
    names = "|".join(map(re.escape, sorted(renamed, key=len, reverse=True)))
    whole = rf"(?<!{LETTER}|-)(?:{names})(?!{LETTER}|-|\.{LETTER})"
    text = re.sub(whole, lambda old: renamed[old[0]], line["text"])
    is_valid = text.isprintable() and len(text.encode()) <= MAX_TEXT_BYTES and text[0] != "-"
    return text if is_valid and text != line["text"] else ""
