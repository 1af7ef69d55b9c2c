"""What a member has for the branch: how their notes differ from its files."""

import os
from collections.abc import Sequence
from itertools import count
from typing import Literal, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.keys import hashed
from optmemd.memory.lines import is_erased
from optmemd.memory.memory import Memory
from optmemd.store.erased import read_erased
from optmemd.team.copies import Copies, Copy
from optmemd.team.files import MAX_FILES, TeamNote, erasure_path, note_path, parsed_note
from optmemd.team.membership import Entry, Listing


class Step(NamedTuple):
    action: Literal["add", "change", "delete", "erase"]
    path: str  # of the note's file. Empty for an erasure of a text that has none any more
    text_hash: str  # of the new text, or else of the one that goes
    note: TeamNote | None = None  # what the file will say
    source: Copy | None = None  # the note that it comes from, or that is withdrawn
    replaces: Copy | None = None

    @property
    def gist(self) -> tuple[str, TeamNote | None]:
        """What the user agrees to. Whether it needs a new file may change until it is sent."""
        return self.text_hash, self.note

    @property
    def files(self) -> dict[str, bytes | None]:
        """What it writes, with None for a file that it deletes."""
        if self.note:
            return {self.path: self.note.encoded()}
        deleted: dict[str, bytes | None] = {self.path: None} if self.path else {}
        if self.action == "erase":
            return {**deleted, erasure_path(self.text_hash): f"{self.path}\n".encode()}
        return deleted


class Outbox:
    """The corrections that wait, to which `add` adds the notes that the user names."""

    def __init__(self, own: Memory, team: Memory, listing: Listing) -> None:
        for memory in own, team:
            if os.path.isdir(memory.path):  # the team's is made by the first share
                memory.refresh()
                memory.require_state()  # or a withdrawn note might pass for one that stands
        self.steps: list[Step] = []
        self.held: list[str] = []  # why a correction cannot go
        self.copies, self._listing = Copies(own, team), listing
        self._erased = listing.erased | {each.hex() for each in read_erased(own.store_root).texts}
        self._on_branch = listing.text_hashes  # after the steps
        self._paths = {*listing.entries, *listing.skipped}
        self.conflicts = [
            Copy(memory, note_id)
            for memory in (own, team)
            for note_id in memory.corrections.rivals
            if Copy(memory, note_id).text_hash in listing.ever_shared
        ]
        self._rivals = {each for copy in self.conflicts for each in copy.onward()}
        for path, entry in sorted(listing.entries.items()):
            self._follow(path, entry)
        for text_hash in sorted(listing.former & self._erased - listing.erased):
            self.steps.append(Step("erase", "", text_hash))
        for copy in self.unshared(team):  # such as the amendment of a note that another deleted
            if copy.text_hash not in self._on_branch:
                self._try("add", "", copy)

    def add(self, copy: Copy) -> None:
        """Does nothing if the team has the note, or will get it anyway."""
        if not copy.stands or not _has_text(copy):
            message = f"#{copy.name} no longer stands, so it is not shared."
            raise MemoError(message, f"show {copy.name}")
        if copy in self._rivals and copy.text_hash not in self._on_branch:
            raise MemoError(f"#{copy.name} has a rival. Settle that first.", "team")
        if copy.text_hash not in self._on_branch:
            self._append("add", "", copy)

    def withhold(self, why: str) -> None:
        """Leaves only the erasures."""
        erasures = [step for step in self.steps if step.action == "erase"]
        self.held += [why] * (erasures != self.steps)
        self.steps = erasures

    def unshared(self, memory: Memory) -> list[Copy]:
        """Its notes that could be added, the oldest first."""
        return sorted(
            copy
            for text_hash in self.copies.text_hashes - self._on_branch
            for copy in self.copies.standing(text_hash)
            if copy.memory is memory and copy not in self._rivals and _has_text(copy)
        )

    def _follow(self, path: str, entry: Entry) -> None:
        if entry.text_hash in self._erased:
            self.steps.append(Step("erase", path, entry.text_hash))
            return
        if not (copy := self.copies.of_file(entry)) or (copy in self._rivals):
            return
        corrections = copy.memory.corrections
        latest = [Copy(copy.memory, note_id) for note_id in corrections.latest(copy.id)]
        if latest == [copy]:
            if (
                copy.as_team_note(self.copies.details_of(copy)).fields_checksum
                != entry.fields_checksum
            ):
                self._try("change", path, copy)
        elif latest and latest[0].text_hash not in self._on_branch:
            self._try("change", path, latest[0], copy)
        elif copy.id not in corrections.expired:  # that it does for every member by itself
            self.steps.append(Step("delete", path, entry.text_hash, source=copy))

    def _try(
        self, action: Literal["add", "change"], path: str, copy: Copy, replaces: Copy | None = None
    ) -> None:
        try:
            self._append(action, path, copy, replaces)
        except MemoError as error:
            self.held.append(str(error))

    def _append(
        self, action: Literal["add", "change"], path: str, copy: Copy, replaces: Copy | None = None
    ) -> None:
        note = copy.as_team_note()
        try:
            if note.text_hash in self._erased:
                raise MemoError("The team has erased this text.")
            if parsed_note(note.encoded()) != note:
                raise MemoError("Its file would be read as something else. Reword it.")
            if not path and len(self._paths) + 2 >= MAX_FILES:
                raise MemoError(f"The branch is full: it holds {MAX_FILES:,} files.")
        except MemoError as error:
            raise MemoError(f"#{copy.name} cannot be shared. {error}") from None
        self._paths.add(path := path or self._free_path(note))
        self._on_branch.add(note.text_hash)
        self.steps.append(Step(action, path, note.text_hash, note, copy, replaces))

    def _free_path(self, note: TeamNote) -> str:
        """The same for every member, so that two pull requests with one note do not make two."""
        names = (hashed(b"file", f"{n} {note.text}".encode()).hex() for n in count())
        return next(path for path in map(note_path, names) if path not in self._paths)


def files_of(steps: Sequence[Step]) -> dict[str, bytes | None]:
    return {path: content for step in steps for path, content in step.files.items()}


def _has_text(copy: Copy) -> bool:
    note = copy.memory.log.note(copy.id)
    return bool(note and not is_erased(note))
