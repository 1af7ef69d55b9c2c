"""Output that keeps a memory current: similar notes, replacements and the review."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optmemd.commands.render.requests import with_request
from optmemd.commands.render.wording import Wording
from optmemd.core.lines import format_line, name_of
from optmemd.core.results import Line
from optmemd.core.text import counted

if TYPE_CHECKING:
    from optmemd.commands.notes.replace import IdPair, Replaced
    from optmemd.commands.notes.review import Review


def similar(lines: list[Line], note_id: int, wording: Wording) -> list[str]:
    new = wording.id(note_id)
    hints = [f"Similar: {format_line(line)}" for line in lines]
    for old in map(name_of, lines):
        command = wording.offer(f"replace {old} {new.removeprefix('#')}")
        hints.append(f"Only if {new} outdates or repeats #{old}: {command}")
    return hints


def replaced(result: Replaced, wording: Wording) -> str:
    done = "\n".join(_replacements(result["replaced"], wording))
    return with_request(done, result["request"], wording)


def review(result: Review, wording: Wording) -> str:
    return with_request(_review(result, wording), result["request"], wording)


def _review(result: Review, wording: Wording) -> str:
    lines = _replacements(result["replaced"], wording)
    if result["fine"]:
        lines.append(f"{counted(len(result['fine']), 'pair')} will not be listed again.")
    if result["total"] is None:
        return "\n".join(lines)
    if not result["pairs"]:
        return "\n".join([*lines, "Nothing to review."])
    page, pages = result["page"], result["pages"]
    lines.append(
        f"{counted(result['total'], 'pair')} to review, the surest first. Page {page} of {pages}. "
        "In each, the second note may outdate or repeat the first."
    )
    for pair in result["pairs"]:
        command = wording.offer(f"replace {name_of(pair['old'])} {name_of(pair['new'])}")
        lines += ["", format_line(pair["old"]), format_line(pair["new"]), f"If so: {command}"]
    size = f" -n {result['page_size']}" if pages > 1 else ""
    verdicts = wording.offer("review replace OLD NEW fine OLD NEW")
    lines += ["", f"Judge many at once, with fine where both notes hold: {verdicts}"]
    if page < pages:
        lines.append(f"Next page: {wording.offer(f'review --page {page + 1}{size}')}")
    return "\n".join(lines)


def _replacements(pairs: list[IdPair], wording: Wording) -> list[str]:
    return [f"{wording.id(pair['new'])} replaces {wording.id(pair['old'])}." for pair in pairs]
