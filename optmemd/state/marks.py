"""Marks, and the ids that their notes have on this machine."""

from collections.abc import Sequence

from optmemd.core.marks import Mark, Placed, stored_mark
from optmemd.state.database import Tables

_MARK = "kind, subject, successor, clock"


class MarkTables(Tables):
    def any(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM marks LIMIT 1"))

    def placed(self) -> list[Placed]:
        """The marks whose note is here. A redaction comes once for each copy of its note."""
        rows = self._db.rows(
            f"SELECT {_MARK}, subject_id, successor_id FROM marks WHERE subject_id IS NOT NULL "
            f"UNION ALL SELECT {_MARK}, redacted.id, NULL FROM redacted "
            "JOIN marks ON marks.id = mark"
        )
        return [Placed(stored_mark(*row[:4]), row[4], row[5]) for row in rows]

    def count_placed(self) -> int:
        query = "SELECT count(subject_id) + count(successor_id) + (SELECT count(*) FROM redacted)"
        return int(self._db.value(f"{query} FROM marks") or 0)

    def placed_between(self, start: int, end: int) -> list[Placed]:
        """Any but redactions, with one of their notes in this range of ids."""
        rows = self._db.rows(
            f"SELECT {_MARK}, subject_id, successor_id FROM marks WHERE subject_id IS NOT NULL AND "
            "(subject_id BETWEEN ?1 AND ?2 OR successor_id BETWEEN ?1 AND ?2)",
            *(start, end - 1),
        )
        return [Placed(stored_mark(*row[:4]), row[4], row[5]) for row in rows]

    def waiting(self) -> list[Mark]:
        """Any but redactions and dismissals, with a note that has yet to arrive."""
        rows = self._db.rows(
            f"SELECT {_MARK} FROM marks WHERE successor_id IS NULL "
            "AND kind NOT IN ('redact', 'dismiss') "
            f"AND (subject_id IS NULL OR kind = 'amend') UNION ALL "
            f"SELECT {_MARK} FROM marks WHERE subject_id IS NULL AND successor_id IS NOT NULL"
        )
        return [stored_mark(*row) for row in rows]

    def waiting_redactions(self) -> list[Placed]:
        """Keyed notes that a redaction names and has not been applied to."""
        rows = self._db.rows(
            "SELECT subject, clock, note_keys.id FROM marks CROSS JOIN note_keys "
            "ON digest = substr(subject, 1, 16) WHERE subject_id IS NULL AND kind = 'redact' "
            "AND NOT EXISTS (SELECT 1 FROM redacted JOIN marks AS applied ON applied.id = mark "
            "WHERE redacted.id = note_keys.id AND applied.subject = marks.subject "
            "AND applied.clock >= marks.clock) ORDER BY clock"
        )
        return [Placed(Mark("redact", key, b"", clock), note_id) for key, clock, note_id in rows]

    def redactions(self) -> list[Mark]:
        """Every redaction, whether or not its note is here."""
        query = f"SELECT {_MARK} FROM marks WHERE subject_id IS NULL AND kind = 'redact'"
        return [stored_mark(*row) for row in self._db.rows(query)]

    def redaction_ids(self) -> set[bytes]:
        return {mark.id for mark in self.redactions()}

    def dismissals(self) -> list[Mark]:
        """Every dismissal. They are never placed, so that no wake pays for them."""
        query = f"SELECT {_MARK} FROM marks WHERE subject_id IS NULL AND kind = 'dismiss'"
        return [stored_mark(*row) for row in self._db.rows(query)]

    def knows(self, mark: Mark) -> bool:
        return bool(self._db.value("SELECT 1 FROM marks WHERE id = ?", mark.id))

    def subject_of(self, mark: Mark) -> int | None:
        note_id: int | None = self._db.value("SELECT subject_id FROM marks WHERE id = ?", mark.id)
        return note_id

    def latest_clock(self) -> int:
        return int(self._db.value("SELECT max(clock) FROM marks") or 0)

    def last_seq(self) -> int:
        return int(self._db.value("SELECT max(seq) FROM marks") or 0)

    def between(self, after_seq: int, through_seq: int) -> list[Mark]:
        query = f"SELECT {_MARK} FROM marks WHERE seq > ? AND seq <= ?"
        return [stored_mark(*row) for row in self._db.rows(query, after_seq, through_seq)]

    def add(self, marks: Sequence[Mark]) -> None:
        """Records marks. They have no effect until they are placed."""
        self._db.execute_many(
            f"INSERT OR IGNORE INTO marks (id, {_MARK}) VALUES (?, ?, ?, ?, ?)",
            ((mark.id, *mark) for mark in marks),
        )

    def place(self, placed: Placed) -> None:
        mark = placed.mark
        self.add([mark])
        if mark.kind == "redact":
            self._db.execute("REPLACE INTO redacted VALUES (?, ?, 0)", placed.subject, mark.id)
        else:
            query = "UPDATE marks SET subject_id = ?, successor_id = ? WHERE id = ?"
            self._db.execute(query, placed.subject, placed.successor, mark.id)

    def change_keys(self, old: Mark, new: Mark) -> None:
        self._db.execute(
            "UPDATE OR REPLACE marks SET id = ?, subject = ?, successor = ? WHERE id = ?",
            *(new.id, new.subject, new.successor, old.id),
        )

    def unplace_from(self, note_id: int) -> None:
        self._db.execute("UPDATE marks SET subject_id = NULL WHERE subject_id >= ?", note_id)
        self._db.execute("UPDATE marks SET successor_id = NULL WHERE successor_id >= ?", note_id)
        self._db.execute("DELETE FROM redacted WHERE id >= ?", note_id)

    def unerased(self) -> set[int]:
        """Redacted notes whose record is yet to be overwritten."""
        return {note_id for (note_id,) in self._db.rows("SELECT id FROM redacted WHERE NOT erased")}

    def set_all_erased(self) -> None:
        self._db.execute("UPDATE redacted SET erased = 1 WHERE NOT erased")
