"""review: list the notes that may be outdated, and take verdicts on them."""

from typing import NamedTuple, NotRequired, TypedDict

from optmemd.commands.context import Context
from optmemd.commands.notes.correct import (
    IdPair,
    as_results,
    finder,
    pairs_of,
    replacements,
    request_after_correction,
)
from optmemd.commands.notes.drifted import marked_notes, require_marked, ways_to_mend
from optmemd.commands.reply import Wording, with_request
from optmemd.core.details import checked_details
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line, name_of
from optmemd.core.results import Compression, Line
from optmemd.core.text import counted, is_number, quoted
from optmemd.machine.settings import load_settings
from optmemd.memory.change import changing
from optmemd.memory.echoes import compared
from optmemd.memory.lines import marked_line
from optmemd.memory.marks import corrections, dismissals
from optmemd.memory.marks.corrections import require_readable
from optmemd.memory.memory import Memory
from optmemd.retrieval.pairs import likely_pairs

PAGE = 10

Pairs = list[tuple[int, int]]


class Verdicts(NamedTuple):
    replaced: Pairs
    fine: Pairs
    reopened: Pairs
    kept: list[int]  # marked notes that are fine
    unkept: list[int]


class ShownPair(TypedDict):
    old: Line
    new: Line
    score: float


class Review(TypedDict):
    replaced: list[IdPair]
    fine: list[IdPair]
    pairs: list[ShownPair]
    total: int | None  # None with -n 0, which does not look
    kept: list[int]  # marked notes that were judged fine
    reopened: NotRequired[list[list[int]]]  # pairs and single notes that are no longer fine
    marked: list[Line]  # those that the checkout has marked, the newest first
    total_marked: int | None
    page: int
    pages: int
    page_size: int
    semantic: bool
    request: Compression | None


def review(context: Context, verdicts: list[str], page: int = 1, n: int = PAGE) -> Review:
    """With verdicts, `-n 0` records them and spares the search."""
    if page < 1 or (n < 1 and not verdicts):
        raise MemoError("--page and -n count from 1.")
    memory = context.memory
    replaced, fine, reopened, kept, unkept = judged = _parsed(verdicts)
    if verdicts:
        _record(context, judged)
    looks = n and not context.unregistered
    found, semantic = likely_pairs(memory, load_settings()) if looks else ([], False)
    memory.refresh()  # that may have taken a while
    is_dismissed, is_corrected = dismissals.dismissed(memory), memory.corrections.is_corrected
    pairs = [
        pair
        for pair in found
        if not (is_corrected(pair.old) or is_corrected(pair.new))
        and not memory.corrections.would_expire_with(pair.old, pair.new)
        and not is_dismissed(pair.old, pair.new)
    ]
    marked = marked_notes(memory) if looks else []
    pages = max(-(-max(len(pairs), len(marked)) // max(n, 1)), 1)
    page = min(page, pages)  # verdicts shorten the list
    shown: list[ShownPair] = [
        _shown_pair(memory, score, old, new) for score, old, new in pairs[(page - 1) * n : page * n]
    ]
    result: Review = {
        "replaced": as_results(replaced),
        "fine": as_results(fine),
        "pairs": shown,
        "total": len(pairs) if n else None,
        "kept": kept,
        "marked": marked[(page - 1) * n : page * n],
        "total_marked": len(marked) if n else None,
        "page": page,
        "pages": pages,
        "page_size": n,
        "semantic": semantic,
        "request": request_after_correction(context) if replaced else None,
    }
    if reopened or unkept:
        result["reopened"] = [*(list(pair) for pair in reopened), *([each] for each in unkept)]
    return result


def _shown_pair(memory: Memory, score: float, old: int, new: int) -> ShownPair:
    """A pair, with the note to keep second: the later, unless it is a thinner repeat."""
    first, second = compared(memory, marked_line(memory, old), new), marked_line(memory, new)
    if first.get("says_more") == "surely":
        first, second = second, first
    return {"old": first, "new": second, "score": round(score, 3)}


def _parsed(words: list[str]) -> Verdicts:
    """Each verdict is followed by one pair of ids or more. `fine` and `reopen` also take one id."""
    groups: list[tuple[str, list[str]]] = []
    for word in words:
        if word.lower() in ("replace", "fine", "reopen"):
            groups.append((word.lower(), []))
        elif groups and not word.isalpha():
            groups[-1][1].append(word)
        else:
            raise MemoError(
                f"{quoted(word)} is no verdict. Write: replace OLD NEW, or fine OLD NEW"
            )
    pairs: dict[str, Pairs] = {"replace": [], "fine": [], "reopen": []}
    singles: dict[str, list[int]] = {"fine": [], "reopen": []}
    for verb, ids in groups:
        if verb in singles and len(ids) == 1 and is_number(ids[0].removeprefix("#")):
            singles[verb].append(int(ids[0].removeprefix("#")))
        else:
            pairs[verb] += pairs_of(verb, ids)
    kept, unkept = (list(dict.fromkeys(ids)) for ids in singles.values())
    return Verdicts(pairs["replace"], pairs["fine"], pairs["reopen"], kept, unkept)


def _record(context: Context, verdicts: Verdicts) -> None:
    replaced, fine, reopened, kept, unkept = verdicts
    on_pairs = (replaced, fine, reopened)
    if context.unregistered:  # `context.memory` is then the global one
        raise MemoError("This folder's project has no notes to judge.", "review")
    memory, today = context.memory, context.request.today
    require_marked(context, kept)  # before the lock, since it waits for git
    with changing(memory) as change:
        context.session.require_waiting()
        for note_id, day in (dict.fromkeys(kept, today) | dict.fromkeys(unkept, "")).items():
            require_readable(memory, note_id)
            change.set_details(note_id, checked_details({"fine": day}))
        for old, new in (*fine, *reopened):
            require_readable(memory, old)
            require_readable(memory, new)
            names = f"#{memory.id_of(old)} and #{memory.id_of(new)}"
            if old == new:
                raise MemoError(f"{names} are the same note. Nothing was changed.")
            if sum((old, new) in each or (new, old) in each for each in on_pairs) > 1:
                raise MemoError(f"{names} have two verdicts. Give one. Nothing was changed.")
        dismissals.judge(change, fine, are_fine=True)
        dismissals.judge(change, reopened, are_fine=False)
        corrections.replace(change, replaced, finder(context))


def render(result: Review, wording: Wording) -> str:
    return with_request(_listing(result, wording), result["request"], wording)


def _listing(result: Review, wording: Wording) -> str:
    lines = replacements(result["replaced"], wording)
    if result["fine"]:
        lines.append(f"{counted(len(result['fine']), 'pair')} will not be listed again.")
    lines += [f"{wording.id(each)} will not be marked again." for each in result["kept"]]
    for ids in result.get("reopened", ()):
        lines.append(f"{' and '.join(map(wording.id, ids))} can be listed again.")
    if result["total"] is None:
        return "\n".join(lines)
    if not result["pairs"] and not result["marked"]:
        return "\n".join([*lines, "Nothing to review."])
    page, pages = result["page"], result["pages"]
    if result["marked"]:
        total = counted(result["total_marked"] or 0, "note")
        lines.append(f"{total} may not hold in this checkout. Page {page} of {pages}.")
        lines += [text for line in result["marked"] for text in ("", *ways_to_mend(line, wording))]
    if result["pairs"]:
        lines += [""] * bool(result["marked"]) + _pairs(result, wording)
    if page < pages:
        command = f"review --page {page + 1} -n {result['page_size']}"
        lines.append(f"Next page: {wording.offer(command, f'page={page + 1}')}")
    return "\n".join(lines)


def _pairs(result: Review, wording: Wording) -> list[str]:
    page, pages = result["page"], result["pages"]
    total = counted(result["total"] or 0, "pair")
    lines = [
        f"{total} to review, the surest first. Page {page} of {pages}. "
        "In each, the second note may outdate or repeat the first."
    ]
    for pair in result["pairs"]:
        command = wording.offer_to_replace(name_of(pair["old"]), name_of(pair["new"]))
        lines += ["", format_line(pair["old"]), format_line(pair["new"]), f"If so: {command}"]
        if "says_more" in pair["old"]:
            command = wording.offer_to_replace(name_of(pair["new"]), name_of(pair["old"]))
            lines.append(f"But if it only repeats the first, which says more: {command}")
    verdicts = wording.offer(
        "review replace OLD NEW fine OLD NEW", "replace=[[OLD, NEW]], fine=[[OLD, NEW]]"
    )
    return [*lines, "", f"Judge many at once, with fine where both notes hold: {verdicts}"]
