"""A memory inside the daemon: one writer task, and readers on threads."""

from collections.abc import Callable
from typing import TypeVar

import trio

from optmem_client import notes_seen
from optmemd.commands.arguments import Call
from optmemd.commands.context import Context, Host, Request
from optmemd.commands.dispatch import SavedNote, execute, execute_notes
from optmemd.commands.reply import Reply
from optmemd.commands.scope import selected
from optmemd.core.errors import Expired, MemoError
from optmemd.projects.library import Library

MAX_READERS = 4

T = TypeVar("T")


class _Job:
    def __init__(self, call: Call, context: Context) -> None:
        self.call, self.context = call, context
        self.done = trio.Event()
        self.outcome: Reply | SavedNote | Expired = Expired()


class HostedStore:
    def __init__(self, path: str, host: Host) -> None:
        self.path = path
        self.requests_running = 0
        self.host = host
        self._for_writing = Library(path)
        self._for_reading: list[Library] = []
        # Limits of its own, so that a store on a hung disk cannot use up another's threads.
        self._readers = trio.CapacityLimiter(MAX_READERS)
        self._writer = trio.CapacityLimiter(1)
        self._queue: list[_Job] = []
        self._queued = trio.Event()
        self._closed = False
        self._last_turn = 0

    @property
    def load(self) -> int:
        """How many writes shared the last turn, or wait for the next."""
        return max(self._last_turn, len(self._queue))

    async def read(
        self, call: Call, request: Request, request_indexing: Callable[[str], object]
    ) -> Reply:
        host = self.host._replace(request_indexing=request_indexing)
        return await self.on_thread(lambda library: execute(call, Context(request, library, host)))

    async def on_thread(self, read: Callable[[Library], T], can_abandon: bool = False) -> T:
        """With `can_abandon` it can be cancelled, and the thread then ends by itself."""

        def run() -> T:
            try:
                library = self._for_reading.pop()
            except IndexError:
                library = Library(self.path)
            try:
                return read(library)
            finally:
                self._for_reading.append(library)

        return await trio.to_thread.run_sync(
            run, limiter=self._readers, abandon_on_cancel=can_abandon
        )

    async def memory_meant(self, call: Call, request: Request) -> tuple[str, int] | None:
        """The project that a write is for, and its length. None for the global memory.

        The id is empty for one that the write will start, or where the write is going to fail.
        """

        def on_thread() -> tuple[str, int] | None:
            try:
                context = selected(call, Context(request, Library(self.path)))
            except (MemoError, OSError):
                return "", 0
            if context.project:
                return context.project.id, notes_seen(context.project.store) or 0
            return ("", 0) if context.unregistered else None

        return await trio.to_thread.run_sync(on_thread, limiter=self._readers)

    async def write(self, call: Call, request: Request) -> Reply | SavedNote:
        job = _Job(call, Context(request, self._for_writing, self.host))
        self._queue.append(job)
        self._queued.set()
        await job.done.wait()
        if isinstance(job.outcome, Expired):
            raise job.outcome
        return job.outcome

    async def write_until_closed(self) -> None:
        """Whatever queues up during one fsync shares the next."""
        while not self._closed:
            await self._queued.wait()
            await self._let_requests_gather()
            jobs, self._queue, self._queued = self._queue, [], trio.Event()
            await trio.to_thread.run_sync(_run, jobs, limiter=self._writer)
            self._last_turn = len(jobs)
            for job in jobs:
                job.done.set()
        for library in (self._for_writing, *self._for_reading):
            library.close()

    async def _let_requests_gather(self) -> None:
        """Reading requests while the writer runs makes two threads fight over the GIL."""
        gathered = 0
        while gathered < len(self._queue):  # ends, since a connection has one request at a time
            gathered = len(self._queue)
            await trio.lowlevel.checkpoint()

    def close(self) -> None:
        """Only while no request is running."""
        self._closed = True
        self._queued.set()


def _run(jobs: list[_Job]) -> None:
    if notes := [job for job in jobs if job.call.name == "note"]:
        outcomes = execute_notes([(job.call, job.context) for job in notes])
        for job, outcome in zip(notes, outcomes, strict=True):
            job.outcome = outcome
    for job in jobs:
        if job.call.name != "note":
            try:
                job.outcome = execute(job.call, job.context)
            except Expired as expired:
                job.outcome = expired
