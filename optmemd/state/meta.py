"""The single values in STATE.db."""

from __future__ import annotations

from typing import Generic, TypeVar

from optmemd.state.database import Database

T = TypeVar("T")


class _Value(Generic[T]):
    """Stored under the name of its attribute, which is therefore part of the format."""

    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, meta: Meta, owner: type) -> T:
        value: T | None = meta.database.value("SELECT value FROM meta WHERE name = ?", self._name)
        return self._default if value is None else value

    def __set__(self, meta: Meta, value: T) -> None:
        meta.database.execute("REPLACE INTO meta VALUES (?, ?)", self._name, value)


class Meta:
    # What the store's files were like when the marks were last checked against them.
    marks_checked = _Value("")
    marks_all_hold = _Value(False)

    erasing: _Value[int | None] = _Value(None)  # the step that an unfinished erasure is at
    leftovers_scrubbed = _Value("")  # what the backups were like when last known to be clean
    erasures = _Value(0)
    erasures_published = _Value(0)

    memory = _Value("")  # the id in the sync folder's marker
    machine = _Value("")  # the name of our subfolder
    reader = _Value("")  # what the code that last read the folder could understand
    keyed = _Value(0)  # how many notes have their keys
    shortened_to: _Value[int | None] = _Value(None)  # another program cut the log to this
    log_epoch = _Value("")
    tree_epoch = _Value("")
    damaged = _Value("")  # ids of notes that no longer match their keys
    notes_published = _Value(0)
    last_version_taken = _Value(0)
    sync_problems = _Value("")

    def __init__(self, database: Database) -> None:
        self.database = database
