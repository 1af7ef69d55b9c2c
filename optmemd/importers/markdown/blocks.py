"""Parses Markdown a window at a time, since a long file's tokens would take gigabytes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from optmemd.core.errors import MemoError

WINDOW_LINES = 1 << 10
MAX_BLOCK_LINES = 1 << 15
_MAX_NESTING = 100  # the parser drops what is deeper, without a word

Kind = Literal["heading", "paragraph", "bullet", "quote", "code", "html", "table", "row", "cell"]
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "list_item_open": "bullet",
    "blockquote_open": "quote",
    "fence": "code",
    "html_block": "html",
    "table_open": "table",
    "tr_open": "row",
    "th_open": "cell",
    "td_open": "cell",
}
# Without "reference", `[2026-03-20]: text` and a link's definition stay in the text.
# Without "code", so does indented text, which in notes is seldom code.
_PARSER = (
    MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    .enable("table")
    .disable(["reference", "code", "inline", "text_join"])
)


@dataclass(slots=True)
class Block:
    """A list is no block: its bullets follow each other."""

    kind: Kind
    line: int
    last_line: int
    text: str = ""  # as written. A bullet has its number, if any; a row what its cells leave out
    level: int = 0  # of a heading
    children: list["Block"] = field(default_factory=list)


def blocks(lines: list[str], first_line: int = 1) -> Iterator[Block]:
    start, size = 0, WINDOW_LINES
    while start < len(lines):
        found = _parse(lines[start : start + size], first_line + start)
        if start + size >= len(lines) or not found:
            yield from found
            start += size
        elif (last_start := found[-1].line - first_line) > start:
            yield from found[:-1]  # the last may go on beyond the window
            start, size = last_start, WINDOW_LINES
        elif size < MAX_BLOCK_LINES:
            size *= 2
        elif found[0].kind == "paragraph" or found[0].last_line < found[0].line + size // 2:
            yield from found
            start, size = start + size, WINDOW_LINES
        else:
            raise MemoError(
                f"line {found[0].line}: this bullet, table or code block has over "
                f"{MAX_BLOCK_LINES} lines. Split it."
            )


def _parse(lines: list[str], first_line: int) -> list[Block]:
    path = [Block("quote", first_line, first_line)]
    for token in _PARSER.parse("\n".join(lines)):
        if token.level >= _MAX_NESTING - 1:
            raise MemoError(f"line {path[-1].line}: it is nested too deeply. Indent it less.")
        if token.type == "inline":
            path[-1].text = token.content
        elif token.type in _KINDS:
            block = _block(token, first_line, path[-1])
            path[-1].children.append(block)
            if token.nesting == 1:
                path.append(block)
        elif token.type.replace("_close", "_open") in _KINDS:
            block = path.pop()
            if block.kind == "row":
                written = lines[block.line - first_line].strip("> \t").removeprefix("|")
                block.text = " ".join(escapedSplit(written)[len(block.children) :]).strip()
    return path[0].children


def _block(token: Token, first_line: int, parent: Block) -> Block:
    kind = _KINDS[token.type]
    start, end = token.map or (parent.line - first_line, parent.last_line - first_line + 1)
    text = token.info if kind == "bullet" else token.content
    level = int(token.tag[1]) if kind == "heading" else 0
    return Block(kind, first_line + start, first_line + end - 1, text, level)
