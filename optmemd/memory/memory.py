"""One memory, as readers see it. `change.changing` is the one way to change it."""

import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy, Expired, MemoError, explained
from optmemd.core.marks import Corrections
from optmemd.core.names import TEAM_ID
from optmemd.core.results import Line
from optmemd.machine.disk import Disk
from optmemd.memory.marks.reader import Marks
from optmemd.memory.summaries.reader import Summaries
from optmemd.state.state import State
from optmemd.store.config import Config
from optmemd.store.store import Epochs, Store
from optmemd.store.sweeps import Sweeps

T = TypeVar("T")

# How long to wait for another process's lock on STATE.db. Less than a wait for the store's lock,
# so that whoever queues behind us does not give up.
PATIENCE_SECONDS = 2.0
_HURRIED_SECONDS = 0.1


class Kept(NamedTuple):
    """What `kept.while_unchanged` has of a memory."""

    results: dict[Hashable, Any]
    basis: object = None
    is_compared: bool = False  # with the files, since the last refresh


class Memory:
    """For one thread at a time."""

    def __init__(self, path: str, disk: Disk | None = None, root: str | None = None) -> None:
        self.path = path
        self.root = root  # for a project's memory, the global store around it
        self.project: str | None = None  # the name that its ids carry
        self.is_hurried = False
        # Adds what the caller's checkout says to a line that is to be shown.
        self.checked: Callable[[Line], Line] = lambda line: line
        self.disk = disk or Disk()
        self.store = Store(path, self.disk)
        self.state = State(path, self.disk)
        self.log, self.tree = self.store.log, self.store.tree
        self.sweeps = Sweeps(self.store, self.store_root)
        self.marks = Marks(self.store, self.state, self.sweeps)
        self.summaries = Summaries(self.store, self.state, self.marks)
        self.kept, self.refreshed_at = Kept({}), 0  # in Unix nanoseconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.kept, self.refreshed_at = Kept({}), 0
        self.store.close()
        self.state.close()

    @property
    def store_root(self) -> str:
        """The folder of the global memory, which holds what counts for all."""
        return self.root or self.path

    @property
    def is_team(self) -> bool:
        return bool(self.root) and self.path.endswith(TEAM_ID)

    @property
    def config(self) -> Config:
        return self.store.config

    @property
    def corrections(self) -> Corrections:
        return self.marks.known.corrections

    def count_conflicts(self) -> int:
        return self.state.versions.count_conflicts() + len(self.corrections.rivals)

    def id_of(self, note_or_block: int | Block) -> str:
        """The name of a note or a block as commands take it, without the `#`."""
        return f"{self.project}:{note_or_block}" if self.project else str(note_or_block)

    def refresh(self, despite_damage: bool = False) -> None:
        """Catches up with every other writer. Call it before each request."""
        self.store.refresh(despite_damage)
        self.sweeps.refresh(despite_damage)
        self.refresh_state(_HURRIED_SECONDS if self.is_hurried else PATIENCE_SECONDS)

    def refresh_state(self, patience: float) -> None:
        self.kept, self.refreshed_at = self.kept._replace(is_compared=False), time.time_ns()
        self.state.refresh(patience)
        self.marks.refresh()
        try:
            self.summaries.refresh()
        except (MemoError, OSError) as error:
            self.give_up_state(error)

    def refresh_between_writes(self, is_fresh: bool = False) -> Epochs:
        """Refreshes and gives the epochs. `is_fresh` says that this call has refreshed already.

        It waits briefly, since a write under way looks foreign.
        """
        if is_fresh and not self.store.log_starts_an_epoch():
            return self.store.epochs()
        self.refresh()
        if self.store.log_starts_an_epoch():
            with suppress(Busy, OSError), self.store.locked(0.05):
                self.refresh()
                return self.store.epochs()
        return self.store.epochs()

    def give_up_state(self, error: MemoError | OSError) -> None:
        """Goes on without STATE.db until the next refresh: marks come from MARKS.txt alone."""
        self.state.give_up(error)
        self.marks.refresh()
        self.summaries.refresh()

    @property
    def state_fault(self) -> MemoError | None:
        return explained(self.state.fault, self.path) if self.state.fault else None

    def require_state(self) -> None:
        if self.state.fault:
            raise self.state.fault

    def even_without_state(self, read: Callable[[], T]) -> T:
        """Runs a read, and runs it again without STATE.db if that is locked halfway through."""
        try:
            return read()
        except Busy as error:
            self.give_up_state(error)
            return read()


class Session(NamedTuple):
    """Whoever asks something of a memory."""

    name: str = ""  # a harness's id for the session, or else a process id or a folder
    today: str = ""
    seen: int | None = None  # notes in the log when the request was first made
    expires: int | None = None  # Unix time in milliseconds after which a write must not start
    readonly: bool = False
    memo_bytes: int = 200  # of the path to memo in a request's last line
    is_person: bool = False  # on the page. They take no lease, and leave no hints

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires / 1000 <= time.time()

    def require_waiting(self) -> None:
        """Raises if the caller has given up, and may have run the command itself."""
        if self.has_expired:
            raise Expired
