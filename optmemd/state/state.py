"""What the original's format cannot hold, by subject."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from optmemd.machine.disk import Disk
from optmemd.state.database import REVISION, Database, Tables
from optmemd.state.marks import MarkTables
from optmemd.state.summaries import OutdatedTable, SummaryTables

if TYPE_CHECKING:
    from optmemd.state.folder import FolderTables
    from optmemd.state.keys import KeyTables
    from optmemd.state.versions import VersionTables

T = TypeVar("T")


class _Value:
    """Stored under the name of its attribute, which is therefore part of the format."""

    def __init__(self, default: object) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, meta: Meta, owner: type) -> Any:
        value = meta._db.value("SELECT value FROM meta WHERE name = ?", self._name)
        return self._default if value is None else value

    def __set__(self, meta: Meta, value: object) -> None:
        meta._db.execute("REPLACE INTO meta VALUES (?, ?)", self._name, value)


def _value(default: T) -> T:
    """To type checkers, the attribute is of its value's type."""
    return _Value(default)  # type: ignore[return-value]


class Meta(Tables):
    """The single values in STATE.db."""

    # What the store's files were like when the marks were last checked against them.
    marks_checked = _value("")
    marks_all_hold = _value(False)

    # The day by which the summaries were last kept in line, and the notes that had expired by it.
    expiry_day = _value(0)
    expired: str | None = _value(None)

    erasing: int | None = _value(None)  # the step that an unfinished erasure is at
    leftovers_scrubbed = _value("")  # what the backups were like when last known to be clean
    erasures = _value(0)
    erasures_published = _value(0)

    memory = _value("")  # the id in the sync folder's marker
    machine = _value("")  # the name of our subfolder
    reader = _value("")  # what the code that last read the folder could understand
    keyed = _value(0)  # how many notes have their keys
    shortened_to: int | None = _value(None)  # another program cut the log to this
    log_epoch = _value("")
    tree_epoch = _value("")
    damaged = _value("")  # ids of notes that no longer match their keys
    details_captured = _value("")  # a cursor in DETAILS.txt
    notes_published = _value(0)
    last_version_taken = _value(0)
    sync_problems = _value("")


class State(Database):
    """Direct mode pays for every import, so the tables that serve sync load on first use."""

    def __init__(self, folder: str, disk: Disk) -> None:
        super().__init__(f"{folder}/STATE.db", disk)
        self.meta = Meta(self)
        self.marks = MarkTables(self)
        self.summaries = SummaryTables(self)
        self.outdated = OutdatedTable(self)

    @property
    def exists(self) -> bool:
        return self.revision > 0

    @property
    def needs_migration(self) -> bool:
        return 0 < self.revision < REVISION

    @cached_property
    def keys(self) -> KeyTables:
        from optmemd.state.keys import KeyTables

        return KeyTables(self)

    @cached_property
    def versions(self) -> VersionTables:
        from optmemd.state.versions import VersionTables

        return VersionTables(self)

    @cached_property
    def folder(self) -> FolderTables:
        from optmemd.state.folder import FolderTables

        return FolderTables(self)
