"""log: the notes of a period, by date."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.core.dates import parse_period
from optmemd.core.lines import format_line
from optmemd.core.results import Line
from optmemd.core.text import counted
from optmemd.core.timeline import LAST_DAY, day_of
from optmemd.memory.lines import dated_in_future, page_of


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
    memory = context.memory
    first_day, last_day = day_of(first) if first else 0, day_of(last) if last else LAST_DAY
    horizon = memory.store.dates.horizon()
    if not last and first_day <= horizon:
        last_day, result["in_future"] = horizon, len(dated_in_future(memory))
    result["notes"], result["lines"] = page_of(memory, first_day, last_day, skip)
    return result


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
