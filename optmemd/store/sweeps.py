"""Finds the notes that have a text which ERASED.txt names, as after a restore from a backup.

Our own writes let no such text in. So `.swept` spares the search until the next erasure, or until
another program writes the log. It is a hint: without it, the log is only read once more.
"""

import os
from contextlib import suppress

from optmemd.core.errors import Busy
from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.store.hints import read_hint, write_hint
from optmemd.store.store import Store

_SECONDS_FOR_A_WRITE = 0.05


class Sweeps:
    def __init__(self, store: Store, root: str) -> None:
        self.to_hide: dict[int, bytes] = {}  # digests by id, until a writer has erased those notes
        self._store, self._root, self._hint = store, root, f"{store.path}/.swept"
        self._searched = ""  # the basis of `to_hide`

    def erasures(self) -> str:
        """Changes with each erasure in the store. Empty before the first."""
        return str(signature(paths.erased(self._root)) or "")

    def is_done(self, erasures: str) -> bool:
        return read_hint(self._hint) == self._basis(erasures).split()

    def set_done(self, erasures: str) -> None:
        write_hint(self._hint, self._basis(erasures))

    def search(self) -> dict[int, bytes]:
        """The digest of each such note, by id. It reads the whole log."""
        from optmemd.core.keys import digest_of
        from optmemd.store.erased import read_erased

        erased, log = read_erased(self._root), self._store.log
        bodies = log.unchecked_bodies()
        return {note_id: digest_of(body) for note_id, body in bodies if erased.holds(body)}

    def refresh(self, despite_damage: bool) -> None:
        """For a reader, once the store is refreshed. What it finds, the next call erases."""
        store, erasures = self._store, self.erasures()
        if erasures and self._searched == self._basis(erasures):
            return
        self.to_hide, self._searched = {}, ""
        if not erasures or store.is_writing or self.is_done(erasures):
            return
        is_settled = True
        if store.log_starts_an_epoch():  # as it seems to in the middle of one of our own writes
            try:
                with suppress(OSError), store.locked(_SECONDS_FOR_A_WRITE):
                    store.refresh(despite_damage)
                    if self.is_done(erasures):
                        return
            except Busy:
                is_settled = False
        basis, marker = self._basis(erasures), paths.unswept_marker(self._root)
        self.to_hide, self._searched = self.search(), basis
        if os.path.exists(marker) or not is_settled:
            return
        if self.to_hide:
            with suppress(OSError):
                store.disk.publish(marker, [])
        elif basis == self._basis(erasures):
            self.set_done(erasures)

    def _basis(self, erasures: str) -> str:
        return f"{erasures} {self._store.epochs().log}"
