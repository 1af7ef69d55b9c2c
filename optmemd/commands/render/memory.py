"""Output of the commands that agents use."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

from optmemd.commands.render.current import similar
from optmemd.commands.render.requests import with_request
from optmemd.commands.render.wording import Reply, Wording
from optmemd.core.lines import format_line
from optmemd.core.results import Line, Saved, Wake, Zoom
from optmemd.core.text import counted

if TYPE_CHECKING:
    from optmemd.commands.lookup.log import Listed
    from optmemd.commands.notes.nap import Forgot
    from optmemd.memory.summaries.answers import Nap
    from optmemd.search.finding import Found
    from optmemd.search.recalling import Recall


def wake(result: Wake, wording: Wording) -> str:
    part, parts, count = result["part"], result["parts"], result["memories"]
    global_count = result.get("global_memories")
    lines = list(map(format_line, result["lines"]))
    following = f"wake {part + 1} {count}"
    if global_count is not None:
        lines = _labelled(result["lines"], wording)
        following += f" {global_count}"
        count += global_count
    lines += result["notices"]
    if not count:
        lines += _first_steps(wording)
    if parts > 1:
        lines.insert(0, f"Your memory, part {part} of {parts}, as of {counted(count, 'note')}.")
    if part < parts:
        return "\n".join([*lines, f"Not awake yet. {wording.run(following)}"])
    return with_request("\n".join([*lines, "You are awake."]), result["request"], wording)


def _first_steps(wording: Wording) -> list[str]:
    """An agent's example spells out its default, since a hook may serve any harness."""
    is_agent = wording.request.is_agent_call
    note = "note --here" if is_agent or "--here" in wording.request.argv else "note"
    example = f"{wording.memo} {note} {wording.request.blank('a lasting fact')}"
    how = "the note tool" if wording.has_tools else example
    lines = [f"No memories yet. Record the first with: {how}"]
    if is_agent:
        lines.append(f"A fact about the user takes {wording.scope('global')} instead.")
    return lines


def _labelled(lines: list[Line], wording: Wording) -> list[str]:
    labels = {
        None: "Global memory, which holds in every project:",
        wording.project: f"Memory of this project, {wording.project}:",
    }
    text = []
    for project, its_lines in groupby(lines, lambda line: line.get("project")):
        text += [labels[project], *map(format_line, its_lines)]
    return text


def saved(result: Saved, wording: Wording) -> str:
    first_line = wording.with_notice(f"Saved as {wording.id(result['id'])}.")
    if wording.is_here_by_default and wording.project:
        first_line += (
            f" Only this project sees it; a fact about the user takes {wording.scope('global')}."
        )
    if notice := result.get("notice"):
        first_line += f" {notice}"
    if until := result.get("until"):
        first_line += f" {wording.last_day(until)}"
    if "pinned" in result:
        problem = result.get("pin_problem")
        first_line += f" It is not pinned: {problem}" if problem else " It is pinned."
    hints = similar(result.get("similar", []), result["id"], wording)
    return with_request("\n".join([first_line, *hints]), result["request"], wording)


def nap(result: Nap, wording: Wording) -> Reply:
    endings = {"saved": "saved.", "settled": "is already settled."}
    answers, request = result["answers"], result["request"]
    lines = [f"{a['block']} {endings[a['outcome']]}" for a in answers if not a["error"]]
    errors = "".join(f"{a['block']} was not saved. {a['error']}\n" for a in answers if a["error"])
    if not request and not errors:
        if can_wait := result["can_wait"]:
            lines.append(f"That is all for now: {counted(can_wait, 'other block')} can wait.")
        lines.append("Nothing left to compress.")
    text = with_request("\n".join(lines), request, wording).lstrip()
    return Reply(1 if errors else 0, text and text + "\n", errors)


def zoom(result: Zoom, wording: Wording) -> str:
    return "\n".join(map(format_line, result["lines"]))


def forget(result: Forgot, wording: Wording) -> str:
    dropped = counted(result["summaries"], "summary", "summaries")
    return f"Forgot {dropped}: {result['block']} and what was built on it. {wording.run('nap')}"


def rewritten(result: Forgot, wording: Wording) -> str:
    above = counted(result["summaries"], "summary", "summaries")
    dropped = f" Dropped {above} built on it, to be written again." if result["summaries"] else ""
    return f"Rewrote {result['block']}.{dropped}"


def recall(result: Recall, wording: Wording) -> str:
    matches, shown = result["matches"], len(result["lines"])
    total = f"{counted(matches, 'match', 'matches')}." if matches else "No match."
    if shown < matches:
        total = f"Newest {shown} of {matches} matches. Narrow the regex."
    return "\n".join([*map(format_line, result["lines"]), *result.get("notices", []), total])


def log(result: Listed, wording: Wording) -> str:
    lines, total = list(map(format_line, result["lines"])), result["notes"]
    skipped, shown = result["skipped"], len(lines)
    if shown == total:
        lines.append(f"{counted(total, 'note')}." if total else "No notes in that period.")
    elif skipped:
        lines.append(f"{shown} of {counted(total, 'note')}, before the newest {skipped}.")
    else:
        lines.append(f"Newest {shown} of {total} notes.")
    if skipped + shown < total:
        ends = {"--since": result["since"], "--until": result["until"]}
        period = "".join(f" {option} {date}" for option, date in ends.items() if date)
        lines[-1] += " " + wording.run(f"log{period} --skip {skipped + shown}")
    if in_future := result["in_future"]:
        left_out = counted(in_future, "note")
        lines.append(f"Left out {left_out} dated in the future, which --until 9999 lists.")
    return "\n".join(lines)


def search(result: Found, wording: Wording) -> str:
    lines = list(map(format_line, result["lines"]))
    if result["summaries"]:
        project = result["summaries"][0].get("project")
        block = f"{project}:a-b" if project else "a-b"
        zoom = "the zoom tool" if wording.has_tools else f"{wording.memo} zoom {block}"
        lines.append(f"Summaries that match; open one with {zoom}:")
        lines += map(format_line, result["summaries"])
    remarks = search_remarks(result, wording)
    return "\n".join([*result.get("notices", []), *(lines or ["No match."]), *remarks])


def search_remarks(result: Found, wording: Wording) -> list[str]:
    remarks = []
    if repeated := result.get("repeated"):
        remarks.append(f"Copies of {', '.join(f'#{name}' for name in repeated)} are left out.")
    if days := result.get("days"):
        more = f" There are more: raise {'limit' if wording.has_tools else '-n'}."
        period = " to ".join(dict.fromkeys(days))
        remarks.append(f"Only notes of {period} were searched.{more * ('more' in result)}")
    if result.get("weak"):
        remarks.append("These are weak matches. The memory may hold nothing on this.")
    return remarks
