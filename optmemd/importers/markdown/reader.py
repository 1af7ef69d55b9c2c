"""Makes items of Markdown blocks, each with the headings and the date that it stands under."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from textwrap import dedent

from optmemd.core.dates import date_in
from optmemd.core.errors import MemoError
from optmemd.core.secrets import secret_in
from optmemd.importers.former_notes import LABEL_BYTES, ROW_BYTES, former_subject
from optmemd.importers.items import LINE_BREAK, Found, Item, ProjectHint, Skip, Wording
from optmemd.importers.markdown.blocks import Block, blocks
from optmemd.importers.markdown.document import (
    Dating,
    Document,
    leading_date,
    lines_of,
    read_document,
)
from optmemd.importers.markdown.inline import plain
from optmemd.importers.markdown.lead_ins import (
    COLONS,
    FIELD,
    LeadIn,
    introduces,
    is_clear_alone,
    leads_its_siblings,
    was_taken_for_a_label,
)
from optmemd.importers.markdown.subjects import (
    PROHIBITIONS,
    Label,
    is_period,
    is_useless,
    subject_of,
)

_STATEMENT_BYTES = 20  # a shorter heading with nothing under it is a template's empty section
_BELOW_HEADINGS = 7
# What a heading may start with: an emoji, and its own file's name.
_DECORATION = re.compile(rf"""^(?:[^\w\[(`.$/~@<"'{PROHIBITIONS}]+\s)?(?:\w+\.md [-–—] )?""")
_INSTRUCTION_FILE = re.compile(r"(?:CLAUDE|AGENTS|GEMINI)(?:\.local)?\.md")
_CALLOUT = re.compile(r"\[!(?P<kind>[\w-]+)\][+-]?(?P<title>.*)\n?")
_BOILERPLATE = re.compile(
    r"(?i)This file provides (?:guidance|context|instructions) (?:to|for) .{0,80}"
    r"(?:when working|working) (?:with|in|on) [\w ]{0,30}(?:repository|repo|project|codebase)\.?"
    r"|[_(\[ ]*(?:(?:none|nothing|empty|no (?:entries|memories|notes))"
    r"(?: here| recorded| saved)? (?:yet|so far)|tbd|todo|to be (?:added|filled in))[_)\]. ]*"
    r"|_?\((?:none|empty)\)_?"
    r"|(?:!\[\[[^\]]*\]\] ?)+"  # Obsidian's embeds
)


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
        """Reads blocks. A lead-in such as `To deploy:` labels what follows it."""
        lead_ins: list[LeadIn] = []  # the outermost first
        for block, following in pairwise(chain(siblings, [None])):
            while lead_ins and not (isinstance(block, Block) and lead_ins[-1].covers(block)):
                yield from self._close(lead_ins.pop().depth)
            if not isinstance(block, Block):
                yield from [block] if block else []
            elif block.kind == "paragraph" or leads_its_siblings(block, following):
                yield from self._paragraph(block, following, lead_ins)
            else:
                yield from self._block(block)
        if lead_ins:
            yield from self._close(lead_ins[0].depth)

    def _paragraph(
        self, block: Block, following: Block | Skip | None, lead_ins: list[LeadIn]
    ) -> Found:
        """Reads a paragraph, or a bullet's only one, and adds the lead-ins that it has."""
        *others, (line, text) = entries(block.children[0] if block.children else block)
        for other_line, other in others:
            if other.endswith(COLONS) and not FIELD.match(self._document.lines[other_line - 1]):
                lead_ins.append(LeadIn(len(self._labels), block, block))
                yield from self._open(other, other_line, was_a_label=False)
            else:
                yield from self._entry(other, other_line)
        date, rest = self._dating.split(text, line)
        is_day = date and is_useless(rest)
        if isinstance(following, Block) and not is_day and introduces(block, rest, following):
            text = self._as_step(block, text, line)
            lead_ins.append(LeadIn(len(self._labels), block, following))
            yield from self._open(text, line, was_taken_for_a_label(block, rest, following))
        else:
            yield from self._entry(text, line)

    def _block(self, block: Block) -> Found:
        place = lines_of(self._document.file, block.line, block.last_line)
        match block.kind:
            case "heading":
                yield from self._heading(plain(block.text), block.line, block.level)
            case "bullet":
                yield from self._bullet(block)
            case "quote":
                yield from self._quote(block)
            case "table":
                yield from self._table(block)
            case "code" if code := dedent(block.text).strip():
                lines = [line.rstrip().expandtabs(4) for line in code.split("\n") if line.strip()]
                code = f" {LINE_BREAK} ".join(lines)
                if len(lines) > 1 and not any(label.text for label in self._labels):
                    yield Skip(place, "a code block without a label")
                else:
                    yield self._item(code if "`" in code else f"`{code}`", block.line)
            case "html" if re.match(r"\s*<(!--|script|style|pre)", block.text, re.IGNORECASE):
                yield Skip(place, "a comment or code in HTML")
                yield from self._entry(plain(block.text.partition("-->")[2]), block.last_line)
            case "html":
                yield from self._entry(plain(block.text, keep_tags=False), block.line)

    def _quote(self, quote: Block) -> Found:
        """Reads a quote. A callout's title, or else its kind, labels what it holds."""
        children, depth = quote.children, len(self._labels)
        if not (children and (callout := _CALLOUT.match(children[0].text))):
            yield from self._blocks(children)
            return
        first, title = children[0], plain(callout["title"]) or callout["kind"].capitalize()
        former = plain(first.text)
        self._labels.append(Label(title, first.line, former=""))
        if rest := first.text[callout.end() :]:
            children = [Block("paragraph", first.line + 1, first.last_line, rest), *children[1:]]
        for found in chain(self._blocks(children if rest else children[1:]), self._close(depth)):
            if isinstance(found, Item):  # the marker was part of a text, or of a label
                subject, text, _ = found.as_formerly[0]
                as_label = Wording(former_subject([*subject.split(" > "), former]), text)
                as_text = [Wording(subject, former)] if former.endswith(text) else []
                found = found._replace(former=(*found.as_formerly, as_label, *as_text))
            yield found

    def _heading(self, text: str, line: int, level: int) -> Found:
        if self._labels[-1].level or len(self._labels) == 1:
            outer = sum(label.level < level for label in self._labels)
            yield from self._close(outer)
        else:  # within a bullet, it ends with that
            level = 0
        date, text = self._dating.split(_DECORATION.sub("", text), line)
        if not date and (written := date_in(text)):
            date = self._dating.read(written[0])
        former = text.lstrip(f"{PROHIBITIONS}\ufe0f ")
        if is_useless(text) and (date or not date_in(text)):  # an unused date stays
            text, former = text.removesuffix(former).strip(), ""
        if text == self._document.file.name or _INSTRUCTION_FILE.fullmatch(text):
            text = ""
        self._labels.append(Label(text, line, date, level, former=former))

    def _bullet(self, bullet: Block) -> Found:
        children, depth = bullet.children, len(self._labels)
        if not children or children[0].kind != "paragraph":
            yield from self._blocks(children)
            yield from self._close(depth)
            return
        (line, text), *others = entries(children[0])
        text = self._as_step(bullet, text, line)
        if len(children) == 1:
            yield from self._entry(text, line)
        else:
            yield from self._open(text, line, was_a_label=True)
            yield from self._blocks(children[1:])
            yield from self._close(depth)
        for line, text in others:
            yield from self._entry(text, line)

    def _as_step(self, block: Block, text: str, line: int) -> str:
        """The text with its bullet's number, if it is a step of something."""
        is_led = any(label.text or label.former for label in self._labels)
        is_numbered = block.kind == "bullet" and bool(block.text)
        is_step = is_numbered and is_led and not self._dating.split(text, line)[0]
        return f"{block.text}. {text}" if is_step else text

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
            if parts:
                found = self._item(text := "; ".join(parts), row.line, date)
                if isinstance(found, Item) and len(text.encode()) > ROW_BYTES and parts[1:]:
                    self._labels.append(Label(parts[0], row.line))
                    found = found._replace(former=self._former("; ".join(parts[1:]), date))
                    self._labels.pop()
                yield found

    def _entry(self, text: str, line: int) -> Found:
        date, rest = self._dating.split(text, line)
        if date and is_useless(rest):  # a diary's day, though not marked as a heading
            yield from self._heading(text, line, _BELOW_HEADINGS)
        elif any(char.isalnum() for char in rest):
            yield self._item(rest, line, date)

    def _open(self, text: str, line: int, was_a_label: bool) -> Found:
        date, rest = self._dating.split(text, line)
        rest = "" if is_useless(rest) and date else rest
        label = Label(rest, line, date, former=None if was_a_label else "")
        # What stands under a long sentence may not fit with it, and the sentence is clear alone.
        if is_clear_alone(rest) and (len(rest.encode()) > LABEL_BYTES or not was_a_label):
            label.is_told = True
            yield self._item(rest, line, date)
        self._labels.append(label)

    def _close(self, depth: int) -> Found:
        """Ends the labels beyond `depth`. One that no item has told becomes an item itself."""
        while len(self._labels) > depth:
            label = self._labels.pop()
            if label.is_told or not label.text:
                continue
            if label.level and len(label.text.encode()) < _STATEMENT_BYTES:
                yield Skip(lines_of(self._document.file, label.line), "a title without a note")
            else:
                yield self._item(label.text, label.line, label.date)

    def _item(self, text: str, line: int, date: str = "") -> Item | Skip:
        place, labels = lines_of(self._document.file, line), self._labels_over(date)
        for label in labels:
            label.is_told = True
        subject = subject_of(label.text for label in labels)
        if self._document.is_damaged and "\ufffd" in subject + text:
            return Skip(place, "text that is not UTF-8")
        if text.endswith(COLONS):
            return Skip(place, "a title without a note")
        if _BOILERPLATE.fullmatch(text):
            return Skip(place, "boilerplate")
        former = self._former(text, date)
        former = () if former == (Wording(subject, text),) else former
        date = date or next((label.date for label in reversed(self._labels) if label.date), "")
        return Item(text, place, subject, date or self.date, self._project, former)

    def _labels_over(self, date: str) -> list[Label]:
        """Those of an item with this date. One that has any date needs no period named."""
        is_dated = date or any(label.date for label in self._labels)
        return [label for label in self._labels if not (is_dated and is_period(label.text))]

    def _former(self, text: str, date: str) -> tuple[Wording, ...]:
        """How earlier releases read this item, and then those of its labels that were notes."""
        outer, as_notes = list[str](), list[Wording]()
        for label in self._labels_over(date):
            was = label.text if label.former is None else label.former
            was = "" if _holds_secret(was) else was
            if label.text and (not was or len(label.text.encode()) > LABEL_BYTES):
                as_notes.append(Wording(former_subject(outer), label.text, is_label=True))
            outer.append(was)
        if not any(outer):  # a list had no numbers unless it had a label
            as_notes.insert(0, Wording("", re.sub(r"^\d+\. ", "", text)))
        return tuple(dict.fromkeys([Wording(former_subject(outer), text), *as_notes]))


_holds_secret = lru_cache(maxsize=64)(secret_in)  # asked of each label, for each item under it


_TYPED_BULLET = re.compile(r"[-–—*]\s+|[•◦▪‣●·]\s*")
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
        is_marked = FIELD.match(line) or (_TYPED_BULLET.match(line) and line[0] not in "–—")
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
    document = Document(Path(), {}, text.splitlines(), [])
    for found in read_document(document, lambda each: Reader(each).read()):
        if isinstance(found, Skip):
            yield Skip(blank.place, found.reason)
        else:
            # A date within the field is part of the fact, and not when it was noted.
            day = f"{found.date}: " if found.date else ""
            wordings = [Wording(found.subject, found.text), *found.former]
            now, *former = (_within(blank.subject, day, each) for each in wordings)
            yield blank._replace(text=now.text, subject=now.subject, former=tuple(former))


def _within(subject: str, day: str, inner: Wording) -> Wording:
    subject = " > ".join(filter(None, dict.fromkeys([subject, inner.subject])))
    return inner._replace(subject=subject, text=day + inner.text)
