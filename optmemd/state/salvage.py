"""Finds damage in STATE.db, and fills a new one with whatever can still be read."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress

from optmemd.core.errors import Damaged
from optmemd.machine.disk import Disk
from optmemd.state.state import State

_WORTH_SAVING = ("marks", "redacted", "held", "levels", "due", "vouched", "former_machines")


def state_damage(state: State) -> str | None:
    try:
        if state.fault:
            raise state.fault
        verdict = state.value("PRAGMA quick_check(1)")
    except Damaged as error:
        return str(error)
    return None if verdict in (None, "ok") else f"{state.path} is corrupt."


def rebuild_state(state: State, backup: str, disk: Disk) -> int:
    """Moves the file to `backup`. Gives the number of rows saved; sync refills the rest."""
    state.close()
    tables = {table: _readable_rows(state.path, table) for table in _WORTH_SAVING}
    disk.rename(state.path, backup)
    disk.remove(f"{state.path}-journal")
    state.refresh(patience=5)
    saved = 0
    with state.transaction():
        state.begin()
        for table, rows in tables.items():
            for row in rows:
                with suppress(Damaged):
                    state.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
                    saved += 1
    return saved


def _readable_rows(path: str, table: str) -> list[Sequence[object]]:
    rows = []
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as database:
        for row in database.execute(f"SELECT * FROM {table}"):
            rows.append(row)
    return rows
