"""stats: what the memory has cost and given, by week and project."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.commands.scope import all_projects, here_if_any
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line
from optmemd.core.names import GLOBAL
from optmemd.core.results import Line
from optmemd.core.text import counted
from optmemd.machine.usage import WEEKS_KEPT, Usage, Week, monday_of
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.projects.library import Project

USUAL_WEEKS = 8
_BYTES_PER_TOKEN = 4
_ESTIMATE = f"Tokens are estimates: bytes divided by {_BYTES_PER_TOKEN}."
_SOURCES = ("wake", "prompt", "error", "file", "command", "lookup")
_LISTED = 10


class Counts(TypedDict):
    sessions: int
    sessions_without_notes: int
    notes_saved: int
    upkeep_calls: int
    tokens: dict[str, int]  # by what gave them


class WeekCounts(Counts):
    week: str  # its Monday


class ProjectCounts(TypedDict):
    project: str | None
    total: Counts
    weeks: list[WeekCounts]


class Recalled(TypedDict):
    line: Line
    times: int


class Stats(TypedDict):
    project: str | None
    all: bool
    estimate: str
    counted_since: str | None  # the first week that has any count, in any project
    total: Counts
    weeks: list[WeekCounts]  # the oldest first, and none before `counted_since`
    projects: list[ProjectCounts]  # those with any count in these weeks
    most_recalled: list[Recalled]  # in these weeks
    never_recalled: list[Line]  # in any week that is kept; the oldest
    never_recalled_count: int


def stats(context: Context, weeks: int = USUAL_WEEKS) -> Stats:
    if not 1 <= weeks <= WEEKS_KEPT:
        raise MemoError(f"--weeks must be from 1 to {WEEKS_KEPT}. Older counts are not kept.")
    if not (context.scope.names or context.scope.is_all):
        context = here_if_any(context)
    today, memories = context.request.today, _memories(context)
    kept = Usage(context.library.root).weeks(today)
    _close_sessions(kept.values())
    since = min(kept, default=None)
    mondays = (monday_of(today, before) for before in reversed(range(weeks)))
    shown = {monday: kept.get(monday, Week()) for monday in mondays if since and monday >= since}
    projects = [
        ProjectCounts(
            project=project.name if project else None,
            total=_counts(shown.values(), [key]),
            weeks=_by_week(shown, [key]),
        )
        for key, project in memories.items()
        if any(week.counts.get(key) for week in shown.values())
    ]
    most, never, never_count = list[Recalled](), list[Line](), 0
    for key, project in memories.items():
        (memory := context.library.open(project)).refresh()
        most += _most_recalled(memory, _recalls(memory, key, shown.values()))
        count, lines = _never_recalled(memory, _recalls(memory, key, kept.values()))
        never, never_count = never + lines, never_count + count
    return {
        "project": context.project.own.name if context.project else None,
        "all": context.scope.is_all,
        "estimate": _ESTIMATE,
        "counted_since": since,
        "total": _counts(shown.values(), list(memories)),
        "weeks": _by_week(shown, list(memories)),
        "projects": projects,
        "most_recalled": sorted(most, key=lambda each: -each["times"])[:_LISTED],
        "never_recalled": sorted(never, key=lambda line: line["date"] or "")[:_LISTED],
        "never_recalled_count": never_count,
    }


def _memories(context: Context) -> dict[str, Project | None]:
    """Those that are asked for, by the id under which they are counted."""
    if context.scope.is_all:
        return {GLOBAL: None, **{each.id: each for each in all_projects(context)}}
    if project := context.project:
        return {each.id: each for each in (project.own, project.team)[: 1 + project.has_team]}
    return {GLOBAL: None}


def _close_sessions(weeks: Iterable[Week]) -> None:
    """Counts each session once, in the week in which it began."""
    whole, began = Week(), dict[str, Week]()
    for week in weeks:
        for session, count in week.sessions.items():
            whole.add_session(session, count)
            began.setdefault(session, week)
    for session, count in whole.sessions.items():
        began[session].close_session(count)


def _counts(weeks: Iterable[Week], projects: Sequence[str]) -> Counts:
    counters = [week.counts[key] for week in weeks for key in projects if key in week.counts]
    total = sum(counters, Counter[str]())
    return {
        "sessions": total["sessions"],
        "sessions_without_notes": total["silent"],
        "notes_saved": total["notes"],
        "upkeep_calls": total["upkeep"],
        # Rounded for each week and project, so that the rows add up to their totals.
        "tokens": {
            source: sum(round(each[source] / _BYTES_PER_TOKEN) for each in counters)
            for source in _SOURCES
        },
    }


def _by_week(weeks: Mapping[str, Week], projects: Sequence[str]) -> list[WeekCounts]:
    return [{"week": monday, **_counts([week], projects)} for monday, week in weeks.items()]


def _recalls(memory: Memory, key: str, weeks: Iterable[Week]) -> Counter[int]:
    """By standing note. An amendment has those of the note that it replaces."""
    recalls = Counter[int]()
    for week in weeks:
        for (owner, note_id), times in week.recalled.items():
            if owner == key and note_id < memory.log.count:
                recalls.update(dict.fromkeys(memory.corrections.latest(note_id), times))
    return recalls


def _most_recalled(memory: Memory, recalls: Counter[int]) -> list[Recalled]:
    lines = _standing(memory, (note_id for note_id, _ in recalls.most_common()))
    return [{"line": line, "times": recalls[line["first"]]} for line in lines]


def _never_recalled(memory: Memory, recalls: Counter[int]) -> tuple[int, list[Line]]:
    """How many, and the first. A pinned note is in every wake, so no hook has to bring it."""
    corrections, every = memory.corrections, range(memory.log.count)
    others = {*recalls, *corrections.pins, *corrections.withdrawn}
    count = len(every) - sum(note_id in every for note_id in others)
    return count, _standing(memory, (note_id for note_id in every if note_id not in others))


def _standing(memory: Memory, ids: Iterable[int]) -> list[Line]:
    lines = (marked_line(memory, each) for each in ids if not memory.corrections.is_corrected(each))
    return list(islice((line for line in lines if "redacted" not in line), _LISTED))


def render(result: Stats, wording: Wording) -> str:
    subject = "all memories" if result["all"] else result["project"] or "the global memory"
    if not (result["projects"] or result["most_recalled"]):
        if result["counted_since"]:
            more = wording.offer(f"stats --all --weeks {WEEKS_KEPT}")
            return f"Nothing was counted for {subject} in these weeks. For all counts: {more}"
        return (
            "Nothing has been counted yet. Counts begin with an agent's next session on this "
            f"machine. If none is set up: {wording.offer('setup')}"
        )
    total, weeks = result["total"], result["weeks"]
    tokens = sum(total["tokens"].values())
    each = f", {round(tokens / total['sessions']):,} a session" if total["sessions"] else ""
    lines = [
        f"Since {weeks[0]['week']}, {subject} gave agents about {tokens:,} tokens{each}.",
        "",
        *_table("Week of", [*((week["week"], week) for week in weeks), ("Total", total)]),
    ]
    if result["all"]:
        rows = [(each["project"] or GLOBAL, each["total"]) for each in result["projects"]]
        lines += ["", *_table("Project", rows)]
    lines += ["", f"{result['estimate']} Upkeep counts agents' calls, such as nap and review."]
    if most := result["most_recalled"]:
        lines += ["", "Recalled most, by a hook or an agent's search:"]
        lines += [f"{each['times']:>5}x {format_line(each['line'])}" for each in most]
    if count := result["never_recalled_count"]:
        oldest = " The oldest:" if count > len(result["never_recalled"]) else ""
        lines += [
            "",
            f"Never recalled since the week of {result['counted_since']}, though a wake may show "
            f"them: {counted(count, 'note')}.{oldest}",
            *(f"  {format_line(line)}" for line in result["never_recalled"]),
        ]
    return "\n".join(lines)


def _table(title: str, rows: Sequence[tuple[str, Counts]]) -> list[str]:
    cells = [
        ["", "", "Saved", "Notes", "Upkeep", "Tokens:", *[""] * (len(_SOURCES) - 1)],
        [title, "Sessions", "nothing", "saved", "calls", *_SOURCES],
    ]
    for name, row in rows:
        numbers = [row["sessions"], row["sessions_without_notes"], row["notes_saved"]]
        numbers += [row["upkeep_calls"], *row["tokens"].values()]
        cells.append([name, *(f"{number:,}" for number in numbers)])
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        "  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip()
        for name, *rest in cells
    ]
