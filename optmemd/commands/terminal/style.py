"""Colours and wraps a command's plain text. It changes no word, and reads none as markup."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from io import StringIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Matcher = Callable[[str], Iterable[tuple[int, int]]]  # the spans to mark in a note's line

_ID = r"#(?:[\w.@-]+:)?\d+(?:-\d+)?"
_NOTE = re.compile(rf" *({_ID}) (\d{{4}}-\d\d-\d\d )?")
_MARK = r"pinned|retracted|expired|(?:replaced by|until|by|gone:|now|branch|and) [^\[\]]+"
_MARKS = re.compile(rf"(?: \[(?:{_MARK})\])+$")
_WITHDRAWN = re.compile(r"\[(?:retracted|expired|replaced by|moved|redacted)")
_LABELS = re.compile(r"usage: |  --\S+ +(?=\S)|.{0,27}\S {2,}(?=\S)")
_COMMAND = re.compile(r"(?:(?<=: )|(?<=^  ))(?:(?:'[^']*')?\S*/)?(?:memo|git) \S.*|(?<=Fix: ).*")
_VERDICTS = {
    r"^ok(?=  )|^All is well\.": "green",
    r"^advice(?=  )": "yellow",
    r"^problem(?=  )|^\d+ problems? needs? you\.": "red",
    r"^usage:|^[A-Z][^.]{0,40}:$": "bold",
}
_NARROWEST = 20


def size_of(fd: int) -> os.terminal_size:
    """Some terminals tell no size."""
    columns, lines = os.get_terminal_size(fd)
    return os.terminal_size((columns or 80, lines or 24))


def styled(
    text: str,
    columns: int | None,
    matches: Matcher | None = None,
    is_error: bool = False,
) -> str:
    """The text with escape codes, unless NO_COLOR is set. Without `columns` it is not wrapped."""
    console = Console(
        file=StringIO(),
        force_terminal=True,
        color_system=None if os.environ.get("NO_COLOR") else "standard",
        soft_wrap=True,
    )
    with console.capture() as capture:
        for number, line in enumerate(text.removesuffix("\n").split("\n") if text else ()):
            coloured = _coloured(line, matches)
            if is_error and not number:
                coloured.stylize("red", 0, line.find(". ") + 1 or None)
            for row in _wrapped(console, coloured, columns) if columns else [coloured]:
                console.print(row)
    return capture.get()


def _coloured(line: str, matches: Matcher | None) -> Text:
    text = Text(line)
    line = text.plain  # it lacks some control characters
    if note := _NOTE.match(line):
        text.stylize("cyan", *note.span(1))
        text.stylize("dim", note.end(1), note.end())
        if marks := _MARKS.search(line):
            text.stylize("yellow", *marks.span())
            if _WITHDRAWN.search(marks[0]):
                text.stylize("dim", note.end(), marks.start())
        for start, end in matches(line) if matches else ():
            text.stylize("bold underline", start, end)
        return text
    for pattern, style in _VERDICTS.items():
        text.highlight_regex(pattern, style)
    text.highlight_regex(_ID, "cyan")
    text.highlight_regex(r"^  [\w-]+(?: [\w-]+)*(?=  )|^  --\S+", "bold")
    if command := _command_in(line):
        text.stylize("bold", *command.span())
    return text


def _command_in(line: str) -> re.Match[str] | None:
    """The command that ends a line, unless the line is a usage or a table's row."""
    found = None if line.startswith("usage:") or _NOTE.match(line) else _COMMAND.search(line)
    return None if found and line.startswith("  memo ") and "   " in found[0] else found


def _wrapped(console: Console, text: Text, columns: int) -> Iterator[Text]:
    """Breaks between words, with a hanging indent. What may be copied stays on one line."""
    line = text.plain
    if cell_len(line) <= columns or columns < 2 * _NARROWEST:
        yield text
    elif command := _command_in(line):
        before, rest = text.divide([command.start()])
        if len(before.plain.split()) > 1:
            before.rstrip()
            yield from _wrapped(console, before, columns)
            yield Text("  ") + rest
        else:
            yield text
    elif note := _NOTE.match(line):
        yield from _hanging(console, text, note.end(1) + 1, columns)
    else:
        labels = _LABELS.match(line)
        indent = labels.end() if labels else len(line) - len(line.lstrip())
        is_table = "  " in line[indent:]
        has_long_word = any(cell_len(word) > columns - indent for word in line.split())
        yield from [text] if is_table or has_long_word else _hanging(console, text, indent, columns)


def _hanging(console: Console, text: Text, start: int, columns: int) -> Iterator[Text]:
    """What follows `start` is wrapped in a column of its own."""
    if (indent := cell_len(text.plain[:start])) > columns - _NARROWEST:
        start = indent = 0
    for number, row in enumerate(text[start:].wrap(console, columns - indent)):
        row.rstrip()
        yield (Text(" " * indent) if number else text[:start]) + row
