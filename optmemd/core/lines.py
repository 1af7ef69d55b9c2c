"""Memory lines: `#N date text` for a note and `#a-b text` for a block."""

from __future__ import annotations

from optmemd.core.blocks import Block
from optmemd.core.records import Note
from optmemd.core.results import Kind, Line
from optmemd.core.text import harmless

STAND_IN_PREFIX = "(not compressed yet) "
WITHDRAWN = "[withdrawn]"
REDACTED = "[redacted]"
MOVED = "[moved]"
_MISSING = "not compressed yet"
_MARKS = ("pinned", "retracted", "replaced by", "redacted", "withdrawn", "moved]", "expired]")
DRIFT_BYTES = 140  # the most that a checkout's marks add to a line
_DRIFT_MARKS = ("[gone:", "[now ", "[branch ")
_MORE = " [and {} more]"
_EXPIRY = len("until YYYY-MM-DD]")


def note_line(note_id: int, note: Note | None) -> Line:
    if note is None:
        return {"kind": "damaged", "first": note_id, "last": note_id, "date": None, "text": ""}
    text = note.text.lstrip(" ")  # a note that was moved back has spaces in front
    return {"kind": "note", "first": note_id, "last": note_id, "date": note.date, "text": text}


def block_line(block: Block, kind: Kind, text: str = "") -> Line:
    return {"kind": kind, "first": block.first, "last": block.end - 1, "date": None, "text": text}


def block_of(line: Line) -> Block:
    return Block(line["last"] - line["first"] + 1, line["first"])


def name_of(line: Line) -> str:
    """Its id or block, as commands take it."""
    last = "" if line["first"] == line["last"] else f"-{line['last']}"
    return f"{_prefix(line)}{line['first']}{last}"


def format_line(line: Line) -> str:
    kind, text = line["kind"], harmless(line["text"])
    reads_as_an_author = "project" in line and text.endswith("]") and "[by " in text.lower()
    if (reads_as_an_author or _reads_as_a_mark(text)) and not (
        "redacted" in line or "withdrawn" in line
    ):
        text = f'"{text}"'
    if kind == "note":
        text += f" [by {harmless(line['author'])}]" if "author" in line else ""
        return f"#{name_of(line)} {line['date']} {text}{_marks(line)}{_drift_marks(line)}"
    if kind == "damaged":
        return f"#{name_of(line)} (damaged record: memo check --repair may recover it)"
    if "months" in line:
        text = f"({' to '.join(dict.fromkeys(line['months']))}) {text}"
    if kind == "missing":
        text = _MISSING
    elif kind == "stand-in":
        text = STAND_IN_PREFIX + text
    return f"#{name_of(line)} {text}{_drift_marks(line)}"


def has_drifted(line: Line) -> bool:
    """Whether the checkout has marked it."""
    return "gone" in line or "renamed" in line or "branch" in line


def drift_bytes(line: Line) -> int:
    return len(_drift_marks(line).encode())


def line_bytes(line: Line) -> int:
    """As printed, with its newline."""
    return len(format_line(line).encode()) + 1


def _prefix(line: Line) -> str:
    return f"{line['project']}:" if "project" in line else ""


def _marks(line: Line) -> str:
    if "replaced_by" in line:
        successors = (f"#{_prefix(line)}{note_id}" for note_id in line["replaced_by"])
        return f" [replaced by {', '.join(successors)}]"
    if "retracted" in line:
        return " [expired]" if "expired" in line else " [retracted]"
    until = f" [until {line['until']}]" if "until" in line else ""
    return f"{until} [pinned]" if "pinned" in line else until


def _drift_marks(line: Line) -> str:
    """As many as fit, and the number of the others."""
    if not has_drifted(line):
        return ""
    marks = [("branch", line["branch"])] if "branch" in line else []
    marks += [("gone:", name) for name in line.get("gone", ())]
    marks += [("now", path) for path in dict.fromkeys(line.get("renamed", {}).values())]
    if len((text := "".join(_mark(*each, DRIFT_BYTES) for each in marks)).encode()) <= DRIFT_BYTES:
        return text
    text, left_out, room = "", 0, DRIFT_BYTES - len(_MORE.format(len(marks)))
    for mark in (_mark(*each, room) for each in marks):
        if len((text + mark).encode()) <= room:
            text += mark
        else:
            left_out += 1
    return text + _MORE.format(left_out)


def _mark(label: str, name: str, most_bytes: int) -> str:
    """A name that is too long keeps its end."""
    encoded = harmless(name).encode(errors="replace")
    room = most_bytes - len(" [branch …]".encode())
    end = encoded if len(encoded) <= room else "…".encode() + encoded[-room:]
    return f" [{label} {end.decode(errors='ignore')}]"


def _reads_as_a_mark(text: str) -> bool:
    if text.endswith("]"):
        if any(mark in text.lower() for mark in _DRIFT_MARKS):  # a path can hold brackets
            return True
        last = text.rpartition("[")[2].lower()
        return last.startswith(_MARKS) or (last.startswith("until 2") and len(last) == _EXPIRY)
    return text == _MISSING or text.startswith(STAND_IN_PREFIX)
