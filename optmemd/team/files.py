"""The files on a team's branch. docs/team.md describes them."""

import re
import unicodedata
from typing import NamedTuple
from zlib import crc32

from optmemd.core.details import Details, checked_details, joined, parts_of
from optmemd.core.errors import MemoError
from optmemd.core.keys import text_digest, why_without_text
from optmemd.core.records import Body
from optmemd.core.text import IF_NO_SECRET, MAX_TEXT_BYTES, checked_line, quoted
from optmemd.memory.triggers.shell import pattern_of
from optmemd.team.branch import VERSION_FILE

VERSION = 1
MAX_FILES = 20_000
MAX_FILE_BYTES = 4096
TRIGGERS = ("when", "files", "before")

_NOTE_PATH = re.compile(r'notes/[^\x00-\x1f"\\\ufffd]{1,200}\.(?:txt|md)', re.IGNORECASE)
_ERASURE_PATH = re.compile(r"erased/[0-9a-f]{2}/([0-9a-f]{32})")
_FOR_PEOPLE = re.compile(rf"{VERSION_FILE}|README\.md|CODEOWNERS|(?:.*/)?\..*", re.DOTALL)
_FIELD = re.compile(r"([A-Za-z_]+)[ \t]*:(.*)", re.DOTALL)
_NEEDED_FOR_SPELLING = "\u00ad\u200c\u200d\u200e\u200f"  # among the characters that have no shape

README = f"""\
# The team's memory

This branch holds notes that coding agents read through optmemd. It shares no history with the
code. To get the notes, run `memo team join` in your clone. To add yours, run `memo share`.

You can also edit, add or delete a file in `notes/` by hand. A file is one note of at most
{MAX_TEXT_BYTES} bytes, and then any of these fields:

    Staging deploys need the VPN, or they hang for ten minutes.

    date: 2026-03-01
    when: deploy to staging; the deploy hangs
    files: deploy/**
    before: make deploy
    until: 2026-12-31

Never put a secret here: git keeps history. `erased/` has hashes of the texts that `memo redact` has
erased, and `{VERSION_FILE}` has the version of this format.
"""


class TeamNote(NamedTuple):
    """All that a file says. The lists are separated by `; `."""

    text: str
    date: str = ""  # without one, a file has its commit's
    when: str = ""
    files: str = ""
    before: str = ""
    until: str = ""

    @property
    def text_hash(self) -> str:
        return text_digest(self.text.encode()).hex()

    @property
    def fields_checksum(self) -> int:
        return crc32("\n".join([self.when, self.files, self.before, self.until]).encode())

    @property
    def body(self) -> Body:
        return Body(f"{self.date} {self.text}".encode())

    @property
    def triggers(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in TRIGGERS}

    def encoded(self) -> bytes:
        fields = [f"{name}: {text}" for name, text in self._asdict().items() if text][1:]
        return "\n".join([self.text, "", *fields, ""]).encode()


def as_team_note(text: str, date: str, details: Details, until: str) -> TeamNote:
    """What is shared of a note. A glob outside the repository is of this machine, and stays."""
    if not any(map(details.has, TRIGGERS)):
        return TeamNote(text, date, until=until)
    globs = (each for each in parts_of(details.get("files")) if not each.startswith(("/", "~")))
    when, before = (joined([details.get(name)]) for name in ("when", "before"))
    return TeamNote(text, date, when, joined(globs), before, until)


def parsed_note(content: bytes) -> TeamNote:
    """Raises an error that says why no member would read the file."""
    try:
        lines = [line.strip() for line in content.decode("utf-8-sig").split("\n") if line.strip()]
    except UnicodeDecodeError:
        raise MemoError("It is not UTF-8.") from None
    if any(line.startswith("<<<<<<<") for line in lines):
        raise MemoError("It holds an unfinished merge.")
    if lines and re.fullmatch(r"---|date:\s*[\d-]+", lines[0], re.IGNORECASE):
        raise MemoError("The note must come before its fields.")
    end = next((at for at, line in enumerate(lines) if at and _is_known_field(line)), len(lines))
    fields: dict[str, list[str]] = {}
    for line in lines[end:]:
        if not (field := _FIELD.fullmatch(line)):
            raise MemoError(f"{quoted(line)} is among the fields, and is not `name: value`.")
        fields.setdefault(field[1].lower(), []).append(field[2])
    texts = {name: joined(each) for name, each in fields.items() if name in TeamNote._fields[1:]}
    return _checked(TeamNote(" ".join(lines[:end]), **texts))


def _is_known_field(line: str) -> bool:
    field = _FIELD.fullmatch(line)
    return bool(field and field[1].lower() in TeamNote._fields[1:])


def _checked(note: TeamNote) -> TeamNote:
    try:
        checked_line(note.text, MAX_TEXT_BYTES)
        checked_details({name: text for name, text in note.triggers.items() if text})
    except MemoError as error:  # the cause alone: its advice is for whoever types a note
        cause = str(error).removesuffix(IF_NO_SECRET).removeprefix("Refused: ")
        cause = re.split(r", and a memory|\. [A-Z]", cause)[0]
        raise MemoError(f"{cause[0].upper()}{cause[1:]}.") from None
    if hidden := [] if "".join(note).isprintable() else list(filter(_is_invisible, "".join(note))):
        raise MemoError(f"It holds the invisible character U+{ord(hidden[0]):04X}.")
    for name, day in ("date", note.date), ("until", note.until):
        if day and not _is_day(day):
            raise MemoError(f"Its {name} is {quoted(day)}. Write it as YYYY-MM-DD.")
    for command in parts_of(note.before):
        if not pattern_of(command):
            raise MemoError(f"{quoted(command)} is not one simple command.")
    if why_without_text(Body.of(b"0000-00-00", note.text.encode())):
        raise MemoError("It has the form of an erased note.")
    return note


def _is_invisible(char: str) -> bool:
    """An agent reads these, and whoever reviews the branch does not see them."""
    return unicodedata.category(char) == "Cf" and char not in _NEEDED_FOR_SPELLING


def _is_day(text: str) -> bool:
    from datetime import date

    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def note_path(name: str) -> str:
    """`name` is in hex. Many small folders keep each commit small."""
    return f"notes/{name[:2]}/{name[:12]}.txt"


def erasure_path(text_hash: str) -> str:
    return f"erased/{text_hash[:2]}/{text_hash}"


def erased_by(path: str) -> str | None:
    """The hash of the text, if the path is an erasure's."""
    found = _ERASURE_PATH.fullmatch(path)
    return found[1] if found else None


def is_note_path(path: str) -> bool:
    return bool(_NOTE_PATH.fullmatch(path))


def is_for_people(path: str) -> bool:
    """Whether a file is neither a note nor meant as one."""
    return bool(_FOR_PEOPLE.fullmatch(path))
