"""Tells what Markdown's grammar does not: lines that are entries of their own, and talk."""

import re
from collections.abc import Iterable, Iterator

from optmemd.importers.items import Skip
from optmemd.importers.markdown.blocks import Block
from optmemd.importers.markdown.dates import leading_date
from optmemd.importers.markdown.document import Document, lines_of
from optmemd.importers.markdown.inline import plain

_TYPED_BULLET = re.compile(r"[•◦▪‣●·]\s*|[-–—*]\s+")
_FIELD = re.compile(r"\*\*[^*]{1,40}(?:[:：]\*\*|\*\*[:：])")
_ASKS = re.compile(r"^\**(?:user|human|you said)\**:", re.IGNORECASE | re.MULTILINE)
_ANSWERS = re.compile(r"\**(?:assistant|ai|claude|chatgpt(?: said)?)\**:", re.IGNORECASE)


def entries(paragraph: Block) -> list[tuple[int, str]]:
    """Plain texts by line number. Lines are joined, unless they start like entries."""
    lines = [line.strip() for line in paragraph.text.split("\n")]
    if len(lines) == 1:
        return [(paragraph.line, _plain(lines))]
    unmarked = [line.replace("**", "") for line in lines]
    dates = [leading_date(line) for line in unmarked]
    # In wrapped prose, a line may start with a date by chance.
    is_log = bool(dates[0]) or sum(map(bool, dates)) > 1
    groups: list[tuple[int, list[str]]] = []
    follows_day = False
    for number, (line, date) in enumerate(zip(lines, dates, strict=True), paragraph.line):
        is_day = bool(date and date.end() == len(date.string) and not line.endswith("."))
        is_marked = _FIELD.match(line) or (_TYPED_BULLET.match(line) and line[0] not in "–—")
        if not groups or follows_day or is_day or is_marked or (date and is_log):
            groups.append((number, []))
        groups[-1][1].append(line)
        follows_day = is_day
    return [(number, _plain(group)) for number, group in groups]


def _plain(lines: list[str]) -> str:
    text = "\n".join(lines)
    return plain(text[bullet.end() :] if (bullet := _TYPED_BULLET.match(text)) else text)


def without_talk(document: Document, blocks: Iterable[Block]) -> Iterator[Block | Skip]:
    """Leaves out a transcript, or our pasted instructions, to the end of its section."""
    level, reason, first, last = 6, "", 0, 0
    for block in blocks:
        if reason and block.kind == "heading" and block.level <= level:
            yield Skip(lines_of(document.file, first, last), reason)
            reason = ""
        if not reason and block.kind == "paragraph":
            reason, first = _talk(document, block), block.line
        if reason:
            last = block.last_line
        else:
            level = block.level or level
            yield block
    if reason:
        yield Skip(lines_of(document.file, first, last), reason)


def _talk(document: Document, paragraph: Block) -> str:
    if paragraph.text.startswith("Your memory is OptMem"):
        return "OptMem's own instructions"
    if _ASKS.search(paragraph.text):
        nearby = document.lines[paragraph.line : paragraph.last_line + 20]
        if any(map(_ANSWERS.match, nearby)):
            return "a transcript"
    return ""
