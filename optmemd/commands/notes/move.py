"""move: take notes to another memory."""

from typing import TypedDict

from optmemd.commands import scope
from optmemd.commands.context import Context, confirm
from optmemd.commands.reply import Wording
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line, name_of
from optmemd.core.names import GLOBAL
from optmemd.core.results import Line
from optmemd.core.text import counted, is_number, quoted
from optmemd.machine.settings import load_settings
from optmemd.memory.archive import transfer
from optmemd.memory.lines import marked_line
from optmemd.memory.marks.corrections import require_readable
from optmemd.memory.memory import Memory
from optmemd.projects.moves import move_notes
from optmemd.projects.privacy import may_leave
from optmemd.retrieval.regex.scan import compiled, scan
from optmemd.sync.upkeep import publish_redaction, sync_now


class Move(TypedDict):
    line: Line  # as it was
    to: int | None  # None in a dry run


class Moved(TypedDict):
    dry_run: bool
    destination: str | None  # a project's name, "global", or None for a project yet to start
    notes: list[Move]
    warnings: list[str]


def move(
    context: Context,
    ids: list[str],
    here: bool = False,
    project: str = "",
    global_: bool = False,
    matching: str = "",
    from_: str = "",
    dry_run: bool = False,
    yes: bool = False,
) -> Moved:
    if [here, bool(project), global_].count(True) != 1:
        raise MemoError("Say where to: --here, --project NAME or --global.", "move --help")
    if bool(ids) == bool(matching) or (from_ and ids):
        raise MemoError("Give either ids, or --matching REGEX and perhaps --from.", "move --help")
    target = _in(context, project or GLOBAL) if not here else _here(context)
    if matching:
        context = _in(context, from_) if from_ else _here(context) if global_ else context
    if context.unregistered or (context.project == target.project and not target.unregistered):
        raise MemoError("The notes would stay where they are. Name another memory.", "projects")
    source = context.memory
    source.refresh()
    source.require_state()
    chosen = _matching(source, matching) if matching else _checked(source, ids)
    lines = {n: marked_line(source, n) for n in transfer.notes_to_move(source, chosen)}
    warnings = []
    if (
        lines
        and not may_leave(source.path, source.root)
        and not scope.means_a_private_memory(target)
    ):
        warnings.append(f"{source.project} is private, and the notes' new memory is not.")
        settings = load_settings()
        would_leave = settings.link(context.library.root) or settings.summarizer_backend
        if would_leave and not (yes or dry_run):
            shown = [*map(format_line, lines.values()), *warnings]
            confirm("move these notes to where they leave this machine", shown)
    new_ids: dict[int, int] = {}
    if lines and not dry_run:
        target = scope.registered(target)
        new_ids = move_notes(source, target.memory, chosen)
        sync_now(target.memory)  # first, so that the folder never lacks the notes
        warnings += filter(None, [target.notice, publish_redaction(source)])
    return {
        "dry_run": dry_run,
        "destination": None if target.unregistered else target.memory.project or GLOBAL,
        "notes": [{"line": line, "to": new_ids.get(n)} for n, line in lines.items()],
        "warnings": warnings,
    }


def _in(context: Context, name: str) -> Context:
    return context._replace(project=None if name == GLOBAL else scope.named(context, name))


def _here(context: Context) -> Context:
    found = scope.here(context)
    if not found.place:
        raise MemoError("This folder belongs to no project. Name one.", "projects")
    return found


def _matching(memory: Memory, regex: str) -> list[int]:
    found = scan(memory.log, compiled(regex), [], 0)
    return [note_id for note_id in found if "redacted" not in marked_line(memory, note_id)]


def _checked(memory: Memory, ids: list[str]) -> list[int]:
    note_ids = []
    for word in ids:
        if not is_number(digits := word.removeprefix("#")):
            raise MemoError(f"{quoted(word)} is not a note's id. Copy one from a search.")
        require_readable(memory, note_id := int(digits))
        if "redacted" in marked_line(memory, note_id):
            raise MemoError(f"#{memory.id_of(note_id)} was moved or erased already.")
        note_ids.append(note_id)
    return note_ids


def render(result: Moved, wording: Wording) -> str:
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
