"""What each screen of the page reads. `scripts/types.d.ts` has the shapes."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from optmem_client import variable
from optmemd.commands import projects
from optmemd.commands.checkouts import plea_bytes
from optmemd.commands.context import Context, Scope
from optmemd.commands.hooks import why
from optmemd.commands.hooks.prompt import choices_for, switched_off
from optmemd.commands.lookup.search import search_remarks
from optmemd.commands.notes import correct
from optmemd.commands.notes.redact import copies_of
from optmemd.commands.page.calls import as_a_user, run, scope_flags, share_command, whole_number
from optmemd.commands.page.filters import matching_ids, recent_authors
from optmemd.commands.page.overview import doubts, health, overview
from optmemd.commands.page.stamps import stamp_of, stamp_of_block, stamp_of_note
from optmemd.commands.page.wakes import wakes
from optmemd.commands.reply import Wording
from optmemd.commands.scope import with_team
from optmemd.commands.team import membership
from optmemd.commands.team.erasure import teams_with
from optmemd.commands.upkeep.stats import USUAL_WEEKS
from optmemd.commands.upkeep.stats import stats as stats_of
from optmemd.core.blocks import LARGEST_FROM_NOTES, Block, level_sizes
from optmemd.core.dates import parse_period
from optmemd.core.details import in_words
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL, split_id
from optmemd.core.results import Line
from optmemd.core.text import is_number
from optmemd.core.timeline import LAST_DAY, date_of, day_of
from optmemd.harnesses.events import Event
from optmemd.harnesses.wrappers import users_words
from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.machine.settings import load_settings
from optmemd.machine.usage import Usage
from optmemd.memory.lines import marked_line, newest_ids
from optmemd.memory.marks.corrections import require_note
from optmemd.memory.memory import Memory
from optmemd.memory.redaction import redaction
from optmemd.memory.summaries import due
from optmemd.memory.summaries.requests import source_blocks
from optmemd.memory.wake.stand_ins import shown_line
from optmemd.projects.catalog import read_catalog
from optmemd.projects.library import Project
from optmemd.projects.merge import id_after_merges
from optmemd.projects.moves import places_now
from optmemd.projects.stores import count_notes
from optmemd.retrieval.hooks.already_shown import AlreadyShown, Shown
from optmemd.retrieval.hooks.delivery import to_deliver
from optmemd.retrieval.query import MAX_RESULTS
from optmemd.retrieval.text.words import spans_of
from optmemd.sync.replica.conflicts import conflicts as conflicts_of

PAGE = 100  # rows or chains on a screen
_NEIGHBOURS = 4  # on each side
_HOOK_CALLS = 50
_PAIRS = 200
_WRITTEN = ("LOG.txt", "MARKS.txt", "DETAILS.txt", "STATE.db", "config", "PRIVATE", "TEAM.json")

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
        catalog = read_catalog(context.library.root)
        for each in projects.list_projects(context):
            memories.append({key: dict(each)[key] for key in memories[0]})
            if (project := catalog.named(each["name"])).has_team:
                of_team = {"name": project.team.name, "notes": count_notes(project.team.store)}
                memories.append(memories[-1] | of_team)
    except (MemoError, OSError) as error:
        problems.append(f"Projects were left out. {error}")
    in_session = _in_session(context, query)
    return {
        "name": memory.project or GLOBAL,
        "memories": memories,
        "readonly": context.request.readonly,
        "problems": problems,
        "most_bytes": memory.config.entry_chars,
        "erased": sorted(memory.corrections.redacted.keys() - memory.corrections.moved),
        "days": _notes_by_day(memory),
        "counts": {
            "notes": memory.log.count,
            "pins": sum(len(each.corrections.pins) for each in in_session),
            "corrections": len(chains_of(memory)),
            "conflicts": sum(len(conflicts_of(each)) for each in in_session),
        },
    }


def pulse(context: Context, query: Query) -> Screen:
    """Changes when the screens may have. A project that is not on screen rings the bell."""
    root = context.library.root
    files = [paths.bell(root), paths.catalog(root), AlreadyShown(root).record_path]
    files.append(Usage(root).path(context.request.today))
    for folder in [root, *(each.store for each in with_team(context, context.project))]:
        files += [f"{folder}/{name}" for name in _WRITTEN]
        with suppress(OSError):
            files += [f"{folder}/TREE/{name}" for name in sorted(os.listdir(f"{folder}/TREE"))]
    return {"pulse": stamp_of([context.request.today, *map(signature, files)])}


def wake(context: Context, query: Query) -> Screen:
    return {"wakes": wakes(context)}


def notes(context: Context, query: Query) -> Screen:
    period = query.get("period", "")
    first, last = parse_period(period, period, context.request.today)
    days = (day_of(first), day_of(last)) if first and last else (0, LAST_DAY)
    memory, skip = context.memory, _number(query, "skip")
    if (wanted := matching_ids(memory, query)) is None:
        total, ids = newest_ids(memory, *days, skip)
    else:
        found = [each for each in newest_ids(memory, *days, 0)[1] if each in wanted]
        total, ids = len(found), iter(found[skip:])
    shown = list(islice(ids, PAGE))
    return {
        "total": total,
        "lines": [marked_line(memory, each) for each in shown],
        "stamps": [stamp_of_note(memory, each) for each in shown],
        "authors": recent_authors(memory),
    }


def note(context: Context, query: Query) -> Screen:
    note_id = _number(query, "id")
    if former := _merged_name(context):
        note_id = id_after_merges(read_catalog(context.library.root), former, note_id)
    shown = correct.show(context, note_id)
    memory, note_id = context.memory, shown["id"]
    line = marked_line(memory, note_id)
    near = range(max(note_id - _NEIGHBOURS, 0), min(note_id + _NEIGHBOURS + 1, memory.log.count))
    return {
        "line": line,
        "neighbours": [marked_line(memory, each) for each in near],  # with the note itself
        "above": _above(memory, Block(1, note_id)),
        "latest": memory.corrections.latest(note_id),  # what stands in its place
        "stamp": stamp_of_note(memory, note_id),
        "details": shown["details"],
        "moved_to": [
            {"memory": each.project.name if each.project else GLOBAL, "id": each.note_id}
            for each in (places_now(memory, note_id) if "moved" in line else ())
        ],
        "history": shown["lines"],
        "origin": in_words(shown["origin"]),
    }


def block(context: Context, query: Query) -> Screen:
    memory = context.memory
    if former := _merged_name(context):
        raise MemoError(f"{former} was merged into {memory.project}, where its ids differ.")
    block = Block.parse(query.get("id", ""))
    if block.end > memory.log.count:
        raise MemoError(f"{memory.id_of(block)} is beyond the memory.")
    parts = source_blocks(block) if block.size <= LARGEST_FROM_NOTES else block.halves()
    return {
        "line": _shown(memory, block),
        "span": memory.store.dates.timeline().span(block),
        "parts": [_shown(memory, part) for part in parts],
        "above": _above(memory, block),
        "can_be_written": bool(memory.summaries.get(block)) or due.can_build(memory, block),
        "has_conflict": block in memory.state.versions.conflicts(),
        "stamp": stamp_of_block(memory, block),
    }


def summaries(context: Context, query: Query) -> Screen:
    memory, count = context.memory, context.memory.log.count
    sizes = [size for size in reversed([1, *level_sizes(count)]) if count & size]
    urgent = due.most_urgent_first(memory)
    next_up = list(dict.fromkeys(islice(urgent, PAGE)))[: PAGE // 5]
    return {
        "top": [_shown(memory, Block(size, count - count % (size * 2))) for size in sizes],
        "missing": memory.summaries.count_missing(),
        "due": [_shown(memory, each) for each in next_up],
    }


def pins(context: Context, query: Query) -> Screen:
    memories = _in_session(context, query)
    return {"lines": [marked_line(each, n) for each in memories for n in each.corrections.pins]}


def corrections(context: Context, query: Query) -> Screen:
    chains, skip = chains_of(context.memory), _number(query, "skip")
    shown = [[marked_line(context.memory, n) for n in each] for each in chains[skip : skip + PAGE]]
    return {"total": len(chains), "chains": shown}


def conflicts(context: Context, query: Query) -> Screen:
    found = [(each, one) for each in _in_session(context, query) for one in conflicts_of(each)]
    shown = [
        {
            **conflict,
            "memory": memory.project or GLOBAL,
            "stamp": stamp_of(conflict),
            "originals": _originals(memory, split_id(conflict["block"])[1]),
        }
        for memory, conflict in found[:PAGE]
    ]
    return {"total": len(found), "conflicts": shown}


def recalled(context: Context, query: Query) -> Screen:
    if query.get("all"):
        context = context._replace(scope=context.scope._replace(is_all=True))
    calls = why.why(context, _HOOK_CALLS)
    return {"calls": calls, "switched_off": calls.switched_off}


def stats(context: Context, query: Query) -> Screen:
    if query.get("all"):
        context = context._replace(scope=context.scope._replace(is_all=True))
    return {**stats_of(context, _number(query, "weeks") or USUAL_WEEKS)}


def erasure(context: Context, query: Query) -> Screen:
    plan = redaction.plan(context.memory, _number(query, "id"), with_versions=True)
    teams = [each.name for each in teams_with(context, plan.erased.texts)]
    return {"versions": len(plan.digests) - 1, "copies": copies_of(context, plan), "teams": teams}


def team(context: Context, query: Query) -> Screen:
    state = membership.team(context)
    newest: list[Line] = []
    if context.project and state["joined"]:
        newest = [marked_line(*copy) for copy in membership.shared_notes(context, context.project)]
        newest.sort(key=lambda line: (line["date"], line["first"]), reverse=True)
    return {**state, "lines": newest[:PAGE]}


def search(context: Context, query: Query) -> Screen:
    """A project's matches, and apart from them the global ones, which its agents find too."""
    text, scopes = query.get("q", ""), {context.memory.project or GLOBAL: scope_flags(context)}
    scopes = {"": ["--all"]} if query.get("all") else scopes | {GLOBAL: ["--global"]}
    groups = []
    for name, flags in scopes.items():
        found = as_a_user(context, ["search", *flags, "-n", str(MAX_RESULTS)], text)
        remarks = [*found.get("notices", []), *search_remarks(found, Wording(context.request))]
        lines, summaries = found["lines"], found["summaries"]
        groups.append({"memory": name, "lines": lines, "summaries": summaries, "remarks": remarks})
    texts = "\n".join(line["text"] for each in groups for line in each["lines"] + each["summaries"])
    words = sorted({texts[start:end] for start, end in spans_of(text, texts)})
    return {"groups": groups, "words": words, "most": MAX_RESULTS}


def review(context: Context, query: Query) -> Screen:
    found = as_a_user(context, ["review", *scope_flags(context), "-n", str(_PAIRS)])
    ids = [pair[side]["first"] for pair in found["pairs"] for side in ("old", "new")]
    return {"total": found["total"], "ids": ids}


def stamped(context: Context, query: Query) -> Screen:
    """The notes of a review as they are now. That is quick, unlike finding them."""
    ids = [whole_number(each, "id") for each in query.get("ids", "").split()]
    require_note(memory := context.memory, max(ids, default=0))
    found = [{"line": marked_line(memory, n), "stamp": stamp_of_note(memory, n)} for n in ids]
    return {"notes": found}


def sharing(context: Context, query: Query) -> Screen:
    """What a share of these notes would publish, and where. Nothing is sent or fetched."""
    _, preview = run(context, [*share_command(context, query.get("ids", "").split()), "--dry-run"])
    return {**preview, "stamp": stamp_of(preview)}


def trial(context: Context, query: Query) -> Screen:
    """What the prompt hook would give a session that has no note yet. Nothing is recorded."""
    has_daemon = variable("OPTMEM_DIRECT") in ("", "0")  # only its hooks have the model
    host = context.host._replace(has_model=has_daemon)
    context = context._replace(host=host, project=context.project and context.project.own)
    event = Event("prompt", users_words(query.get("prompt", "")), (), "", "", "")
    choices, memories, with_meaning = choices_for(context, event, load_settings())
    nothing = Shown("", set(), {}, {})
    delivery = to_deliver(choices, memories, event.kind, nothing, plea_bytes(context))
    return {
        "notes": [why.added_note(memories[each.project], each) for each in delivery.added],
        "more": delivery.more,
        "with_meaning": with_meaning,
        "is_off": "hooks.prompt" in switched_off(),
    }


def chains_of(memory: Memory) -> list[list[int]]:
    """Each corrected note with all its earlier and later versions. The newest chain first."""
    corrections, chain_of = memory.corrections, dict[int, list[int]]()
    for note_id in corrections.corrected:
        if note_id not in chain_of and corrections.is_corrected(note_id):
            chain, size = [note_id], 0
            while len(chain) > size:
                size = len(chain)
                chain = corrections.with_predecessors(corrections.with_successors(chain))
            chain_of |= dict.fromkeys(chain, sorted(chain))
    return sorted((c for n, c in chain_of.items() if n == c[0]), key=max, reverse=True)


def _in_session(context: Context, query: Query) -> list[Memory]:
    """This memory, and the others that its agents get. A saved page may have to leave one out."""
    if not context.project or context.project.is_team:
        return [context.memory]
    projects: list[Project | None] = [*with_team(context, context.project)[::-1]]
    if not query.get("without_global"):
        projects.append(None)
    memories = list(map(context.library.open, projects))
    for memory in memories:
        memory.refresh()
    return memories


def _notes_by_day(memory: Memory) -> list[tuple[str, int]]:
    """Without those in the future, which would squeeze the chart."""
    timeline = memory.store.dates.timeline()
    days = sorted(timeline.notes_by_day().items())
    return [(date_of(day), notes) for day, notes in days if day <= timeline.horizon]


def _originals(memory: Memory, name: str) -> list[Line]:
    """The note that was amended in two ways, or the halves that were summarised in two."""
    if is_number(name):
        return [marked_line(memory, int(name))]
    return [_shown(memory, half) for half in Block.parse(name).halves()]


def _above(memory: Memory, block: Block) -> list[Line]:
    """The summaries over it, the smallest first."""
    return [_shown(memory, each) for each in block.ancestors(memory.log.count)]


def _shown(memory: Memory, block: Block) -> Line:
    return shown_line(memory, block, memory.config.entry_chars)


def _project_named(context: Context, name: str) -> Project:
    context.library.global_memory.store.require_folder()
    catalog = read_catalog(context.library.root)
    try:
        return catalog.memory_named(name)
    except MemoError as error:
        raise NoSuchMemory(str(error)) from None


def _merged_name(context: Context) -> str | None:
    """The name that was asked for, if it is that of a project merged into this one."""
    if not context.project or context.project.is_team:
        return None
    name = context.scope.names[0].lower()
    return name if read_catalog(context.library.root).names[name] != context.project.id else None


def _number(query: Query, name: str) -> int:
    return whole_number(query.get(name, "0"), name)


SCREENS: dict[str, Callable[[Context, Query], Screen]] = {
    each.__name__: each
    for each in (
        *(frame, pulse, wake, notes, note, block, summaries, pins, corrections, conflicts),
        *(recalled, stats, erasure, team, search, review, stamped, sharing, trial),
        *(overview, health, doubts),
    )
}
