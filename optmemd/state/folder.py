"""What is known of the sync folder. Losing it only makes the folder be read and published again."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from optmemd.state.database import Tables

# How far a file was taken in. One that is read in part has things that this release cannot read.
UNREAD, READ_AHEAD, READ_IN_ORDER, READ_IN_PART = range(4)


class KnownFile(NamedTuple):
    signature: str
    segment_id: str | None
    header: bytes | None
    problem: str | None  # why it was rejected
    taken: int = UNREAD


class Peer(NamedTuple):
    """Another machine, and how far we have read each of its streams."""

    id: str
    name: str
    heard: int
    notes: int
    marks: int
    versions: int
    waiting_since: float | None  # for a missing segment
    details: int = 0


class FolderTables(Tables):
    def files(self) -> dict[str, KnownFile]:
        return {name: KnownFile(*row) for name, *row in self._db.rows("SELECT * FROM files")}

    def update_files(self, changed: Mapping[str, KnownFile], gone: Iterable[str]) -> None:
        rows = ((name, *file) for name, file in changed.items())
        self._db.execute_many("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._db.execute_many("DELETE FROM files WHERE name = ?", ((name,) for name in gone))

    def set_taken(self, name: str, taken: int) -> None:
        self._db.execute("UPDATE files SET taken = ? WHERE name = ?", taken, name)

    def set_rejected(self, name: str, problem: str) -> None:
        self._db.execute("UPDATE files SET problem = ? WHERE name = ?", problem, name)

    def forget_files_not_understood(self) -> None:
        self._db.execute("DELETE FROM files WHERE problem IS NOT NULL OR taken = ?", READ_IN_PART)

    def peers(self) -> dict[str, Peer]:
        return {row[0]: Peer(*row) for row in self._db.rows("SELECT * FROM machines ORDER BY name")}

    def set_peer(self, peer: Peer) -> None:
        self._db.execute("REPLACE INTO machines VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *peer)

    def is_retired(self, segment_id: str) -> bool | None:
        """Whether our segment was replaced. None for one that we never wrote."""
        retired = self._db.value("SELECT retired FROM published WHERE id = ?", segment_id)
        return None if retired is None else bool(retired)

    def set_published(self, segment_id: str) -> None:
        self._db.execute("REPLACE INTO published VALUES (?, 0)", segment_id)

    def retire(self, segment_ids: Iterable[str]) -> None:
        rows = ((segment_id,) for segment_id in segment_ids)
        self._db.execute_many("UPDATE published SET retired = 1 WHERE id = ?", rows)

    def retire_all(self) -> None:
        self._db.execute("UPDATE published SET retired = 1")

    def former_subfolders(self) -> set[str]:
        return {name for (name,) in self._db.rows("SELECT id FROM former_machines")}

    def start_afresh(self, former_subfolders: Iterable[str]) -> None:
        rows = ((name,) for name in former_subfolders)
        self._db.execute_many("INSERT OR IGNORE INTO former_machines VALUES (?)", rows)
        for table in ("published", "files", "machines"):
            self._db.execute(f"DELETE FROM {table}")
