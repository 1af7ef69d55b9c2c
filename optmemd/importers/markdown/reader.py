"""Makes items of Markdown blocks, each with the headings and the date that it stands under."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path

from optmemd.core.dates import date_in
from optmemd.core.errors import MemoError
from optmemd.core.secrets import secret_in
from optmemd.importers.items import Found, Item, ProjectHint, Skip
from optmemd.importers.markdown.blocks import Block, blocks
from optmemd.importers.markdown.document import Dating, Document, leading_date, lines_of
from optmemd.importers.markdown.inline import plain
from optmemd.importers.markdown.subjects import (
    MAX_LABEL_BYTES,
    Label,
    is_period,
    is_useless,
    subject_of,
)

MAX_COMMAND_BYTES = 150
MAX_COLUMNS = 8
_MAX_ROW_BYTES = 150  # a longer row may be split, so its first cell joins the subject
_STATEMENT_BYTES = 20  # a shorter heading with nothing under it is a template's empty section
_BELOW_HEADINGS = 7
# What a heading may start with: an emoji, and its own file's name.
_DECORATION = re.compile(r"""^(?:[^\w\[(`.$/~@<"']+\s)?(?:\w+\.md [-–—] )?""")


class Reader:
    """Reads one document. `is_strict` refuses it for a date or bytes that cannot be read."""

    def __init__(
        self, document: Document, project: ProjectHint | None = None, *, is_strict: bool = False
    ) -> None:
        if is_strict and document.is_damaged:
            raise MemoError(f"{document.file} is not UTF-8. Save the file as UTF-8.")
        self._document, self._project = document, project
        self._dating = Dating(document, is_strict=is_strict)
        self.date = self._dating.of_file()
        self._labels: list[Label] = []

    def read(self, title: str = "", chosen: Iterable[Block] | None = None) -> Found:
        """Reads all of the document, or its `chosen` blocks. `title` starts every subject."""
        self._labels = [Label(title, 1, is_told=True)]
        try:
            if chosen is None:
                chosen = blocks(self._document.lines)
            yield from self._blocks(without_talk(self._document, chosen))
            yield from self._close(1)
        except MemoError as error:
            raise MemoError(f"{self._document.file}, {error}") from None

    def _blocks(self, siblings: Iterable[Block | Skip]) -> Found:
        """Reads blocks. A paragraph such as `To deploy:` labels the block after it."""
        introduced: int | None = None
        for block, following in pairwise(chain(siblings, [None])):
            if introduced is not None and not _is_introduced(block):
                yield from self._close(introduced)
                introduced = None
            if isinstance(block, Skip):
                yield block
            elif block and block.kind == "paragraph":
                *others, (line, text) = entries(block)
                for other_line, other in others:
                    yield from self._entry(other, other_line)
                if _is_introduced(following) and self._introduces(text, line):
                    introduced = len(self._labels)
                    yield from self._open(text, line)
                else:
                    yield from self._entry(text, line)
            elif block:
                yield from self._block(block)
        if introduced is not None:
            yield from self._close(introduced)

    def _block(self, block: Block) -> Found:
        place = lines_of(self._document.file, block.line, block.last_line)
        match block.kind:
            case "heading":
                yield from self._heading(plain(block.text), block.line, block.level)
            case "bullet":
                yield from self._bullet(block)
            case "quote":
                yield from self._blocks(block.children)
            case "table" if len(block.children[0].children) > MAX_COLUMNS:
                yield Skip(place, f"a table of over {MAX_COLUMNS} columns")
            case "table":
                yield from self._table(block)
            case "code" if command := block.text.strip():
                if "\n" in command or len(command.encode()) > MAX_COMMAND_BYTES:
                    yield Skip(place, "a code block")
                else:
                    yield self._item(command if "`" in command else f"`{command}`", block.line)
            case "html" if re.match(r"\s*<(!--|script|style|pre)", block.text, re.IGNORECASE):
                yield Skip(place, "a comment or code in HTML")
                yield from self._entry(plain(block.text.partition("-->")[2]), block.last_line)
            case "html":
                yield from self._entry(plain(block.text, keep_tags=False), block.line)

    def _heading(self, text: str, line: int, level: int) -> Found:
        if self._labels[-1].level or len(self._labels) == 1:
            outer = sum(label.level < level for label in self._labels)
            yield from self._close(outer)
        else:  # within a bullet, it ends with that
            level = 0
        date, text = self._dating.split(_DECORATION.sub("", text), line)
        if not date and (written := date_in(text)):
            date = self._dating.read(written[0])
        if is_useless(text) and (date or not date_in(text)):  # an unused date stays
            text = ""
        yield from self._push(Label(text, line, date, level))

    def _bullet(self, bullet: Block) -> Found:
        children, depth = bullet.children, len(self._labels)
        if not children or children[0].kind != "paragraph":
            yield from self._blocks(children)
            yield from self._close(depth)
            return
        (line, text), *others = entries(children[0])
        is_step = bullet.text and any(label.text for label in self._labels)
        if is_step and not self._dating.split(text, line)[0]:
            text = f"{bullet.text}. {text}"
        if len(children) == 1:
            yield from self._entry(text, line)
        else:
            yield from self._open(text, line)
            yield from self._blocks(children[1:])
            yield from self._close(depth)
        for line, text in others:
            yield from self._entry(text, line)

    def _table(self, table: Block) -> Found:
        header, *rows = table.children
        names = [plain(cell.text) for cell in header.children]
        for row in rows:
            if row.text:
                yield Skip(lines_of(self._document.file, row.line), "a row with too many cells")
                continue
            cells = [plain(cell.text) for cell in row.children]
            date, cells[0] = self._dating.split(cells[0], row.line)
            told = [(name, cell) for name, cell in zip(names, cells, strict=True) if cell]
            parts = [f"{name}: {cell}" if name else cell for name, cell in told]
            if len(told) == 1 and is_useless(told[0][0]):  # as under `Date | Note`
                parts = [told[0][1]]
            depth = len(self._labels)
            if len("; ".join(parts).encode()) > _MAX_ROW_BYTES and len(parts) > 1:
                yield from self._push(Label(parts.pop(0), row.line, date))
            if parts:
                yield self._item("; ".join(parts), row.line, date)
            yield from self._close(depth)

    def _entry(self, text: str, line: int) -> Found:
        date, rest = self._dating.split(text, line)
        if date and is_useless(rest):  # a diary's day, though not marked as a heading
            yield from self._heading(text, line, _BELOW_HEADINGS)
        elif any(char.isalnum() for char in rest):
            yield self._item(rest, line, date)

    def _introduces(self, text: str, line: int) -> bool:
        date, rest = self._dating.split(text, line)
        if date and is_useless(rest):
            return False
        is_short = len(rest.encode()) <= MAX_LABEL_BYTES
        return rest.endswith((":", "：")) or (is_short and not rest.endswith((".", "。", "!")))

    def _open(self, text: str, line: int) -> Found:
        date, rest = self._dating.split(text, line)
        yield from self._push(Label("" if is_useless(rest) and date else rest, line, date))

    def _push(self, label: Label) -> Found:
        has_secret = secret_in(label.text)
        if has_secret or len(label.text.encode()) > MAX_LABEL_BYTES:  # a subject has only its start
            label.is_told = True
            yield self._item(label.text, label.line, label.date)
        if has_secret:  # cut short in a subject, it would no longer be known for one
            label.text = ""
        self._labels.append(label)

    def _close(self, depth: int) -> Found:
        """Ends the labels beyond `depth`. One that no item has told becomes an item itself."""
        while len(self._labels) > depth:
            label = self._labels.pop()
            if label.is_told or not label.text:
                continue
            is_title = label.level or label.text.endswith(":")
            if is_title and len(label.text.encode()) < _STATEMENT_BYTES:
                yield Skip(lines_of(self._document.file, label.line), "a title without a note")
            else:
                yield self._item(label.text, label.line, label.date)

    def _item(self, text: str, line: int, date: str = "") -> Item | Skip:
        labels = self._labels
        if date := date or next((label.date for label in reversed(labels) if label.date), ""):
            labels = [label for label in labels if not is_period(label.text)]
        place = lines_of(self._document.file, line)
        subject = subject_of(labels)
        if self._document.is_damaged and "\ufffd" in subject + text:
            return Skip(place, "text that is not UTF-8")
        return Item(text, place, subject, date or self.date, self._project)


def _is_introduced(block: Block | Skip | None) -> bool:
    return isinstance(block, Block) and block.kind in ("bullet", "code", "table", "quote")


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


def passages(text: str, blank: Item) -> Found:
    """Makes items of a field in Markdown, with the place, date, project and subject of `blank`."""
    if "\n" not in text and "**" not in text:  # prose, in which `__init__` or `<T>` is no markup
        yield from [blank._replace(text=text)] if text else []
        return
    for found in Reader(Document(Path(), {}, text.splitlines(), [])).read():
        if isinstance(found, Skip):
            yield Skip(blank.place, found.reason)
        else:
            subject = " > ".join(filter(None, dict.fromkeys([blank.subject, found.subject])))
            # A date within the field is part of the fact, and not when it was noted.
            told = f"{found.date}: {found.text}" if found.date else found.text
            yield blank._replace(text=told, subject=subject)
