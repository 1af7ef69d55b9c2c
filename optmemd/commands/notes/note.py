"""note: append to the log, exactly once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from optmemd.commands.context import Context, Host
from optmemd.commands.notes.origin import origin_of_call
from optmemd.commands.notes.triggers import typed_triggers
from optmemd.commands.reply import Wording, with_request
from optmemd.commands.scope import registered
from optmemd.core.errors import Expired, MemoError, explained
from optmemd.core.lines import format_line, name_of
from optmemd.core.names import TEAM_NAME
from optmemd.core.results import Line, Saved
from optmemd.core.text import checked_line
from optmemd.machine.settings import is_eager, load_settings
from optmemd.memory.notes import Draft, save
from optmemd.memory.summaries.offers import Offers
from optmemd.projects.library import Library, Project

SavedOrRefused = Saved | MemoError | OSError | Expired


class NoteCall(NamedTuple):
    """The command's parameters, as a record: the daemon gathers several for one fsync."""

    context: Context
    text: str
    allow_secret: bool = False
    pin: bool = False
    until: str = ""
    when: tuple[str, ...] = ()
    file: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    date: str = ""


class _Ready(NamedTuple):
    position: int  # among the calls
    context: Context
    draft: Draft


def note(context: Context, **arguments: Any) -> Saved:
    (outcome,) = note_together([NoteCall(context, **arguments)])
    if isinstance(outcome, Exception):
        raise outcome
    # A project's first note has nothing before it, and a locked STATE.db would mean a wait.
    can_look = not context.unregistered and not context.memory.state.fault
    if can_look and (
        similar := similar_notes(context.library, context.project, outcome["id"], context.host)
    ):
        outcome["similar"] = similar
    return outcome


def similar_notes(
    library: Library, project: Project | None, note_id: int, host: Host
) -> list[Line]:
    """Those that a saved note may repeat or outdate. Call it outside the lock. It never fails."""
    teams = [project.team] if project and project.has_team else []
    if not (note_id or teams) or is_eager():
        return []
    try:
        from optmemd.retrieval.similar import similar_to

        settings = load_settings() if host.has_model else None
        return similar_to(
            [library.open(each) for each in (project, *teams)],
            note_id,
            host.request_indexing,
            settings,
        )
    except Exception:  # the note is saved, and its writer must hear so
        return []


def note_together(calls: Sequence[NoteCall]) -> list[SavedOrRefused]:
    """Saves the notes of several calls on one library, with one fsync for each memory."""
    outcomes: dict[int, SavedOrRefused] = {}
    groups: dict[tuple[Project | None, bool], list[_Ready]] = {}
    limits: dict[Project | None, int] = {}  # each memory's config is read once
    for position, call in enumerate(calls):
        try:
            ready = _ready(position, call, limits)
            # A last day needs STATE.db, and other notes must not fail for that.
            groups.setdefault((ready.context.project, bool(call.until)), []).append(ready)
        except (MemoError, OSError) as error:
            outcomes[position] = error
    for group in groups.values():
        for ready, outcome in zip(group, _saved(group), strict=True):
            outcomes[ready.position] = outcome
            if isinstance(outcome, dict) and ready.context.project and ready.context.notice:
                outcome["notice"] = ready.context.notice
            if isinstance(outcome, dict) and ready.draft.last_day:
                outcome["until"] = ready.draft.last_day
            if isinstance(outcome, dict) and ready.draft.date:
                outcome["date"] = ready.draft.date
            if isinstance(outcome, dict) and calls[ready.position].pin:
                _pin(ready.context, outcome)
    return [outcomes[position] for position in range(len(calls))]


def _ready(position: int, call: NoteCall, limits: dict[Project | None, int]) -> _Ready:
    """Checks a call and drafts its note. The text comes first: a refused note starts no project."""
    context = call.context
    if context.project not in limits:
        limits[context.project] = context.memory.config.entry_chars
    text = checked_line(context.text(call.text), limits[context.project], "note", call.allow_secret)
    last_day = date = ""
    if call.until or call.date:
        from optmemd.core.dates import parse_last_day, parse_past_day

        last_day = call.until and parse_last_day(call.until, context.request.today)
        date = call.date and parse_past_day(call.date, context.request.today)
    triggers = typed_triggers(context, call.when, call.file, call.before, call.allow_secret)
    context = registered(context)
    details = triggers.merged(origin_of_call(context, is_backdated=bool(date)))
    return _Ready(position, context, Draft(context.session, text, details, last_day, date))


def _pin(context: Context, saved: Saved) -> None:
    """Pins a saved note. If that fails, the result says why, and the note stays saved."""
    from optmemd.commands.lookup.wake import pin_warning
    from optmemd.memory.marks.corrections import pin

    try:
        pin(context.memory, context.session._replace(expires=None), saved["id"])
        saved["pinned"] = True
        if warning := pin_warning(context, saved["id"]):
            saved["warning"] = warning
    except (MemoError, OSError) as error:
        saved["pinned"], saved["pin_problem"] = False, str(explained(error, context.memory.path))


def _saved(group: list[_Ready]) -> Sequence[SavedOrRefused]:
    context = group[-1].context
    try:
        outcomes = save(context.memory, [ready.draft for ready in group])
    except (MemoError, OSError) as error:
        return [error for _ in group]
    if context.project:
        for outcome in outcomes:
            if isinstance(outcome, dict):
                outcome["project"] = context.project.name
        _ask_for_global_summaries(context, outcomes[-1])
    return outcomes


def _ask_for_global_summaries(context: Context, outcome: SavedOrRefused) -> None:
    """Adds a request for global summaries, which a session that notes in a project reads too."""
    is_asked = not (context.session.is_person or is_eager())
    if isinstance(outcome, dict) and not outcome["request"] and is_asked:
        with suppress(MemoError, OSError):
            context.library.global_memory.refresh()
            outcome["request"] = Offers(context.library.global_memory, context.session).after_note()


def _similar(lines: list[Line], saved: Saved, wording: Wording) -> list[str]:
    new = wording.id(saved["id"])
    similar = [f"Similar: {format_line(line)}" for line in lines]
    for line in lines:
        old, says_more = name_of(line), line.get("says_more")
        is_later = "date" in saved and (line["date"] or "") > saved["date"]
        if line.get("project", "").endswith(TEAM_NAME):
            offers = _beside_the_teams(line, new.removeprefix("#"), wording)
            similar += offers[:1] if is_later else offers  # the second would correct it
            continue
        if is_later:
            command = wording.offer_to_replace(new.removeprefix("#"), old)
            similar.append(f"Only if #{old}, which is later, outdates or repeats {new}: {command}")
            continue
        if says_more != "surely":
            command = wording.offer_to_replace(old, new.removeprefix("#"))
            verbs = "outdates" if says_more else "outdates or repeats"
            similar.append(f"Only if {new} {verbs} #{old}: {command}")
        if says_more:
            command = wording.offer_to_replace(new.removeprefix("#"), old)
            similar.append(f"Only if {new} repeats #{old}, which says more: {command}")
    return similar


def _beside_the_teams(line: Line, new: str, wording: Wording) -> list[str]:
    """A repeat must not replace the team's note, or it would go out as a correction."""
    theirs, retract = name_of(line), wording.offer(f"retract {new}", f'id="{new}"')
    if "is_same" in line:
        return [f"The team knows this already, as #{theirs}. The two count as one note."]
    return [
        f"The team may know this already. Only if #{new} adds nothing to #{theirs}: {retract}",
        f"Only if #{new} corrects #{theirs}: {wording.offer_to_replace(theirs, new)}",
    ]


def render(result: Saved, wording: Wording) -> str:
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
    if warning := result.get("warning"):
        first_line += f" {warning}"
    similar = _similar(result.get("similar", []), result, wording)
    return with_request("\n".join([first_line, *similar]), result["request"], wording)
