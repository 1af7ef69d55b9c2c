"""Replaces a damaged STATE.db with a new one that has whatever can still be read."""

import sqlite3
from contextlib import closing, suppress
from typing import Any

from optmemd.core.errors import Damaged
from optmemd.store.recordfile import backup_name
from optmemd.store.store import Store

_WORTH_SAVING = ("marks", "redacted", "stale", "held", "levels", "former_machines")


def state_damage(store: Store) -> str | None:
    try:
        if store.state.fault:
            raise store.state.fault
        verdict = store.state.value("PRAGMA quick_check(1)")
    except Damaged as error:
        return str(error)
    return None if verdict in (None, "ok") else f"{store.state.path} is corrupt."


def rebuild_state(store: Store) -> tuple[str, int]:
    """Gives the backup's path, and the number of rows saved. Sync refills the rest."""
    state = store.state
    state.close()
    store.disk.make_folder(store.backups)
    backup = backup_name(store.backups, "STATE.db")
    tables = {table: _readable_rows(state.path, table) for table in _WORTH_SAVING}
    store.disk.rename(state.path, backup)
    store.disk.remove(f"{state.path}-journal")
    store.disk.sync_folder(store.backups)
    state.refresh()
    saved = 0
    with state.transaction():
        for table, rows in tables.items():
            for row in rows:
                with suppress(sqlite3.Error):
                    places = ", ".join("?" * len(row))
                    saved += state.execute(f"INSERT INTO {table} VALUES ({places})", *row)
        state.set("erasing", state.value("SELECT 1 FROM redacted WHERE NOT erased"))
    return backup, saved


def _readable_rows(path: str, table: str) -> list[Any]:
    rows = []
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as database:
        for row in database.execute(f"SELECT * FROM {table}"):
            rows.append(row)
    return rows
