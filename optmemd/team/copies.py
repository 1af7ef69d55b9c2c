"""Finds the note that stands for a file of the branch.

That is the member's own note if one has the text, and else a copy in the team's memory. So a note
that is both is one note, and a correction of it needs no second copy to be kept in step.
"""

from collections.abc import Collection
from typing import NamedTuple

from optmemd.core.keys import text_digest
from optmemd.memory.archive import transfer
from optmemd.memory.change import changing
from optmemd.memory.details import details_of
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.team.files import TeamNote, as_team_note
from optmemd.team.membership import Entry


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

    def as_team_note(self) -> TeamNote:
        line, details = marked_line(self.memory, self.id), details_of(self.memory, self.id)
        return as_team_note(line["text"], line["date"] or "", details, line.get("until", ""))

    def onward(self) -> list["Copy"]:
        """Itself, and the notes that replace it in turn."""
        ids, successors = [self.id], self.memory.corrections.successors
        for note_id in ids:  # which grows
            ids += [each for each in successors.get(note_id, ()) if each not in ids]
        return [Copy(self.memory, note_id) for note_id in ids]


class Copies:
    """The notes of a project and of its team, by the hash of their text."""

    def __init__(self, own: Memory, team: Memory, wanted: Collection[str] | None = None) -> None:
        self.own, self.team = own, team
        self._found: dict[str, list[Copy]] = {}
        for memory in own, team:
            for note_id, body in memory.log.unchecked_bodies():
                text_hash = text_digest(body.text).hex()
                is_wanted = wanted is None or text_hash in wanted
                if is_wanted and note_id not in memory.corrections.redacted:
                    self._found.setdefault(text_hash, []).append(Copy(memory, note_id))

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
