"""Turns the items of sources into clean facts, each with its date and origin."""

import os
import re
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from optmemd.core import details
from optmemd.core.dates import local_date
from optmemd.core.errors import MemoError
from optmemd.core.keys import hashed
from optmemd.core.progress import Advance
from optmemd.core.secrets import secret_in
from optmemd.core.text import harmless
from optmemd.importers.input.files import MAX_LINE_CHARS, STDIN
from optmemd.importers.items import LINE_BREAK, Item, ProjectHint, Skip, Wording, skipped_file
from optmemd.importers.report import SkippedItem, SourceRead
from optmemd.importers.sources import Source, open_folder

MAX_ITEMS = 500_000
MAX_TOTAL_CHARS = 256 << 20

_MOST_FILES_NAMED = 10
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\ufeff")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202d\u202e]")
_SPACES = re.compile(rf"({LINE_BREAK} +)|\s+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Fact(NamedTuple):
    subject: str
    text: str
    date: str
    is_dated: bool  # by its source, and not by its file's time
    source: details.Source
    project: ProjectHint | None
    file: Path
    read_from: Source
    former: tuple[Wording, ...]
    is_revised: bool
    secret: str | None  # the kind that it seems to hold, which keeps it from being a note

    @property
    def note(self) -> str:
        return Wording(self.subject, self.text).note

    @property
    def as_formerly(self) -> tuple[Wording, ...]:
        return self.former or (Wording(self.subject, self.text),)

    @property
    def key(self) -> str:
        """What it is found by when its source is read again."""
        return hashed(b"item", self.note.encode()).hex()[:16]


class _TooMuch(MemoError):
    pass


class Reader:
    def __init__(self, today: str, allow_secret: bool, advance: Advance) -> None:
        self.readings: list[SourceRead] = []
        self.facts: deque[Fact] = deque()  # until planning takes them
        self.skipped: list[SkippedItem] = []
        self._today, self._allow_secret, self._advance = today, allow_secret, advance
        self._items = self._chars = 0
        self._hints: dict[ProjectHint | None, ProjectHint | None] = {}  # one copy of each
        self._date_of = lru_cache(maxsize=64)(self._date_of_file)
        self._shown = lru_cache(maxsize=64)(shown_path)

    def read_one(self, source: Source) -> None:
        try:
            self._read(source)
        except MemoError as error:
            cause = str(error).replace(str(source.path), STDIN) if source.is_stream else error
            raise MemoError(f"Nothing was imported.\n{cause}") from None

    def read_folder(self, folder: Path, kind: str) -> None:
        self.read_each(open_folder(folder, kind))
        if not self.readings:
            causes = [f"{s['file']}: {s['reason']}" for s in self.skipped[:_MOST_FILES_NAMED]]
            headline = "Nothing was imported: no notes were found there."
            raise MemoError("\n".join([headline, *causes]))

    def read_each(self, sources: Iterable[Source | Skip]) -> None:
        """Reads several sources. One that cannot be read is skipped whole."""
        for source in sources:
            if isinstance(source, Skip):
                self._skip(source)
                continue
            try:
                self._read(source)
            except _TooMuch as error:
                raise MemoError(f"Nothing was imported.\n{error}") from None
            except (MemoError, OSError) as error:
                self._skip(skipped_file(source.path, error))

    def _read(self, source: Source) -> None:
        """Takes in all of a source, or nothing of it."""
        facts, skipped = [], []
        for item in source.items():
            self._count(item)
            file = STDIN if source.is_stream else self._shown(item.place.file)
            fact = item.reason if isinstance(item, Skip) else self._fact(item, source, file)
            if isinstance(fact, Fact):
                facts.append(fact)
            elif fact:
                skipped.append(_named(file, item.place.spot, fact))
        path = STDIN if source.is_stream else shown_path(source.path)
        count = sum(not fact.secret for fact in facts)
        self.readings.append({"kind": source.kind, "path": path, "items": count})
        self.facts += facts
        self.skipped += skipped

    def _skip(self, skip: Skip) -> None:
        self.skipped.append(_named(shown_path(skip.place.file), skip.place.spot, skip.reason))

    def _count(self, item: Item | Skip) -> None:
        self._advance(1)
        self._items += 1
        self._chars += len(item.text) + len(item.subject) if isinstance(item, Item) else 0
        if self._items > MAX_ITEMS or self._chars > MAX_TOTAL_CHARS:
            raise _TooMuch(
                f"One import takes {MAX_ITEMS} items, and "
                f"{MAX_TOTAL_CHARS >> 20} MiB of text. Import it in parts."
            )

    def _fact(self, item: Item, source: Source, file: str) -> Fact | str:
        """The item as a fact, or else why it is skipped. That is empty if it has no text."""
        if len(item.text) + len(item.subject) > MAX_LINE_CHARS:
            return f"an item of over {MAX_LINE_CHARS} characters"
        subject, text = _cleaned(Wording(item.subject, item.text))[:2]
        whole = f"{subject}: {text}"
        if not text:
            return ""
        if not whole.isascii() and _SURROGATE.search(whole):
            return "text that is not UTF-8"
        return Fact(
            subject,
            text,
            item.date or self._date_of(item.place.file),
            bool(item.date),
            details.Source(source.kind, shown(item.place.spot), file),
            self._hints.setdefault(item.project, item.project),
            item.place.file,
            source,
            tuple(map(_cleaned, item.former)),
            item.is_revised,
            None if self._allow_secret else _secret_in_item(whole),
        )

    def _date_of_file(self, file: Path) -> str:
        return min(local_date(file.stat().st_mtime), self._today)


def _named(file: str, spot: str, reason: str) -> SkippedItem:
    return {"file": file, "place": shown(spot), "reason": shown(reason)}


def shown(text: str) -> str:
    """A source's own words, made safe to print: no secret and no control characters."""
    if secret_in(text[:2000]):
        return "(not shown)"
    return harmless(text).encode(errors="replace").decode()


def shown_path(path: Path) -> str:
    text, home = str(path), os.path.expanduser("~").rstrip("/")
    return shown("~" + text.removeprefix(home) if text.startswith(f"{home}/") else text)


def _secret_in_item(text: str) -> str | None:
    """In code, a secret may be told only from its line alone, or from two that are joined."""
    lines = [line.strip() for line in text.split(LINE_BREAK)]
    return next(filter(None, map(secret_in, dict.fromkeys([text, " ".join(lines), *lines]))), None)


def _cleaned(wording: Wording) -> Wording:
    return Wording(_plain(wording.subject).rstrip(": "), _plain(wording.text), wording.is_label)


def _plain(text: str) -> str:
    if not text.isprintable():
        text = _CONTROL.sub(" ", _COLOUR.sub("", text))
    if LINE_BREAK in text:
        return _SPACES.sub(lambda spaces: spaces[1] or " ", text).strip()
    return " ".join(text.split())
