"""log: the notes of a period, by date."""

from collections.abc import Iterator
from itertools import islice
from typing import TypedDict

from optmemd.commands.context import Context, Scope
from optmemd.commands.reply import Wording
from optmemd.commands.scope import here_if_any, session_memories
from optmemd.core.dates import parse_period
from optmemd.core.lines import format_line
from optmemd.core.results import Line
from optmemd.core.text import counted
from optmemd.core.timeline import LAST_DAY, Day, day_of
from optmemd.memory.lines import dated_in_future, marked_line, newest_ids, one_part, page_of
from optmemd.memory.memory import Memory


class Listed(TypedDict):
    since: str | None
    until: str | None
    notes: int  # in the period
    skipped: int
    lines: list[Line]
    in_future: int  # notes that were left out for their dates


def log(context: Context, since: str = "", until: str = "", skip: int = 0) -> Listed:
    """Lists a period's notes. Those dated in the future only if the period names such a date."""
    first, last = parse_period(since, until, context.request.today)
    result: Listed = {
        "since": first,
        "until": last,
        "notes": 0,
        "skipped": skip,
        "lines": [],
        "in_future": 0,
    }
    if context.unregistered:
        return result
    first_day, last_day = day_of(first) if first else 0, day_of(last) if last else LAST_DAY
    periods = []
    for memory in _memories(context):
        horizon = memory.store.dates.horizon()
        leaves_out_future = not last and first_day <= horizon
        result["in_future"] += len(dated_in_future(memory)) if leaves_out_future else 0
        periods.append((memory, first_day, horizon if leaves_out_future else last_day))
    page = page_of(*periods[0], skip) if len(periods) == 1 else _page_of_several(periods, skip)
    result["notes"], result["lines"] = page
    return result


def _memories(context: Context) -> list[Memory]:
    """A person who names none gets those of a session here. Programs rely on getting one."""
    if not context.request.terminal or context.scope != Scope():
        return [context.memory]
    memories = list(session_memories(here_if_any(context)).values())
    for memory in memories:
        memory.refresh()
    return memories


def _page_of_several(periods: list[tuple[Memory, Day, Day]], skip: int) -> tuple[int, list[Line]]:
    """Like `page_of`, by date across memories, and without the stubs of notes that were moved."""
    from heapq import merge

    def lines_of(memory: Memory, ids: Iterator[int]) -> Iterator[Line]:
        moved = memory.corrections.moved
        return (memory.checked(marked_line(memory, each)) for each in ids if each not in moved)

    total, streams = 0, []
    for memory, first_day, last_day in reversed(periods):
        runs = list(memory.store.dates.timeline().between(first_day, last_day))
        count, ids = newest_ids(memory, first_day, last_day, 0)
        total += count - sum(each in run for each in memory.corrections.moved for run in runs)
        streams.append(lines_of(memory, ids))
    newest_first = merge(*streams, key=lambda line: line["date"] or "9999", reverse=True)
    return total, one_part(periods[0][0], islice(newest_first, skip, None))


def render(result: Listed, wording: Wording) -> str:
    lines, total = list(map(format_line, result["lines"])), result["notes"]
    skipped, shown = result["skipped"], len(lines)
    if shown == total:
        lines.append(f"{counted(total, 'note')}." if total else "No notes in that period.")
    elif skipped:
        lines.append(f"{shown} of {counted(total, 'note')}, before the newest {skipped}.")
    else:
        lines.append(f"Newest {shown} of {total} notes.")
    if skipped + shown < total:
        options = {"since": result["since"], "until": result["until"], "skip": skipped + shown}
        given = [(name, value) for name, value in options.items() if value]
        command = "log" + "".join(f" --{name} {value}" for name, value in given)
        lines[-1] += " " + wording.run(command, *(f'{name}="{value}"' for name, value in given))
    if in_future := result["in_future"]:
        left_out = counted(in_future, "note")
        lines.append(f"Left out {left_out} dated in the future, which --until 9999 lists.")
    return "\n".join(lines)
