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


def foreign_kind(head: bytes) -> tuple[str, str] | None:
    """What it is, and the advice. None for what may be text."""
    head = head.removeprefix(b"\xef\xbb\xbf")
    found = (each for each in _SIGNATURES if re.match(each[0], head, re.DOTALL))
    return next(((what, advice) for _, what, advice in found), None)
