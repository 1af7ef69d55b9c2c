"""Gives out the items that imports skipped, read again from their sources, for rewording."""

import os
from collections.abc import Callable, Iterator, Set
from functools import cache
from pathlib import Path
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.keys import ANY_DATE, hashed
from optmemd.core.progress import unwatched
from optmemd.core.records import Body
from optmemd.core.text import MAX_TEXT_BYTES, harmless
from optmemd.importers.facts import Fact, Reader
from optmemd.importers.former_notes import former_notes
from optmemd.importers.items import LINE_BREAK
from optmemd.importers.offers import Offer, read_offers
from optmemd.importers.sources import Source, require_kind
from optmemd.lessons.batches import HEADING_BYTES, Batch, Shown
from optmemd.lessons.masks import bounded, masked, quotes_any
from optmemd.projects.catalog import read_catalog
from optmemd.projects.erasure import Redactions
from optmemd.projects.library import Library, Project
from optmemd.projects.places import place_of
from optmemd.projects.privacy import is_private, private_folder_around

_MOST_BYTES = 6000  # of one item, so that it fits a batch
_CUT = " [cut short: save only what is complete]"


class Waiting(NamedTuple):
    key: str  # in the position of `learn`
    offer: Offer
    fact_key: str

    @property
    def size(self) -> int:
        return HEADING_BYTES + min(self.offer.sizes[self.fact_key], _MOST_BYTES)


class SkippedItems:
    """Those that were meant for one memory, or for a project that has since merged into it."""

    def __init__(self, library: Library, project: Project | None, problems: list[str]) -> None:
        self.project, self._library, self._problems = project, library, problems
        self._catalog = read_catalog(library.root)
        self._may_leave = not (project and is_private(self._catalog, project.id))
        self._is_closed = cache(self._lies_in_a_private_place)
        self.waiting = list({each.key: each for each in self._offered()}.values())

    def left(self, given: Set[str]) -> list[Waiting]:
        return [each for each in self.waiting if each.key not in given]

    def next_batch(self, given: Set[str], room: int, today: str) -> Batch:
        """As many as fit. One that has changed, or is no longer for this memory, is passed."""
        excerpts, keys, left = list[Shown](), list[str](), self.left(given)
        if not left:
            return Batch(excerpts, keys, 0)
        redactions = Redactions(self._library.root, self._library.disk)
        facts_in = cache(lambda kind, path: self._read(kind, path, today))
        for taken, (key, offer, fact_key) in enumerate(left):
            if (facts := facts_in(offer.kind, offer.path)) is None:
                continue
            fact = facts.get(fact_key)
            if fact and not self._is_private(fact) and not _was_redacted(fact, redactions):
                line = _shown(fact.note)
                if (room := room - HEADING_BYTES - len(line.encode())) < 0 and excerpts:
                    return Batch(excerpts, keys, len(left) - taken)
                excerpts.append(Shown(date=fact.date, source=offer.kind, days=1, lines=[line]))
            keys.append(key)
        return Batch(excerpts, keys, 0)

    def _offered(self) -> Iterator[Waiting]:
        own = self.project.id if self.project else ""
        for offer in read_offers(self._library.root):
            meant = offer.project_id and self._catalog.survivor(offer.project_id)
            if meant == own and os.path.exists(offer.path):
                for fact_key in offer.sizes:
                    key = hashed(b"skipped", f"{offer.project_id} {fact_key}".encode()).hex()
                    yield Waiting(key[:16], offer, fact_key)

    def _read(self, kind: str, path: str, today: str) -> dict[str, Fact] | None:
        """None if the source cannot be read now. It is tried again next time."""
        reader = Reader(today, allow_secret=True, advance=unwatched)
        try:
            require_kind(kind)
            reader.read_one(Source(kind, Path(path)))
        except (MemoError, OSError):  # whose words may quote the source
            self._problems.append(f"{path} cannot be read. import --dry-run says why.")
            return None
        return {fact.key: fact for fact in reader.facts}

    def _is_private(self, fact: Fact) -> bool:
        """Whether it is a private place's, and this memory is not private."""
        folders = [fact.file.resolve().parent, fact.project and fact.project.folder]
        return self._may_leave and any(self._is_closed(str(each)) for each in folders if each)

    def _lies_in_a_private_place(self, folder: str) -> bool:
        try:
            is_known = os.path.isabs(folder) and folder.isprintable()
            return is_known and bool(private_folder_around(self._catalog, place_of(folder)))
        except MemoError:
            return True


def _was_redacted(fact: Fact, redactions: Redactions) -> bool:
    """Whether it quotes a redacted note, or an earlier release made one of it."""
    if not redactions:
        return False

    def by(test: Callable[[Body], bool]) -> Callable[[str], bool]:
        return lambda text: test(Body.of(ANY_DATE, text.encode(errors="replace")))

    notes = (note for each in fact.as_formerly for note in former_notes(each, MAX_TEXT_BYTES))
    if any(map(by(redactions.hold_as_a_fact), notes)):
        return True
    return quotes_any(bounded(fact.note), by(redactions.hold))


def _shown(note: str) -> str:
    lines = masked(bounded(note.replace(LINE_BREAK, "\n")))
    text = harmless(lines.replace("\n", LINE_BREAK))
    if len(encoded := text.encode()) <= _MOST_BYTES:
        return text
    return encoded[:_MOST_BYTES].decode(errors="ignore") + _CUT
