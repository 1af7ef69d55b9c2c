"""One memory's folder. A `Store` is used by one thread at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from optmemd.core.errors import Busy, MemoError
from optmemd.core.marks import Corrections
from optmemd.machine import paths
from optmemd.machine.disk import Disk, Signature, signature
from optmemd.machine.lock import locked
from optmemd.memory.summaries import Summaries
from optmemd.state.database import State
from optmemd.store.config import Config, create_config, read_config
from optmemd.store.epochs import Epochs, read_epochs, write_epochs
from optmemd.store.log import Log
from optmemd.store.tree import Tree

LOCK_SECONDS = 5.0


class Store:
    def __init__(self, path: str, disk: Disk | None = None) -> None:
        self.path = path
        self.backups = f"{path}/backups"
        self.disk = disk or Disk()
        self.log = Log(path, self.disk)
        self.tree = Tree(path, self.disk)
        self.state = State(path, self.disk)
        self.summaries = Summaries(self.log, self.tree, self.state)
        self._config: tuple[Signature | None, Config] = (None, Config())
        self._locked_epochs: Epochs | None = None
        self._corrections: Corrections | None = None  # for this request
        self._loaded: tuple[object, Corrections] = (None, Corrections())  # kept across requests

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.log.file.close()
        self.tree.close()
        self.state.close()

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
        """Catches up with every other writer. Call it before each request."""
        self.log.refresh()
        if self.log.file.signature is None and not os.path.isdir(self.path):
            raise self._absent()
        if self.log.fault and not despite_damage:
            raise self.log.fault
        self._corrections = None
        self.state.refresh()
        self.tree.refresh()
        try:
            self.summaries.refresh()
        except (MemoError, OSError) as error:
            self._give_up_state(error)

    @property
    def config(self) -> Config:
        path = f"{self.path}/config"
        if (found := signature(path)) != self._config[0]:
            self._config = found, read_config(path)
        return self._config[1]

    @property
    def corrections(self) -> Corrections:
        if self._corrections is None:
            try:
                self._corrections = self._current_corrections()
            except (MemoError, OSError) as error:
                self._give_up_state(error)
                self._corrections = Corrections()
        return self._corrections

    def forget_corrections(self) -> None:
        """After a change to the marks inside a transaction."""
        self._corrections, self._loaded = None, (None, self._loaded[1])

    def finish_changes(self) -> None:
        """Under the lock, carries out what the state has committed to."""
        self.summaries.settle()
        if self.corrections.unerased and not self.state.get("erasing"):  # an old log is back
            from optmemd.memory.marks import digest_at, redact_notes

            with self.state.transaction():
                redact_notes(self, {n: digest_at(self, n) for n in self.corrections.unerased})
            self.summaries.settle()
        if self.state.get("erasing") and not self.tree.out_of_step:
            from optmemd.memory.erasure import erase

            assert self._locked_epochs
            # The log changes in place, so whatever has read it must look again.
            self._locked_epochs = self._locked_epochs._replace(log=os.urandom(8).hex())
            erase(self)

    def epochs(self) -> Epochs:
        return self._locked_epochs or read_epochs(f"{self.path}/.epochs", self._signatures())

    def refresh_between_writes(self) -> Epochs:
        """In the middle of one of our writes the files look as if another program changed them."""
        self.refresh()
        if (epochs := self.epochs()).log == self._signatures().log and not self._locked_epochs:
            with suppress(Busy, OSError), self.locked(0.05):
                self.refresh()
                return self.epochs()
        return epochs

    @contextmanager
    def locked(self, seconds: float = LOCK_SECONDS) -> Iterator[None]:
        """The flock that the original takes around every write."""
        if not os.path.isdir(self.path):
            raise self._absent()
        busy = (
            f"Another process has held the lock {self.path}/.lock for {seconds:g} s, so this call "
            "wrote nothing. Resume or end that process, then try again."
        )
        with locked(f"{self.path}/.lock", seconds, busy):
            yield

    @contextmanager
    def writing(self, seconds: float = LOCK_SECONDS) -> Iterator[None]:
        """Holds the lock over a store that is current and recovered from any crash."""
        if self._locked_epochs:
            yield
            return
        self.log.refresh()
        if self.log.fault:  # another program's folder does not even get a lock file
            self.refresh()
        with self.locked(seconds):
            self.refresh()
            before = self._signatures()
            self._locked_epochs = self.epochs()
            try:
                self._recover()
                yield
            except BaseException as error:
                if not isinstance(error, MemoError):
                    self.close()  # what is cached may not be what the failed write left
                raise
            else:
                if (after := self._signatures()) != before:
                    write_epochs(f"{self.path}/.epochs", self._locked_epochs, after)
            finally:
                self._locked_epochs = None

    def _recover(self) -> None:
        self.log.mend_tail(self.backups)
        self.tree.mend_tails(self.log.count, self.backups)
        try:
            self._note_shortening()
            self.finish_changes()
        except MemoError as error:
            self._give_up_state(error)
        except OSError as error:
            # A sandbox may keep an erasure from the caches. That must not stop every note.
            if not str(error.filename).startswith(paths.cache()):
                raise

    def _give_up_state(self, error: MemoError | OSError) -> None:
        self.state.give_up(error)
        self.summaries.refresh()

    def _current_corrections(self) -> Corrections:
        if not self.state.value("SELECT 1 FROM marks LIMIT 1"):
            return Corrections()
        if (basis := (self.state.generation(), self.epochs().log)) != self._loaded[0]:
            from optmemd.memory.marks import load_corrections

            self._loaded = basis, load_corrections(self)
        return self._loaded[1]

    def _note_shortening(self) -> None:
        """Sync must not take what is appended next for damage to the notes that were there."""
        count, earlier = self.log.count, self.state.get("shortened_to")
        if count < (self.state.get("keyed") or 0 if earlier is None else earlier):
            with self.state.transaction():
                self.state.set("shortened_to", count)

    def _signatures(self) -> Epochs:
        # Hashes of integer tuples are the same in every process.
        levels = [file.signature for _, file in sorted(self.tree.levels.items()) if file.signature]
        return Epochs(f"{hash(self.log.file.signature or ()):x}", f"{hash(tuple(levels)):x}")

    def _absent(self) -> MemoError:
        return MemoError(f"No memory at {self.path}. Check MEMORY_DIR, or create it.", "init")
