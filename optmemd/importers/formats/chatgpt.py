"""A list of memories pasted from ChatGPT: from its settings, or as the model recites them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from optmemd.core.dates import DATE
from optmemd.core.errors import MemoError
from optmemd.importers.items import Found, Skip
from optmemd.importers.markdown.blocks import Block, blocks
from optmemd.importers.markdown.document import (
    Document,
    head,
    leading_date,
    lines_of,
    load,
    read_document,
)
from optmemd.importers.markdown.reader import Reader

_TITLE = re.compile(r"(?:#+ )?(?:Model Set Context|Saved memories)\s*", re.IGNORECASE)
_RECITED = re.compile(rf"\s*(?:\d+[.)]\s+|[-*•]\s+)?\[{DATE}\]\.\s")
_ABOUT_USER = re.compile(r"\s*(?:\d+[.)]\s+|[-*•]\s+)?(?:User|The user)(?:['’]s)? [a-z]")


def recognises(path: Path) -> bool:
    if path.suffix.lower() not in ("", ".txt", ".md"):
        return False
    lines = list(filter(str.strip, head(path).split("\n")))
    if any(map(_TITLE.fullmatch, lines[:5])) or any(map(_RECITED.match, lines[:10])):
        return True
    is_plain_list = path.suffix.lower() != ".md" and not any(map(leading_date, lines))
    about_user = sum(bool(_ABOUT_USER.match(line)) for line in lines)
    return is_plain_list and ("chatgpt" in path.name.lower() or about_user > len(lines) / 2)


def read(path: Path) -> Found:
    if path.is_dir():
        raise MemoError(f"{path} is a folder. Name the file that you pasted the list into.")
    yield from read_document(load(path), _read_list)


def _read_list(document: Document) -> Found:
    fences = [number for number, line in enumerate(document.lines) if line.startswith("```")]
    if fences and _is_list(document.lines[fences[0] + 1 :]):
        yield from _blank_around_fences(document, fences)
    lines = ["" if _TITLE.fullmatch(line) else line for line in document.lines]
    yield from Reader(document, is_strict=True).read("", _line_by_line(blocks(lines)))


def _is_list(lines: list[str]) -> bool:
    first = next(filter(str.strip, lines), "")
    is_marked = re.match(r"\d+[.)] |[-*•] |\[", first)
    return bool(is_marked or _TITLE.fullmatch(first) or _ABOUT_USER.match(first))


def _blank_around_fences(document: Document, fences: list[int]) -> Iterator[Skip]:
    """Blanks the chat before and after the code block in which the model put the list."""
    edges, is_inside = set(fences), False
    for number, line in enumerate(document.lines):
        if number in edges:
            is_inside = not is_inside
        elif is_inside or not line.strip() or _RECITED.match(line):
            continue
        else:
            yield Skip(lines_of(document.file, number + 1), "chat around the list")
        document.lines[number] = ""


def _line_by_line(found: Iterable[Block]) -> Iterator[Block]:
    """Makes a memory of each line, unless it goes on with a dated one. Numbers only count."""
    for block in found:
        if block.kind == "bullet":
            block.text = ""
        if block.kind != "paragraph":
            yield block
            continue
        # A bracket starts a memory even without a date in it, as in `[unknown] - Likes tea`.
        start, line = r"\n(?=\[)" if leading_date(block.text) else r"\n", block.line
        for text in re.split(start, block.text):
            last_line = line + text.count("\n")
            yield Block("paragraph", line, last_line, text)
            line = last_line + 1
