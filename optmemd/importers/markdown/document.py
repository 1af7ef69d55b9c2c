"""Opens a Markdown file: its front matter, its dates, and its lines without what is hidden."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from optmemd.core.dates import DATE, TIME, date_in, order_of, read_date
from optmemd.core.errors import MemoError
from optmemd.core.timeline import date_of, horizon_at
from optmemd.importers.items import Found, Item, Place, Skip, Wording

MAX_FILE_BYTES = 64 << 20
MAX_FRONT_MATTER_CHARS = 1 << 14
HEAD_CHARS = 1 << 14

_FRONT_MATTER = re.compile(r"\s*?^---[ \t]*\n([\w-]+:.*?\n)(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_FIELD = re.compile(r"^[ \t]*([\w-]+):[ \t]+(.+)", re.MULTILINE)
_EDGES = {"begin": True, "start": True, "end": False}
_NOT_MANAGERS = ("prettier", "markdownlint")  # their markers surround the user's own text
_CODE_OR_MARKUP = re.compile(
    r"^[ \t>]*+(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+).*?(?:^[ \t>]*+(?P=fence)|\Z)|`[^`\n]*`"
    r"|(?P<comment>^[ \t]*+<!--.*?(?:-->|\Z)|(?<![\d%])%%.*?%%)"  # the second is Obsidian's
    r"|^(?P<indent>[ \t>]*+)[•◦▪‣●·][ \t]*",  # a bullet that was typed or pasted
    re.DOTALL | re.MULTILINE,
)

_DATE_FIELDS = ("date", "modified", "updated", "updated_at", "created", "created_at")
_LEADING = re.compile(
    rf"[\[(]{{0,2}}(?P<date>(?=[^\n]{{0,30}}\d{{4}}){DATE}(?:T{TIME}|\s{TIME}(?=[\])]))?)"
    r"(?: \((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\))?"
    r"(?:[\])]{1,2}[.:,]?|[.:,;|](?=\s|$)|[:：]|(?=\s|$))\s*(?:[-–—|:](?:\s+|$))?"
)
_GOES_ON = re.compile(rf" (?:is|was|will|to|until|through|and|onwards?) | ?[-–] ?{DATE}")
_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d)")


class Document(NamedTuple):
    file: Path
    fields: dict[str, str]  # of the front matter, nested ones too
    lines: list[str]  # front matter and managed blocks are blank, so that numbers stay right
    managed: list[Skip]
    is_damaged: bool = False  # by bytes that are not UTF-8, as when a tool cuts a character


def head(file: Path) -> str:
    """The start of a file, enough to recognise it by. Empty for what cannot be read."""
    try:
        if not file.is_file():
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            return _spaced(text.read(HEAD_CHARS))
    except OSError:
        return ""


def load(file: Path) -> Document:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise MemoError(f"{file} is over 64 MiB, the limit for a Markdown file. Split it.")
        text = _spaced(file.read_text("utf-8-sig", "surrogateescape"))
    except OSError as error:
        raise MemoError(f"{file} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise MemoError(f"{file} is not UTF-8 text. Save the file as UTF-8.")
    if "\x1b" in text:
        raise MemoError(f"{file} holds terminal colour codes. Save the file without them.")
    text, bad_bytes = re.subn("[\udc80-\udcff]", "\ufffd", text)
    lines, managed = text.split("\n"), []
    if front := _FRONT_MATTER.match(text, 0, MAX_FRONT_MATTER_CHARS):
        _blank(lines, 0, front[0].count("\n"))
    for first, last in list(_managed(lines)):
        managed.append(Skip(lines_of(file, first + 1, last + 1), "a block that a tool manages"))
        _blank(lines, first, last)
    return Document(file, front_matter(text), lines, managed, bool(bad_bytes))


def read_document(document: Document, read: Callable[[Document], Found]) -> Found:
    """Reads it without its comments, and with its typed bullets as a list."""
    lines, comments = _tidied(document)
    yield from document.managed + comments
    former: dict[Place, tuple[Wording, ...]] = {}
    if lines != document.lines:  # earlier releases read it as it stands
        with suppress(MemoError):
            items = (each for each in read(document) if isinstance(each, Item))
            former = {item.place: item.as_formerly for item in items}
    for each in read(document._replace(lines=lines)):
        if isinstance(each, Item) and each.place in former:
            each = each._replace(former=tuple(dict.fromkeys(each.as_formerly + former[each.place])))
        yield each


def _tidied(document: Document) -> tuple[list[str], list[Skip]]:
    """The lines, with their numbers as before, and the places of the comments."""
    text = "\n".join(document.lines)
    pieces, comments, done, line = list[str](), list[Skip](), 0, 1
    for match in _CODE_OR_MARKUP.finditer(text):
        is_comment = match["comment"] and match[0].endswith(("-->", "%%"))
        if not is_comment and match["indent"] is None:
            continue
        pieces.append(before := text[done : match.start()])
        first, breaks = line + before.count("\n"), match[0].count("\n")
        done, line = match.end(), first + breaks
        if is_comment:
            pieces.append("\n" * breaks or " ")
            comments.append(Skip(lines_of(document.file, first, line), "a comment"))
        else:
            pieces.append(f"{match['indent']}- ")
    return "".join([*pieces, text[done:]]).split("\n"), comments


def lines_of(file: Path, first: int, last: int = 0) -> Place:
    return Place(file, f"lines {first}-{last}" if last > first else f"line {first}")


def front_matter(text: str) -> dict[str, str]:
    import yaml

    if not (match := _FRONT_MATTER.match(text, 0, MAX_FRONT_MATTER_CHARS)):
        return {}
    as_written = {key: value.strip() for key, value in reversed(_FIELD.findall(match[1]))}
    try:
        top = yaml.load(match[1], yaml.BaseLoader)  # makes only strings, lists and dicts
    except (yaml.YAMLError, RecursionError):
        top = None
    if not isinstance(top, dict):  # models often leave a colon unquoted
        return {key.lower(): _unquoted(value) for key, value in as_written.items()}
    fields = {}
    for mapping in (*(value for value in top.values() if isinstance(value, dict)), top):
        for key, value in mapping.items():
            if isinstance(value, str):
                # YAML takes the end of `Fixed in PR #12` for a comment.
                is_cut = as_written.get(key, "").startswith(f"{value} #")
                fields[key.lower()] = as_written[key] if is_cut else value.strip()
    return fields


def _spaced(text: str) -> str:
    """Makes plain spaces of no-break ones, which would end no `#` or `-` in Markdown."""
    return text.replace("\xa0", " ")


def _unquoted(value: str) -> str:
    return value[1:-1] if value[:1] == value[-1:] and value[:1] in "\"'" else value


def _blank(lines: list[str], first: int, last: int) -> None:
    lines[first : last + 1] = [""] * (last + 1 - first)


def _managed(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The first and last line of each pair of markers. One alone hides nothing."""
    opened: dict[str, int] = {}
    for number, line in enumerate(lines):
        if marker := _marker(line.strip()):
            tool, opens = marker
            if opens:
                opened[tool] = number
            elif tool in opened:
                yield opened.pop(tool), number


def _marker(line: str) -> tuple[str, bool] | None:
    """The tool and whether it opens, for such as `<!-- optmem:begin -->` or `<!-- END X -->`."""
    if line in ("<claude-mem-context>", "</claude-mem-context>"):
        return "claude-mem", "/" not in line
    if not (line.startswith("<!--") and line.endswith("-->")):
        return None
    words = re.findall(r"[^\W_]+", line.lower())
    edge = next((word for word in words if word in _EDGES), None)
    tool = next((word for word in words if word not in _EDGES), None)
    return (tool, _EDGES[edge]) if edge and tool and tool not in _NOT_MANAGERS else None


def leading_date(text: str) -> re.Match[str] | None:
    match = _LEADING.match(text)
    return match if match and date_in(match["date"]) else None


class Dating:
    """Reads a document's dates. One in the future tells of a plan, so it stays in the text.

    So does one that cannot be read, unless `is_strict`: the user's own file can be corrected.
    """

    def __init__(self, document: Document, *, is_strict: bool) -> None:
        self._document, self._is_strict = document, is_strict
        written = (
            date_in(line[:200]) for line in document.lines if re.search(r"\d[-/.]\d{4}", line)
        )
        self._order = order_of(date[0] for date in written if date)
        self._latest = date_of(horizon_at(time.time()))

    def of_file(self) -> str:
        """The file's date, from the front matter or a path such as 2026/03/20.md."""
        fields, file = self._document.fields, self._document.file
        written = [fields[name] for name in _DATE_FIELDS if name in fields]
        for name in (file.stem, "/".join(file.parts[-3:])):
            if match := _IN_NAME.search(name):
                written.append("-".join(match.group(1, 3, 4)))
        if spelled_out := date_in(file.stem):
            written.append(spelled_out[0])
        return next(filter(None, map(self.read, written)), "")

    def split(self, text: str, line: int) -> tuple[str, str]:
        """The date that a text starts with, if any, and the rest."""
        if (match := leading_date(text)) and (date := self.read(match["date"], line)):
            is_in_sentence = _GOES_ON.match(text, match.end("date"))
            return date, text if is_in_sentence else text[match.end() :]
        return "", text

    def read(self, written: str, line: int = 0) -> str:
        """A date as YYYY-MM-DD, or empty if it is of no use. Only with its `line` is it refused."""
        try:
            date = read_date(written, self._order)
        except MemoError as error:
            if self._is_strict and line:
                raise MemoError(f"line {line}: {error}") from None
            return ""
        return date if date <= self._latest else ""
