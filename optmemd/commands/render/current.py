"""Output that keeps a memory current: replacements and the review."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optmemd.commands.render.memory import with_request
from optmemd.commands.render.wording import Wording
from optmemd.core.lines import format_line, name_of
from optmemd.core.text import counted

if TYPE_CHECKING:
    from optmemd.commands.replace import IdPair, Replaced
    from optmemd.commands.review import Review


def replaced(result: Replaced, wording: Wording) -> str:
    lines = _replacements(result["replaced"], wording)
    return with_request("\n".join(lines), result["request"], wording)


def review(result: Review, wording: Wording) -> str:
    return with_request(_verdicts_and_pairs(result, wording), result["request"], wording)


def _verdicts_and_pairs(result: Review, wording: Wording) -> str:
    lines = _replacements(result["replaced"], wording)
    if result["fine"]:
        lines.append(f"{counted(len(result['fine']), 'pair')} will not be listed again.")
    if not result["pairs"]:
        return "\n".join([*lines, "Nothing to review."])
    page, pages = result["page"], result["pages"]
    lines.append(
        f"{counted(result['total'], 'pair')} to review, the surest first. Page {page} of {pages}. "
        "In each, the second note may outdate or repeat the first."
    )
    for pair in result["pairs"]:
        command = wording.optional(f"replace {name_of(pair['old'])} {name_of(pair['new'])}")
        lines += ["", format_line(pair["old"]), format_line(pair["new"]), f"If so: {command}"]
    size = f" -n {result['page_size']}" if pages > 1 else ""
    scope = f" --project {wording.project}" if wording.project else ""
    verdicts = wording.optional(f"review replace OLD NEW fine OLD NEW{scope}")
    lines += ["", f"Judge many at once, with fine where both notes hold: {verdicts}"]
    if page < pages:
        lines.append(f"Next page: {wording.optional(f'review --page {page + 1}{size}{scope}')}")
    return "\n".join(lines)


def _replacements(pairs: list[IdPair], wording: Wording) -> list[str]:
    return [f"{wording.id(pair['new'])} replaces {wording.id(pair['old'])}." for pair in pairs]
