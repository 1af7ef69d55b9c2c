"""Finds the note that stands for a file of the branch.

That is the member's own note if one has the text, and else a copy in the team's memory. So a note
that is both is one note, and a correction of it needs no second copy to be kept in step.
"""

from collections.abc import Collection, Iterable, Set
from functools import cached_property
from typing import NamedTuple

from optmemd.core.details import Details
from optmemd.core.keys import text_digest
from optmemd.core.records import Body
from optmemd.core.timeline import date_of
from optmemd.memory.archive import transfer
from optmemd.memory.change import changing
from optmemd.memory.details import details_of, with_details
from optmemd.memory.memory import Memory
from optmemd.team.files import TeamNote, as_team_note
from optmemd.team.membership import Entry, Listing

_FEW = 16  # texts, for which a search of the log is quicker than hashing each note


class Copy(NamedTuple):
    memory: Memory
    id: int

    @property
    def name(self) -> str:
        return self.memory.id_of(self.id)

    @property
    def stands(self) -> bool:
        return not self.memory.corrections.is_corrected(self.id)

    @property
    def text_hash(self) -> str:
        return text_digest(self.memory.log.body(self.id).text).hex()

    def as_team_note(self, details: Details | None = None) -> TeamNote:
        body, last_day = (
            self.memory.log.body(self.id),
            self.memory.corrections.last_days.get(self.id),
        )
        details = details_of(self.memory, self.id) if details is None else details
        until = date_of(last_day) if last_day else ""
        return as_team_note(body.text.decode().lstrip(" "), body.date.decode(), details, until)

    def onward(self) -> list["Copy"]:
        """Itself, and the notes that replace it in turn."""
        ids, successors = [self.id], self.memory.corrections.successors
        for note_id in ids:  # which grows
            ids += [each for each in successors.get(note_id, ()) if each not in ids]
        return [Copy(self.memory, note_id) for note_id in ids]


class Copies:
    """The notes of a project and of its team, by the hash of their text."""

    def __init__(self, own: Memory, team: Memory, texts: Collection[str] | None = None) -> None:
        """With `texts`, only the notes that have one of those may be found."""
        self.own, self.team = own, team
        self._found: dict[str, list[Copy]] = {}
        for memory in own, team:
            log, redacted = memory.log, memory.corrections.redacted
            notes: Iterable[tuple[int, Body]] = log.unchecked_bodies()
            if texts is not None and len(texts) <= _FEW:
                ids = {n for text in texts for n in log.ids_with_text(text, 0, log.count)}
                notes = ((note_id, log.body(note_id)) for note_id in sorted(ids))
            for note_id, body in notes:
                if note_id not in redacted:
                    copy = Copy(memory, note_id)
                    self._found.setdefault(text_digest(body.text).hex(), []).append(copy)

    def details_of(self, copy: Copy) -> Details:
        """For going through all files: the first call reads every note's."""
        return self._details[copy.memory][copy.id]

    @cached_property
    def _details(self) -> dict[Memory, list[Details]]:
        return {
            memory: [details for _, _, details in with_details(memory, 0, memory.log.count)]
            for memory in (self.own, self.team)
        }

    @property
    def text_hashes(self) -> Set[str]:
        return self._found.keys()

    def with_text(self, text_hash: str) -> list[Copy]:
        return self._found.get(text_hash, [])

    def standing(self, text_hash: str) -> list[Copy]:
        return [each for each in self.with_text(text_hash) if each.stands]

    def of_file(self, entry: Entry) -> Copy | None:
        """One that stands, or else the latest in the memory where the file's note lay."""
        usual = self.own if entry.is_own else self.team
        return max(
            self.with_text(entry.text_hash),
            key=lambda each: (each.stands, each.memory is usual, each.id),
            default=None,
        )

    def of_files(self, listing: Listing) -> set[Copy]:
        return set(filter(None, map(self.of_file, listing.entries.values())))


def take_over(own: Memory, team: Memory, note_ids: Collection[int]) -> dict[int, int]:
    """Has own notes stand for these of the team from now on. Gives each one's id there."""
    moved = transfer.move(team, own, note_ids)
    own.refresh()
    return moved


def unite_twins(own: Memory, team: Memory, start: int) -> None:
    """Takes over the team's notes whose text an own note has too, from the id `start` on."""
    ours = {
        body.text.strip(): note_id
        for note_id, body in own.log.bodies(start)
        if not own.corrections.is_corrected(note_id)
    }
    twins = {
        note_id: ours[text]
        for note_id, body in (team.log.unchecked_bodies() if ours else ())
        if (text := body.text.strip()) in ours and not team.corrections.is_corrected(note_id)
    }
    if twins:
        moved = take_over(own, team, twins)
        with changing(own) as change:
            for theirs, note_id in twins.items():
                arrived = moved[theirs]
                if arrived != note_id:  # the own note gives way, since it may lack the team's cues
                    change.mark("amend", note_id, arrived)
