"""What a command is given."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.memory.offers import Asker
from optmemd.store.store import LOCK_SECONDS, Store

MAX_STDIN_BYTES = 32_000


class Request(NamedTuple):
    """Everything that belongs to the caller. docs/protocol.md describes the fields."""

    argv: list[str]
    store: str
    today: str
    memo: str = "memo"
    seen: int | None = None
    expires: int | None = None
    stdin: bytes = b""
    readonly: bool = False
    caller: str = ""
    voice: str = "shell"


class Host(NamedTuple):
    """The process that runs the command."""

    daemon_pid: int | None = None
    daemon_problem: str | None = None  # why the daemon is not used
    keeps_model: bool = False  # lives long enough for loading the embedding model to pay
    request_indexing: Callable[[], object] = lambda: None


class Expired(Exception):
    """The caller has stopped waiting, and may have run the command itself."""


class Context(NamedTuple):
    request: Request
    store: Store
    host: Host = Host()
    wants_json: bool = False  # only a stream needs to know

    def seconds_left(self) -> float:
        expires = self.request.expires
        return LOCK_SECONDS if expires is None else expires / 1000 - time.time()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.store.writing():
            if self.seconds_left() <= 0:
                raise Expired
            yield

    def asker(self) -> Asker:
        return Asker(self.store, self.request.caller, len(os.fsencode(self.request.memo)) + 8)

    def text(self, argument: str) -> str:
        """The argument itself or, for `-`, what came on stdin."""
        if argument != "-":
            return argument
        if len(self.request.stdin) > MAX_STDIN_BYTES:
            raise MemoError(f"Too long: stdin holds over {MAX_STDIN_BYTES} bytes. Send less.")
        return self.request.stdin.decode("utf-8-sig", "surrogateescape")


@contextmanager
def progress(title: str, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each amount done. Only a terminal sees a bar."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=total, unit=unit, unit_scale=True, delay=0.3, leave=False) as bar:
        yield bar.update
