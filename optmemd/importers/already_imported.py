"""Tells which notes an import has brought before, whatever has become of them since.

Nothing is recorded for this. A corrected note still has its text. A moved one has its date and
the digest of date and text, so a text is tried under the dates of those.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from optmemd.core.details import Details
from optmemd.core.keys import digest_of, short_digest, why_without_text
from optmemd.core.progress import Advance
from optmemd.core.records import Body
from optmemd.importers.destinations import Destination, RemovedNotes
from optmemd.importers.input.files import STDIN
from optmemd.memory.details import with_details
from optmemd.memory.memory import Memory
from optmemd.projects.erasure import Redactions
from optmemd.projects.library import Library


class Draft(NamedTuple):
    text: bytes
    date: bytes
    is_dated: bool  # by its source. Otherwise the date can differ at each import
    origin: Details
    has_files_date: bool = False

    @property
    def body(self) -> Body:
        return Body.of(self.date, self.text)


class _Copy(NamedTuple):
    """A note with the text of a draft."""

    memory: Destination
    date: bytes
    file: str  # that it was imported from
    is_withdrawn: bool


class Earlier:
    """What the memories hold, or once held, of these drafts."""

    def __init__(
        self,
        library: Library,
        memories: Sequence[Destination],
        drafts: Mapping[Destination, Sequence[Draft]],
        advance: Advance,
    ) -> None:
        self._texts = {to: {draft.text for draft in each} for to, each in drafts.items()}
        self._wanted = set[bytes]().union(*self._texts.values())
        self._copies: dict[bytes, list[_Copy]] = defaultdict(list)
        self._redactions = Redactions(library.root, library.disk)
        # By memory and digest, the dates of the notes that were moved away to who knows where.
        self._gone: dict[Destination, dict[bytes, bytes]] = {to: {} for to in memories}
        for project in memories:
            memory = refreshed(library, project)
            for body in map(memory.log.body, memory.corrections.moved):
                self._gone[project][digest_of(body)] = body.date
        moved = defaultdict(list)
        for project, dates in self._gone.items():
            for digest in dates:
                moved[digest].append(project)
        for project in memories:
            self._find_copies(project, refreshed(library, project), moved, advance)

    def new(
        self, to: Destination, drafts: Sequence[Draft], removed: RemovedNotes, is_chosen: bool
    ) -> list[Draft]:
        """`is_chosen` if the user named this memory, and so wants what stands in another too."""
        alike = defaultdict(list)  # by text, of those that a memory still has
        for draft in drafts:
            if draft.text in self._copies:
                alike[draft.text].append(draft)
        known: set[Draft] = set()
        for text, each in alike.items():
            known.update(_among(each, to, self._counting(to, text, is_chosen)))
        unknown = [draft for draft in drafts if draft not in known]
        erased = self.erased(to, unknown, removed)
        return [draft for draft in unknown if draft not in erased]

    def erased(self, to: Destination, drafts: Sequence[Draft], removed: RemovedNotes) -> set[Draft]:
        """Those that were redacted, moved to who knows where, or removed with their project."""
        gone, dates = self._gone.get(to, {}), set(self._gone.get(to, {}).values())

        def was_erased(draft: Draft) -> bool:
            if self.was_redacted(draft):
                return True
            if any(digest_of(b"%s %s" % (date, draft.text)) in gone for date in dates):
                return True
            bodies = (b"%s %s" % (date, draft.text) for date in (draft.date, *removed.dates))
            return bool(removed.digests) and any(
                short_digest(body) in removed.digests for body in bodies
            )

        return set(filter(was_erased, drafts))

    def was_redacted(self, draft: Draft) -> bool:
        return bool(self._redactions) and self._redactions.hold_as_a_fact(draft.body)

    def _counting(self, to: Destination, text: bytes, is_chosen: bool) -> dict[bytes, list[_Copy]]:
        """By date. A copy in another memory counts unless this import means one for there too."""
        by_date = defaultdict(list)
        for copy in self._copies[text]:
            is_astray = text not in self._texts.get(copy.memory, ())
            if copy.memory == to or (is_astray and (copy.is_withdrawn or not is_chosen)):
                by_date[copy.date].append(copy)
        return by_date

    def _find_copies(
        self,
        project: Destination,
        memory: Memory,
        moved: Mapping[bytes, list[Destination]],
        advance: Advance,
    ) -> None:
        shared_date, shared_file = cache(bytes), cache(str)  # one copy of each, for all notes
        for note_id, body, origin in with_details(memory, 0, memory.log.count):
            advance(1)
            date, text = shared_date(body.date), body.text.lstrip(b" ")
            if why_without_text(body):
                if note_id not in memory.corrections.redacted:  # a lost note, or a lost mark
                    self._gone[project][digest_of(body)] = date
                continue
            file, is_wanted = shared_file(origin.get("source_file")), text in self._wanted
            if is_wanted:
                is_withdrawn = memory.corrections.is_corrected(note_id)
                self._copies[text].append(_Copy(project, date, file, is_withdrawn))
            # Where a moved note is found, no text need be tried under its date.
            for left in moved.get(digest := digest_of(body), ()) if moved else ():
                if self._gone[left].pop(digest, None) and is_wanted:
                    self._copies[text].append(_Copy(left, date, file, is_withdrawn=True))


def _among(
    alike: Sequence[Draft], to: Destination, copies: Mapping[bytes, list[_Copy]]
) -> Iterator[Draft]:
    """Of the drafts with one text, those that a copy stands for.

    A diary can say the same on two days. But a source can also give an item another date.
    """
    dates = {draft.date for draft in alike}
    other_days = [each for date, each in copies.items() if date not in dates]
    unmatched = 0
    for draft in alike:
        if any(_is_ours(copy, draft, to) for copy in copies.get(draft.date, ())):
            yield draft
        elif not draft.is_dated:
            if any(_is_ours(copy, draft, to) for day in other_days for copy in day):
                yield draft
        else:
            unmatched += 1
            redated = sum(any(_is_same_item(copy, draft, to) for copy in day) for day in other_days)
            if unmatched <= redated:
                yield draft


def _is_ours(copy: _Copy, draft: Draft, to: Destination) -> bool:
    return copy.memory == to or copy.file == draft.origin.get("source_file")


def _is_same_item(copy: _Copy, draft: Draft, to: Destination) -> bool:
    is_from_this_file = copy.file == draft.origin.get("source_file") != STDIN
    return is_from_this_file or (copy.is_withdrawn and copy.memory == to)


def missing_from(memory: Memory, bodies: Sequence[Body], advance: Advance) -> list[Body]:
    """Those that `add_archive` would append, where a line counts by its date and text."""
    wanted = set(map(digest_of, bodies))
    digests = (digest_of(body) for _, body in memory.log.bodies())
    present = Counter(digest for digest in digests if digest in wanted)
    advance(memory.log.count)
    erased, missing = memory.marks.known.erased_digests, []
    for body in bodies:
        present[digest := digest_of(body)] -= 1
        if present[digest] < 0:
            missing.append(Body.of(body.date, b"[redacted]") if digest in erased else body)
    return missing


def refreshed(library: Library, project: Destination) -> Memory:
    memory = library.open(project)
    memory.refresh()
    return memory
