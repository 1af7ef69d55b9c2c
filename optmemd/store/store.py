"""The files in one memory's folder, apart from STATE.db. For one thread at a time."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.machine.disk import Disk, Signature, signature
from optmemd.machine.lock import at_work, locked
from optmemd.store.config import Config, create_config, read_config
from optmemd.store.hints import read_hint, write_hint
from optmemd.store.log import Log
from optmemd.store.markfile import MarkFile
from optmemd.store.tree import Tree

if TYPE_CHECKING:
    from optmemd.store.dates import Dates
    from optmemd.store.details import DetailFile


LOCK_SECONDS = 5.0
_LOCK_SECONDS_WHILE_AT_WORK = 120.0


class Epochs(NamedTuple):
    """Names that change when another program writes the log or the tree, and not when we do.

    Each write leaves the files' signatures in `.epochs`, beside their epochs. An epoch lasts while
    the next writer finds that signature, so whoever has checked a file need not check it again.
    """

    log: str
    tree: str


class Store:
    def __init__(self, path: str, disk: Disk) -> None:
        self.path = path
        self.backups = f"{path}/backups"
        self.disk = disk
        self.log = Log(path, disk)
        self.tree = Tree(path, disk)
        self.marks = MarkFile(path, disk)
        self._config: tuple[Signature | None, Config] = (None, Config())
        self._epochs_while_writing: Epochs | None = None

    @cached_property
    def details(self) -> "DetailFile":
        from optmemd.store.details import DetailFile

        return DetailFile(self.path, self.log, self.disk)

    @cached_property
    def dates(self) -> "Dates":
        from optmemd.store.dates import Dates

        return Dates(self.path, self.log, self.disk, lambda: self.epochs().log)

    def close(self) -> None:
        self.log.file.close()
        self.tree.close()
        self.marks.file.close()
        if "details" in vars(self):
            self.details.close()

    def create(self) -> bool:
        """Makes whatever is missing and changes nothing else. True if the log is new."""
        self.disk.make_folder(self.path)
        self.refresh()
        self.disk.make_folder(f"{self.path}/TREE")
        create_config(f"{self.path}/config", self.disk)
        if is_new := self.log.file.signature is None:
            self.log.file.sync()
        return is_new

    def refresh(self, despite_damage: bool = False) -> None:
        """Catches up with every other writer."""
        self.log.refresh()
        if not self.log.starts_as_ours():
            self.require_folder()
        if self.log.fault and not despite_damage:
            raise self.log.fault
        self.tree.refresh()
        self.marks.file.refresh()

    @property
    def config(self) -> Config:
        path = f"{self.path}/config"
        if (found := signature(path)) != self._config[0]:
            self.require_folder()
            self._config = found, read_config(path)
        return self._config[1]

    @property
    def is_writing(self) -> bool:
        return self._epochs_while_writing is not None

    def locked(self, seconds: float = LOCK_SECONDS) -> AbstractContextManager[int]:
        """The flock that the original takes around every write."""
        self.require_folder()
        busy = (
            f"Another process has held the lock {self.path}/.lock for {seconds:g} s, so this call "
            "wrote nothing. Resume or end that process, then try again."
        )
        longest = _LOCK_SECONDS_WHILE_AT_WORK if seconds >= LOCK_SECONDS else seconds
        return locked(f"{self.path}/.lock", seconds, busy, longest)

    def at_work(self) -> AbstractContextManager[None]:
        """Makes other writers wait, and not give up, during a long step under the lock."""
        return at_work(f"{self.path}/.lock")

    @contextmanager
    def writing(
        self, seconds: float = LOCK_SECONDS, despite_damage: bool = False
    ) -> Iterator[None]:
        """Holds the lock over files that are current, and carries their epochs past the writes."""
        self.log.refresh()
        if self.log.fault:  # another program's folder does not even get a lock file
            self.refresh(despite_damage)
        with self.locked(seconds):
            self.refresh(despite_damage)
            before = self._signatures()
            self._epochs_while_writing = self.epochs()
            try:
                yield
                if (after := self._signatures()) != before:
                    log, tree = self._epochs_while_writing
                    write_hint(f"{self.path}/.epochs", log, after.log, tree, after.tree)
            finally:
                self._epochs_while_writing = None

    def migrate(self) -> None:
        """While writing, brings files in earlier formats up to date."""
        if os.access(f"{self.path}/ORIGINS.dat", os.F_OK):
            with self.at_work():
                self.details.migrate()

    def mend_tails(self) -> None:
        self.log.mend_tail(self.backups)
        self.tree.mend_tails(self.log.count, self.backups)

    def epochs(self) -> Epochs:
        """A file that differs from the hint starts an epoch named after its signature."""
        if self._epochs_while_writing:
            return self._epochs_while_writing
        now = self._signatures()
        if len(hint := read_hint(f"{self.path}/.epochs")) != 4:
            return now
        log, log_seen, tree, tree_seen = hint
        return Epochs(
            log if log_seen == now.log else now.log, tree if tree_seen == now.tree else now.tree
        )

    def log_starts_an_epoch(self) -> bool:
        """Whether another program has written the log, or one of our writes is under way."""
        return not self.is_writing and self.epochs().log == self._signatures().log

    def start_log_epoch(self) -> None:
        """Makes the log's readers look again. Call it before a record changes in place."""
        assert self._epochs_while_writing
        self._epochs_while_writing = self._epochs_while_writing._replace(log=os.urandom(8).hex())

    def start_epochs(self) -> None:
        """Makes all readers look again. Call it while writing, after replacing whole files."""
        self._epochs_while_writing = self._signatures()

    def _signatures(self) -> Epochs:
        # Hashes of integer tuples are the same in every process.
        levels = [file.signature for _, file in sorted(self.tree.levels.items()) if file.signature]
        return Epochs(f"{hash(self.log.file.signature or ()):x}", f"{hash(tuple(levels)):x}")

    def require_folder(self) -> None:
        """Raises unless the folder is a store, or is empty. Call it before writing there."""
        if not os.path.isdir(self.path):
            raise MemoError(f"No memory at {self.path}. Check MEMORY_DIR, or create it.", "init")
        if not self.log.starts_as_ours():
            from optmemd.store.recognition import refuse_foreign_folder

            refuse_foreign_folder(self.path)
