"""amend, retract, replace, restore, show, pin, unpin and pins: marks on notes."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NotRequired, TypedDict

from optmemd.commands.context import Context, Scope
from optmemd.commands.notes.origin import origin_of_call
from optmemd.commands.notes.triggers import typed_triggers
from optmemd.commands.reply import Wording, with_request
from optmemd.commands.scope import here_if_any, with_team
from optmemd.core.dates import parse_last_day
from optmemd.core.details import OF_THE_CHECKOUT, detail_lines, in_words, shown_origin
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line
from optmemd.core.results import Compression, Line
from optmemd.core.text import is_number, quoted
from optmemd.memory.change import changing
from optmemd.memory.details import details_of
from optmemd.memory.lines import marked_line
from optmemd.memory.marks import corrections
from optmemd.memory.notes import drafted
from optmemd.memory.summaries.offers import Offers

_FOR_THE_TEAM = "The team gets this correction when the user runs `memo share`."


class Marked(TypedDict):
    action: Literal["amend", "retract", "restore", "pin", "unpin"]
    id: int
    replaces: int | None
    was_replaced_by: NotRequired[list[int]]
    until: NotRequired[str]
    warning: NotRequired[str]  # about a pin
    copies: NotRequired[list[int]]  # earlier notes with the same text, corrected with it
    later_copies: NotRequired[list[int]]  # these still stand
    shared: NotRequired[bool]  # the team has the note that was corrected
    request: NotRequired[Compression | None]  # after a correction


class Shown(TypedDict):
    id: int
    lines: list[Line]
    origin: dict[str, str] | None
    details: dict[str, str]  # the other fields that are shown


class Pins(TypedDict):
    lines: list[Line]


def amend(
    context: Context,
    id: int,
    text: str,
    allow_secret: bool = False,
    until: str = "",
    when: tuple[str, ...] = (),
    file: tuple[str, ...] = (),
    before: tuple[str, ...] = (),
) -> Marked:
    _require_not_moved(context, id)
    memory, is_lasting = context.memory, until.lower() == "never"
    draft = drafted(memory, context.session, context.text(text), allow_secret)
    last_day = parse_last_day(until, context.request.today) if until and not is_lasting else ""
    triggers = typed_triggers(context, when, file, before, allow_secret)
    draft = draft._replace(details=triggers.merged(origin_of_call(context)), last_day=last_day)
    done = corrections.amend(memory, id, draft, finder(context), keeps_last_day=not is_lasting)
    assert done.successor is not None
    result = Marked(
        action="amend", id=done.successor, replaces=id, request=request_after_correction(context)
    )
    if last_day := marked_line(memory, done.successor).get("until", ""):
        result["until"] = last_day
    return _completed(context, result, done)


def retract(context: Context, id: int) -> Marked:
    _require_not_moved(context, id)
    done = corrections.retract(context.memory, context.session, id, finder(context))
    request = request_after_correction(context)
    return _completed(
        context, Marked(action="retract", id=id, replaces=None, request=request), done
    )


def _require_not_moved(context: Context, note_id: int) -> None:
    if note_id in context.memory.corrections.moved:
        from optmemd.projects.moves import places_now

        if found := places_now(context.memory, note_id):
            old, new = context.memory.id_of(note_id), found[0].name
            raise MemoError(
                f"#{old} was moved, and is now #{new}. Correct it there.", f"show {new}"
            )


def finder(context: Context) -> corrections.Finder:
    """Finds a note's copies, by the index if there is one."""
    from optmemd.retrieval.regex.recall import ids_with_text

    return partial(ids_with_text, context.memory, context.host.request_indexing)


def _completed(context: Context, result: Marked, done: corrections.Corrected) -> Marked:
    if _is_shared(context, [result["id"]]):
        result["shared"] = True
    if done.copies:
        result["copies"] = done.copies
    if done.later_copies:
        result["later_copies"] = done.later_copies
    return result


def request_after_correction(context: Context) -> Compression | None:
    """The request that ends the answer to an agent's correction, or to the last of several."""
    session = context.session
    if session.is_person or context.request.terminal or context.has_more_ids:
        return None
    return Offers(context.memory, session).after_correction()


def restore(context: Context, id: int) -> Marked:
    successors = corrections.restore(context.memory, context.session, id)
    return {
        "action": "restore",
        "id": id,
        "replaces": None,
        "was_replaced_by": successors,
        "request": request_after_correction(context),
    }


def pin(context: Context, id: int) -> Marked:
    from optmemd.commands.lookup.wake import pin_warning

    pinned = corrections.pin(context.memory, context.session, id)
    result = Marked(action="pin", id=pinned, replaces=None)
    if warning := pin_warning(context, pinned):
        result["warning"] = warning
    return result


def unpin(context: Context, id: int) -> Marked:
    corrections.unpin(context.memory, context.session, id)
    return {"action": "unpin", "id": id, "replaces": None}


def show(context: Context, id: int) -> Shown:
    lines, details = corrections.history(context.memory, id), details_of(context.memory, id)
    if not context.memory.root:  # an older note may have one, and it may give a client away
        details = details.without(*OF_THE_CHECKOUT)
    return {"id": id, "lines": lines, "origin": shown_origin(details), "details": details.shown()}


def pins(context: Context) -> Pins:
    """Lists the pins of the memories that a session here is shown, unless a flag names one."""
    projects = [context.project]
    if context.scope in (Scope(), Scope(here=True)):
        projects = [None, *with_team(context, here_if_any(context).project)]
    lines = []
    for memory in map(context.library.open, projects):
        memory.refresh()
        lines += [marked_line(memory, note_id) for note_id in memory.corrections.pins]
    return {"lines": lines}


def render(result: Marked, wording: Wording) -> str:
    note = wording.id(result["id"])
    later = ", ".join(map(wording.id, result.get("was_replaced_by", ())))
    done = {
        "amend": f"Saved as {note}. It replaces {wording.id(result['replaces'])}.",
        "retract": f"Retracted {note}.",
        "restore": f"Restored {note}." + (f" It no longer gives way to {later}." if later else ""),
        "pin": f"Pinned {note}. {result.get('warning', 'Every wake shows it in full.')}",
        "unpin": f"Unpinned {note}.",
    }[result["action"]]
    if until := result.get("until"):
        done += f" {wording.last_day(until)}"
    if copies := ", ".join(map(wording.id, result.get("copies", ()))):
        done += f" The same text in {copies} went with it."
    if copies := ", ".join(map(wording.id, result.get("later_copies", ()))):
        done += f" The same text was saved again later, and still stands, as {copies}."
    if "shared" in result:
        done += f" {_FOR_THE_TEAM}"
    return with_request(done, result.get("request"), wording)


def render_show(result: Shown, wording: Wording) -> str:
    lines = list(map(format_line, result["lines"]))
    if origin := result["origin"]:
        lines.append(f"Origin of {wording.id(result['id'])}: {in_words(origin)}.")
    return "\n".join([*lines, *detail_lines(result["details"])])


def render_pins(result: Pins, wording: Wording) -> str:
    return "\n".join(map(format_line, result["lines"])) or "No note is pinned."


class IdPair(TypedDict):
    old: int
    new: int


class Replaced(TypedDict):
    replaced: list[IdPair]
    shared: NotRequired[bool]  # the team has one of the old notes
    request: Compression | None


def replace(context: Context, ids: list[str]) -> Replaced:
    pairs = pairs_of("replace", ids)
    if (
        context.project
        and context.project.team.name in context.scope.names
        and not context.project.is_team
    ):
        from optmemd.commands.team.corrections import as_own_pairs

        pairs = as_own_pairs(context, context.project, ids)
    with changing(context.memory) as change:
        context.session.require_waiting()
        corrections.replace(change, pairs, finder(context))
    result = Replaced(replaced=as_results(pairs), request=request_after_correction(context))
    if _is_shared(context, [old for old, _ in pairs]):
        result["shared"] = True
    return result


def _is_shared(context: Context, note_ids: Sequence[int]) -> bool:
    if not (context.project and context.project.has_team):
        return False
    from optmemd.commands.team.corrections import is_shared

    return is_shared(context, context.project, note_ids)


def pairs_of(verb: str, words: Sequence[str]) -> list[tuple[int, int]]:
    for word in words:
        if not is_number(word.removeprefix("#")):
            raise MemoError(f"{quoted(word)} is not a note's id. Write: {verb} OLD NEW")
    if not words or len(words) % 2:
        raise MemoError(f"{verb} takes ids in pairs, the outdated note first: {verb} OLD NEW")
    ids = [int(word.removeprefix("#")) for word in words]
    return list(dict.fromkeys(zip(ids[::2], ids[1::2], strict=True)))


def as_results(pairs: Sequence[tuple[int, int]]) -> list[IdPair]:
    return [{"old": old, "new": new} for old, new in pairs]


def render_replace(result: Replaced, wording: Wording) -> str:
    done = "\n".join(replacements(result["replaced"], wording))
    if "shared" in result:
        done += f" {_FOR_THE_TEAM}"
    return with_request(done, result["request"], wording)


def replacements(pairs: list[IdPair], wording: Wording) -> list[str]:
    return [f"{wording.id(pair['new'])} replaces {wording.id(pair['old'])}." for pair in pairs]
