"""import: add dated lines, an export, or what another tool remembers."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from optmemd.commands.context import Context, Scope, progress
from optmemd.commands.reply import Wording
from optmemd.commands.scope import here_if_any, notice_on_start
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line
from optmemd.core.text import checked_line, counted, refuse_secret
from optmemd.harnesses.instructions import PORTABLE_PATH
from optmemd.importers import sources
from optmemd.importers.archive import Export, parse_export
from optmemd.importers.facts import Reader
from optmemd.importers.formats.dated_lines import DatedLines
from optmemd.importers.input.files import MAX_LINE_CHARS, File, size_of
from optmemd.importers.pipeline import Target, require_flag_if_private
from optmemd.importers.plan import import_of_facts
from optmemd.importers.report import Details, Imported, PartImported, SkippedItem
from optmemd.importers.verbatim import import_verbatim

_MOST_NAMED = 20  # a dry run names all


def import_notes(
    context: Context,
    path: str = "",
    from_: str = "",
    find: bool = False,
    yes: bool = False,
    dry_run: bool = False,
    split: bool = False,
    allow_secret: bool = False,
) -> Imported:
    if bool(path) == find:
        raise MemoError("import takes a PATH, or --find to look for one.", "import --help")
    if from_:
        sources.require_kind(from_)
    has_flag = context.scope != Scope()
    target = Target(context.library, context.project, has_flag, has_flag and not context.notice)
    if context.place:
        target.memory = target.placer.of_place(context.place)
    limit = context.memory.config.entry_chars
    check = partial(_checked, limit=limit, split=split, allow_secret=allow_secret)
    found = _read(context, path, from_, check, allow_secret)
    with progress("Comparing", None, " notes") as advance:
        if isinstance(found, Reader):
            planned = import_of_facts(target, found, find, advance)
            parts = planned.remarks["details"]["parts"]
            open_parts = [part for part in parts if not part["private"]]
            if path and any(part["imported"] or part["offered"] for part in open_parts):
                require_flag_if_private(target, path)
        else:
            planned = import_verbatim(target, path, found, advance if dry_run else None)
    if dry_run:
        return {**planned.foreseen(), "would_save": list(planned.notes())}
    if find and not yes and planned.has_news and not _agrees(context, planned.foreseen()):
        return {**planned.foreseen(), "unconfirmed": True}
    result = planned.save(progress)
    if context.unregistered and (started := here_if_any(context).project):
        result["notice"] = notice_on_start(context, started)
    return result


def _read(
    context: Context, path: str, kind: str, check: Callable[[str], str], allow_secret: bool
) -> Reader | DatedLines | Export:
    """Reads a file, a folder or, without a path, the other tools' usual places."""
    source: sources.Source | DatedLines | None = None
    with ExitStack() as cleanup:
        if path == "-" or (path and not os.path.isdir(path)):
            with progress("Reading", size_of(path) or None, "B") as advance:
                file = File(path, advance)
                cleanup.enter_context(file.cleanup)
                if kind == sources.EXPORT or (not kind and sources.is_export(file)):
                    return parse_export(file.lines(), len if allow_secret else refuse_secret)
                if isinstance(source := sources.open_file(file, kind, check), DatedLines):
                    return source
        with progress("Reading", None, " items") as advance:
            reader = Reader(context.request.today, allow_secret, advance)
            if isinstance(source, sources.Source):
                reader.read_one(source)
            elif path:
                reader.read_folder(Path(os.path.abspath(path)), kind)
            else:
                reader.read_each(sources.usual_sources(kind))
    return reader


def _checked(text: str, limit: int, split: bool, allow_secret: bool) -> str:
    text = checked_line(text, 4 * MAX_LINE_CHARS, "note", allow_secret)
    if not split and (size := len(text.encode())) > limit:
        raise MemoError(
            f"Too long: {size} bytes, and a note holds {limit}. Shorten it. Or add --split, to "
            "make several notes of it."
        )
    return text


def _agrees(context: Context, foreseen: Imported) -> bool:
    """Shows the plan and asks whether to import it. False if there is nobody to ask."""
    if context.wants_json or not (sys.stdin and sys.stdin.isatty()):
        return False
    print(f"{_report(foreseen, Wording(context.request))}\nImport them? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoError("Nothing was imported.")
    return True


def render(result: Imported, wording: Wording) -> str:
    details = result.get("details")
    if details and not details["sources"] and not details["skipped"]:
        return "Found no other tool's memory in its usual place. import PATH reads any other."
    if "would_save" in result:
        notes = (
            f"{note['project'] or 'global'}: {note['date']} {note['text']}"
            for note in result["would_save"]
        )
        return "\n".join([*notes, _report(result, wording), "Dry run: nothing was saved."])
    if result.get("unconfirmed"):
        return f"{_report(result, wording)}\nNothing was saved. To import them, add --yes."
    return _report(result, wording, is_done=True)


def _report(result: Imported, wording: Wording, is_done: bool = False) -> str:
    most = None if "would_save" in result else _MOST_NAMED
    verb = "Imported" if is_done else "Would import"
    details, count, first = result.get("details"), result["imported"], result["first_id"]
    total = sum(part["imported"] for part in details["parts"]) if details else count
    has_ids = is_done and total == count > 0
    ids = f", {wording.id(first)} to {wording.id(first + count - 1)}" if has_ids else ""
    lines = [wording.with_notice(f"{verb} {total} memories{ids}.")]
    lines += filter(None, [result.get("notice")])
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
    return "\n".join(lines + _doubts(result, most))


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
    if offered := sum(part["offered"] for part in details["parts"]):
        where = " in each project's folder" * any(
            part["offered"] and part["project"] for part in details["parts"]
        )
        lines.append(
            f"An agent can reword {counted(offered, 'skipped item')}, with secrets masked. Unless "
            f"one has, keep the source, and tell your agent{where}: "
            f"Run `{PORTABLE_PATH} learn` and follow it until it is done."
        )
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
    """Names what was skipped, once for each place and reason."""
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
