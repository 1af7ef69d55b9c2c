"""What each screen of the page reads. `scripts/types.d.ts` has the shapes."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any
from zlib import crc32

import optmem_client
from optmemd.commands import projects
from optmemd.commands.context import Context, Scope
from optmemd.commands.hooks import why
from optmemd.commands.lookup.search import search_remarks
from optmemd.commands.notes import correct
from optmemd.commands.notes.redact import copies_of
from optmemd.commands.page.wakes import wakes
from optmemd.commands.reply import Wording
from optmemd.core.blocks import Block
from optmemd.core.dates import parse_period
from optmemd.core.details import in_words
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL
from optmemd.core.text import is_number, quoted
from optmemd.core.timeline import LAST_DAY, day_of
from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.memory.lines import marked_line, newest_ids
from optmemd.memory.marks.corrections import require_note
from optmemd.memory.redaction import redaction
from optmemd.memory.summaries import due
from optmemd.page import surroundings
from optmemd.page.chart import chart_of
from optmemd.projects.catalog import read_catalog
from optmemd.projects.library import Project
from optmemd.projects.merge import id_after_merges
from optmemd.retrieval.hooks.already_shown import AlreadyShown
from optmemd.sync.replica.conflicts import conflicts as conflicts_of

PAGE = 100  # rows or chains on a screen
_RESULTS = 50
_PAIRS = 200

Query = Mapping[str, str]
Screen = dict[str, Any]


class NoSuchMemory(MemoError):
    """The memory was removed, or never was. A catalog that cannot be read is another failure."""


def in_memory(context: Context, name: str) -> Context:
    project = None if name == GLOBAL else _project_named(context, name)
    context.library.today = context.request.today
    context = context._replace(project=project, scope=Scope((name,)))
    context.memory.refresh()
    return context


def frame(context: Context, query: Query) -> Screen:
    """What stands around every screen."""
    memory, world = context.memory, context.library.global_memory
    world.refresh()
    if not context.request.readonly:
        memory.store.dates.save()
    memories = [{"name": GLOBAL, "notes": world.log.count, "private": False, "folder": None}]
    problems = [str(memory.state_fault)] if memory.state_fault else []
    try:
        for each in projects.list_projects(context):
            memories.append({key: dict(each)[key] for key in memories[0]})
    except (MemoError, OSError) as error:
        problems.append(f"Projects were left out. {error}")
    return {
        "name": memory.project or GLOBAL,
        "memories": memories,
        "readonly": context.request.readonly,
        "problems": problems,
        "most_bytes": memory.config.entry_chars,
        "erased": sorted(memory.corrections.redacted.keys() - memory.corrections.moved),
        "chart": chart_of(memory),
        "counts": {
            "notes": memory.log.count,
            "pins": len(memory.corrections.pins),
            "corrections": len(surroundings.chains_of(memory)),
            "conflicts": len(conflicts_of(memory)),
        },
    }


def pulse(context: Context, query: Query) -> Screen:
    return {"pulse": pulse_of(context.library.root, context.memory.path, context.request.today)}


def wake(context: Context, query: Query) -> Screen:
    return {"wakes": wakes(context)}


def notes(context: Context, query: Query) -> Screen:
    period = query.get("period", "")
    first, last = parse_period(period, period, context.request.today)
    days = (day_of(first), day_of(last)) if first and last else (0, LAST_DAY)
    total, ids = newest_ids(context.memory, *days, _number(query, "skip"))
    return {"total": total, "lines": [marked_line(context.memory, n) for n in islice(ids, PAGE)]}


def note(context: Context, query: Query) -> Screen:
    note_id = _number(query, "id")
    if former := _merged_name(context):
        note_id = id_after_merges(read_catalog(context.library.root), former, note_id)
    shown = correct.show(context, note_id)
    in_place = surroundings.note_in_place(context.memory, shown["id"])
    origin = in_words(shown["origin"])
    return {**in_place, "history": shown["lines"], "origin": origin}


def block(context: Context, query: Query) -> Screen:
    if former := _merged_name(context):
        raise MemoError(f"{former} was merged into {context.memory.project}, where its ids differ.")
    return {**surroundings.block_in_place(context.memory, Block.parse(query.get("id", "")))}


def summaries(context: Context, query: Query) -> Screen:
    memory = context.memory
    urgent = due.most_urgent_first(memory)
    next_up = list(dict.fromkeys(islice(urgent, PAGE)))[: PAGE // 5]
    return {
        "top": surroundings.top_of_tree(memory),
        "missing": memory.summaries.count_missing(),
        "due": [surroundings.shown(memory, each) for each in next_up],
    }


def pins(context: Context, query: Query) -> Screen:
    return {**correct.pins(context)}


def corrections(context: Context, query: Query) -> Screen:
    chains, skip = surroundings.chains_of(context.memory), _number(query, "skip")
    shown = [[marked_line(context.memory, n) for n in each] for each in chains[skip : skip + PAGE]]
    return {"total": len(chains), "chains": shown}


def conflicts(context: Context, query: Query) -> Screen:
    found = conflicts_of(context.memory)
    shown = [{**each, "stamp": surroundings.stamp_of(each)} for each in found[:PAGE]]
    return {"total": len(found), "conflicts": shown}


def recalled(context: Context, query: Query) -> Screen:
    if query.get("all"):
        context = context._replace(scope=context.scope._replace(is_all=True))
    calls = why.why(context, _RESULTS)
    return {"calls": calls, "switched_off": calls.switched_off}


def erasure(context: Context, query: Query) -> Screen:
    plan = redaction.plan(context.memory, _number(query, "id"), with_versions=True)
    return {"versions": len(plan.digests) - 1, "copies": copies_of(context, plan)}


def search(context: Context, query: Query) -> Screen:
    scope = ["--all"] if query.get("all") else scope_flags(context)
    found = _as_a_user(context, ["search", *scope, "-n", str(_RESULTS)], query.get("q", ""))
    remarks = [*found.get("notices", []), *search_remarks(found, Wording(context.request))]
    return {"lines": found["lines"], "summaries": found["summaries"], "remarks": remarks}


def review(context: Context, query: Query) -> Screen:
    found = _as_a_user(context, ["review", *scope_flags(context), "-n", str(_PAIRS)])
    ids = [pair[side]["first"] for pair in found["pairs"] for side in ("old", "new")]
    return {"total": found["total"], "ids": ids}


def stamped(context: Context, query: Query) -> Screen:
    """The notes of a review as they are now. That is quick, unlike finding them."""
    ids = [_number({"id": each}, "id") for each in query.get("ids", "").split()]
    require_note(context.memory, max(ids, default=0))
    lines = [marked_line(context.memory, each) for each in ids]
    return {"notes": [{"line": line, "stamp": surroundings.stamp_of_note(line)} for line in lines]}


def scope_flags(context: Context) -> list[str]:
    return ["--project", context.project.name] if context.project else ["--global"]


def _project_named(context: Context, name: str) -> Project:
    context.library.global_memory.store.require_folder()
    catalog = read_catalog(context.library.root)
    try:
        return catalog.named(name)
    except MemoError as error:
        raise NoSuchMemory(str(error)) from None


def _merged_name(context: Context) -> str | None:
    """The name that was asked for, if it is that of a project merged into this one."""
    if not context.project:
        return None
    name = context.scope.names[0].lower()
    return name if read_catalog(context.library.root).names[name] != context.project.id else None


def _as_a_user(context: Context, argv: list[str], *words: str) -> Any:
    """Runs a command through the daemon, which has the model loaded, and gives its result."""
    request = context.request
    code, out, err = optmem_client.run(
        [*argv, "--json", "--", *words], store=request.store, readonly=request.readonly, cwd=""
    )
    if code:
        raise MemoError(err.strip())
    return json.loads(out)


def _number(query: Query, name: str) -> int:
    if not is_number(text := query.get(name, "0")):
        raise MemoError(f"{name} must be a whole number, not {quoted(text)}.")
    return int(text)


SCREENS: dict[str, Callable[[Context, Query], Screen]] = {
    each.__name__: each
    for each in (
        *(frame, pulse, wake, notes, note, block, summaries, pins, corrections, conflicts),
        *(recalled, erasure, search, review, stamped),
    )
}


_WRITTEN = ("LOG.txt", "MARKS.txt", "DETAILS.txt", "STATE.db", "STATE.db-wal", "config", "PRIVATE")


def pulse_of(root: str, store: str, today: str) -> str:
    """`store` is the one on screen. Any other project rings the bell when it changes."""
    files = [paths.bell(root), paths.catalog(root), AlreadyShown(root).record_path]
    for folder in dict.fromkeys([root, store]):
        files += [f"{folder}/{name}" for name in _WRITTEN]
        with suppress(OSError):
            files += [f"{folder}/TREE/{name}" for name in sorted(os.listdir(f"{folder}/TREE"))]
    return f"{today} {crc32(repr(list(map(signature, files))).encode()):08x}"
