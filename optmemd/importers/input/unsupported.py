"""Names a file that no format reads for what it seems to be, and says what to do instead."""

import re

_AS_TEXT = "Save it as Markdown or plain text."
_AS_CSV = "Save it as CSV."
_UNPACK = "Unpack it, and import the folder."
_NO_TEXT = "Only text can be imported."
SQLITE = b"SQLite format 3\0"

_SIGNATURES = [  # the first that matches the start of the file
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
_WRAPPED_JSON = [
    (
        rb"(?:.*?\n)?```(?:json\w*)?[ \t\r]*\n\s*" + _JSON_START,
        "JSON in a code fence",
        "Delete the lines with ``` and all that is outside them.",
    ),
    (rb"[\s\[{]*+" + _COMMENTS + rb'["\[{]', "JSON with comments", "Delete the comments."),
]


def foreign_kind(head: bytes) -> tuple[str, str] | None:
    """What it is, and the advice. None for what may be text."""
    return _first_match(_SIGNATURES, head)


def wrapped_json(head: bytes) -> tuple[str, str] | None:
    """Names JSON within other text. Ask only if no reader takes it: Markdown can start so too."""
    return _first_match(_WRAPPED_JSON, head)


def _first_match(signatures: list[tuple[bytes, str, str]], head: bytes) -> tuple[str, str] | None:
    head = head.removeprefix(b"\xef\xbb\xbf")
    found = (each for each in signatures if re.match(each[0], head, re.DOTALL))
    return next(((what, advice) for _, what, advice in found), None)
