"""Opens a file or a stream within the limits, and names one that no format reads."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from optmemd.core.progress import Advance, unwatched
from optmemd.core.text import harmless
from optmemd.importers.items import Refusal

MAX_FILE_BYTES = 1 << 30
MAX_LINE_CHARS = 1 << 16
STDIN = "stdin"
_HEAD_BYTES = 1 << 16
_MOST_UNBROKEN_BYTES = 128 << 20  # of a stream of JSON or packed data, which has no lines

_AS_TEXT = "Save it as Markdown or plain text."
_AS_CSV = "Save it as CSV."
_UNPACK = "Unpack it, and import the folder."
_NO_TEXT = "Only text can be imported."
SQLITE = b"SQLite format 3\0"

Signature = tuple[bytes, str, str]  # a pattern, what the file then is, and the advice
FOREIGN: list[Signature] = [  # the first that matches the start of the file
    (re.escape(SQLITE), "a SQLite database of another program", "Export its notes as CSV."),
    (rb"PK\x03\x04.*(?:word/|opendocument\.text)", "a Word document", _AS_TEXT),
    (rb"PK\x03\x04.*(?:xl/|opendocument\.spreadsheet)", "an Excel workbook", _AS_CSV),
    (rb"PK(?:\x03\x04|\x05\x06)", "a zip archive", _UNPACK),
    (rb"\x1f\x8b|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|.{257}ustar[\0 ][0 ]", "an archive", _UNPACK),
    (rb"\xd0\xcf\x11\xe0", "an old Word or Excel file", "Save it as plain text or CSV."),
    (rb"%PDF-", "a PDF", _AS_TEXT),
    (rb"\{\\rtf", "an RTF document", _AS_TEXT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftyp(?:hei|avif)", "an image", _NO_TEXT),
    (rb"\xff\xfe|\xfe\xff|(?:[^\0]\0){4}|(?:\0[^\0]){4}", "UTF-16 text", "Save it as UTF-8."),
    (rb"(?i:\s*<(?:!doctype html|html|\?xml))", "HTML or XML", _AS_TEXT),
    (rb".*\0\0", "binary data", _NO_TEXT),
    (
        rb'\s*(?:\{\s*["}]|\[\s*(?:[{"\]]|\[\s*["{]))',
        "JSON of a shape that import does not know",
        "Convert it to CSV, with the columns date and text.",
    ),
]

_JSON_START = rb'(?:\[\s*)?\{\s*"'
_COMMENTS = rb"(?:(?://[^\n]*+|/\*(?>.*?\*/))\s*+)++"
# Only for a file that no reader takes, since Markdown can start so too.
WRAPPED_JSON: list[Signature] = [
    (
        rb"(?:.*?\n)?```(?:json\w*)?[ \t\r]*\n\s*" + _JSON_START,
        "JSON in a code fence",
        "Delete the lines with ``` and all that is outside them.",
    ),
    (rb"[\s\[{]*+" + _COMMENTS + rb'["\[{]', "JSON with comments", "Delete the comments."),
]


def size_of(file: str) -> int:
    """A file's size. 0 for what has none beforehand, such as `-`, which is stdin."""
    return os.stat(file).st_size if file != "-" and os.path.isfile(file) else 0


class File:
    """A source that can be read again. A stream is held in memory; `cleanup` deletes any copy."""

    def __init__(self, name: str, advance: Advance = unwatched) -> None:
        self.name = STDIN if name == "-" else name
        self.cleanup, self._advance = ExitStack(), advance
        self._content: bytes | None = None
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as raw:
            status = os.fstat(raw.fileno())
            self.head, self.size = raw.read(_HEAD_BYTES), status.st_size
            if name == "-" or not stat.S_ISREG(status.st_mode):
                self._content = self._rest_of(raw)
                self.size = len(self._content)

    @property
    def is_stream(self) -> bool:
        return self._content is not None

    @cached_property
    def path(self) -> Path:
        """The file's path, or that of a copy, since a format cannot read a stream."""
        if self._content is None:
            return Path(os.path.abspath(self.name))
        # A name that says nothing, since a file's name can become a subject.
        copy = Path(self.cleanup.enter_context(TemporaryDirectory()), "notes")
        copy.write_bytes(self._content)
        return copy

    @cached_property
    def first_lines(self) -> list[str]:
        text = io.TextIOWrapper(io.BytesIO(self.head), "utf-8-sig", "surrogateescape")
        lines = text.readlines()
        return lines if len(self.head) == self.size else lines[:-1]

    def lines(self) -> Iterator[str]:
        _require_size(self.size)
        with (
            open(self.name, "rb") if self._content is None else io.BytesIO(self._content) as raw,
            io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape") as text,
        ):
            while line := text.readline(MAX_LINE_CHARS):
                if len(line) == MAX_LINE_CHARS:
                    raise _too_long()
                self._advance(len(line))
                yield line

    def foreign_refusal(self, signatures: list[Signature] = FOREIGN) -> Refusal | None:
        """Says what the file seems to be, and what to do. None for what may be text."""
        for pattern, what, advice in signatures:
            if re.match(pattern, self.head.removeprefix(b"\xef\xbb\xbf"), re.DOTALL):
                message = f"Nothing was imported: {harmless(self.name)} seems to be {what}."
                return Refusal(f"{message} {advice}", what)
        return None

    def _rest_of(self, stream: io.BufferedReader) -> bytes:
        if len(self.head) == _HEAD_BYTES and not self.head.strip(b"\0"):
            raise _too_long()
        content = io.BytesIO()
        most = _MOST_UNBROKEN_BYTES if self.foreign_refusal() else 4 * MAX_LINE_CHARS
        chunk, unbroken = self.head, 0
        while chunk:
            last_break = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            unbroken = len(chunk) - last_break if last_break >= 0 else unbroken + len(chunk)
            if unbroken > most:
                raise _too_long()
            self._advance(content.write(chunk))
            _require_size(content.tell())
            chunk = stream.read1(_HEAD_BYTES) if len(self.head) == _HEAD_BYTES else b""
        return content.getvalue()


def _require_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal("Nothing was imported: the file is over 1 GiB. Split it.", "over 1 GiB")


def _too_long() -> Refusal:
    return Refusal(
        f"Nothing was imported. Too long: a line has over {MAX_LINE_CHARS} characters. "
        "Give one note per line.",
        "a file with a line that is too long",
    )
