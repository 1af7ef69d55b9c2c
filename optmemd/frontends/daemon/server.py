"""The daemon's life: what it answers, and when it stops."""

import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import trio

import optmemd
from optmem_client import PROTOCOL, RELEASE, socket_path
from optmemd.commands.arguments import Call
from optmemd.commands.context import Host, Request
from optmemd.commands.dispatch import SavedNote, prepare
from optmemd.commands.reply import Reply
from optmemd.commands.scope import can_tell_place
from optmemd.commands.table import COMMANDS
from optmemd.core.errors import Expired
from optmemd.frontends.daemon.background import Background
from optmemd.frontends.daemon.connections import Connections, Send
from optmemd.frontends.daemon.hosted_store import HostedStore
from optmemd.frontends.daemon.protocol import ProtocolError, checked_request
from optmemd.frontends.daemon.retrieval import Retrieval
from optmemd.frontends.daemon.watches import Wakeup, watching
from optmemd.frontends.daemon.workers import Model, Share, Workers
from optmemd.frontends.launch import release_order
from optmemd.machine import approved_key, paths
from optmemd.machine.disk import Signature, signature
from optmemd.machine.settings import files_signature, load_settings

MAX_OPEN_STORES = 32
HEARTBEAT_SECONDS = 1
_UNWATCHED_POLL_SECONDS = 2
_TOGETHER_SECONDS = 0.002
_READABLE_SECONDS = 30

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self, listener: socket.socket, lock: int, owns_socket: bool, exits_when_idle: bool
    ) -> None:
        self._listener = listener
        self._owns_socket, self._exits_when_idle = owns_socket, exits_when_idle
        self._identity = {
            paths.beside_socket("lock"): os.fstat(lock).st_ino,
            socket_path(): (signature(socket_path()) or (0,))[0],
        }
        self._code = _installed_code()
        self._host = Host(daemon_pid=os.getpid(), keeps_model=True)
        self._stores: dict[tuple[str, str], HostedStore] = {}  # least recently used first
        self._model = Model()
        self._workers = workers = Workers(self._model)
        self._shares = {n: Share(workers, c.workers) for n, c in COMMANDS.items() if c.workers}
        self._stopping = trio.Event()
        self._settings_changed = Wakeup()
        self._settings_file = files_signature()
        self._background = Background(workers)
        self._last_request = self._next_look = 0.0
        self._readable_until: dict[str, float] = {}  # by folder
        self._key_hash = approved_key.fingerprint(load_settings())

    async def run(self) -> None:
        connections = Connections(self._answer)
        self._last_request = trio.current_time()
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            async with trio.open_nursery() as self._services:
                self._retrieval = Retrieval(self._services, self._model, self._background.index)
                self._services.start_soon(self._model.run)
                self._services.start_soon(self._workers.retire_when_idle)
                self._services.start_soon(self._guard_identity)
                self._services.start_soon(feed_watchdog)
                self._services.start_soon(self._background.run)
                self._services.start_soon(self._stop_on, signals)
                if self._exits_when_idle:
                    self._services.start_soon(self._stop_when_idle)
                log.info("optmemd %s is ready, pid %d", RELEASE, os.getpid())
                notify("READY=1")
                async with trio.open_nursery() as clients:
                    await self._accept_until_stopped(connections, clients)
                    connections.close_idle()
                self._services.cancel_scope.cancel()

    def stop(self, reason: str) -> None:
        if not self._stopping.is_set():
            log.info("Stopping: %s", reason)
            notify("STOPPING=1")
            self._stopping.set()

    async def _accept_until_stopped(self, connections: Connections, clients: trio.Nursery) -> None:
        with trio.socket.from_stdlib_socket(self._listener) as listener:
            async with trio.open_nursery() as accepting:
                accepting.start_soon(connections.accept_forever, listener, clients)
                await self._stopping.wait()
                accepting.cancel_scope.cancel()
            if self._owns_socket and all(map(self._is_ours, self._identity)):
                with suppress(OSError):
                    os.unlink(socket_path())

    async def _answer(self, message: dict[str, Any], send: Send) -> dict[str, Any]:
        self._last_request = trio.current_time()
        op = message.get("op")
        if op in ("ping", "reload", "stop"):
            return self._control(op, message)
        if op != "run":
            raise ProtocolError("op must be run, ping, reload or stop")
        self._look_for_changed_files()
        if self._stopping.is_set():
            return {"status": "stopping"}
        release = message.get("release", RELEASE)
        if release != RELEASE and release_order(str(release)[:32]) > release_order(RELEASE):
            return {"status": "outdated", "release": RELEASE}
        request = checked_request(message)
        call = prepare(request)
        if isinstance(call, Reply):
            return {"status": "done", **call._asdict()}
        if not call.command.is_served:
            return {"status": "direct", "err": "this command runs in the caller's process"}
        # An agent's ids are checked against its project, unless they name their memory.
        is_unnamed = request.is_agent_call and not call.scope.names
        needs_place = request.cwd and (call.may_mean_here or is_unnamed)
        if needs_place and not await self._can_tell_place(request.cwd, call.command.is_hurried):
            return {"status": "direct", "err": "the daemon cannot read the caller's folder"}
        try:
            return {"status": "done", **(await self._run(call, request, send))._asdict()}
        except Expired:
            return {"status": "expired"}

    async def _can_tell_place(self, folder: str, is_hurried: bool) -> bool:
        """A hook on a prompt or a tool goes by a recent yes. It saves nothing, and runs often."""
        now = trio.current_time()
        if is_hurried and now < self._readable_until.get(folder, 0):
            return True
        self._readable_until = {f: at for f, at in self._readable_until.items() if at > now}
        if is_readable := await trio.to_thread.run_sync(can_tell_place, folder):
            self._readable_until[folder] = now + _READABLE_SECONDS
        return is_readable

    def _look_for_changed_files(self) -> None:
        """Notices a reinstall or new settings. Requests that arrive together share one look."""
        if self._last_request < self._next_look:
            return
        self._next_look = self._last_request + _TOGETHER_SECONDS
        if _installed_code() != self._code:
            self.stop("optmemd or Python was reinstalled")
        elif files_signature() != self._settings_file:
            self._reload()

    def _control(self, op: str, message: dict[str, Any]) -> dict[str, Any]:
        if op == "reload":
            self._reload()
        elif op == "stop" and message.get("if_release", RELEASE) == RELEASE:
            self.stop("asked to")
        elif op == "ping" and self._stopping.is_set():
            return {"status": "stopping"}
        reply = {"status": "done", "pid": os.getpid(), "release": RELEASE, "protocol": PROTOCOL}
        return reply | {"key_hash": self._key_hash} if self._key_hash else reply

    def _reload(self) -> None:
        self._settings_file = files_signature()
        self._settings_changed.set()
        self._retrieval.settings = load_settings()
        self._background.reconsider()

    async def _run(self, call: Call, request: Request, send: Send) -> Reply:
        project_id = ""
        if call.is_writing and call.may_mean_a_project:
            request, project_id = await self._routed(call, request, send)
        with self._serving(request.store, project_id) as store:
            if call.name == "note":  # safe to repeat, so the client need not be kept waiting
                self._retrieval.expect_note(store, call)
                note = await store.write(call, request)
                if not isinstance(note, SavedNote):
                    return note
                with self._serving(request.store, "") as root:  # whose readers serve all projects
                    return await self._retrieval.reply_to_note(root, note, store.load)
            if call.command.is_hurried:
                return await self._retrieval.hook(store, call, request)
            if call.name == "hook session-start" and self._retrieval.settings.flag("hooks.prompt"):
                self._retrieval.warm_up()
            outcome: Reply | Expired
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_heartbeat, send)
                try:
                    outcome = await self._run_slowly(store, call, request)
                except Expired as expired:
                    outcome = expired
                nursery.cancel_scope.cancel()
            if isinstance(outcome, Expired):
                raise outcome
            return outcome

    async def _routed(self, call: Call, request: Request, send: Send) -> tuple[Request, str]:
        """Finds a write's project, and first tells the client its length, for a retry."""
        with self._serving(request.store, "") as store:
            meant = await store.memory_meant(call, request)
        if meant is None:
            return request, ""
        project_id, count = meant
        if not request.project_seen:
            request = request._replace(project_seen=f"{project_id} {count}")
            await send({"status": "working", "remember": {"project_seen": request.project_seen}})
        return request, project_id

    async def _run_slowly(self, store: HostedStore, call: Call, request: Request) -> Reply:
        if workers := self._shares.get(call.name):
            done = await workers.ask({"op": "run", **request._asdict()})
            if done["lagging"]:
                self._background.index(request.store, done["lagging"])
            return Reply(*done["reply"])
        if call.is_writing:
            reply = await store.write(call, request)
            assert isinstance(reply, Reply)
            return reply
        lagging: list[str] = []
        reply = await store.read(call, request, lagging.append)
        if lagging:
            self._background.index(request.store, lagging)
        return reply

    @contextmanager
    def _serving(self, path: str, project_id: str) -> Iterator[HostedStore]:
        """Lends a memory's writer. Each has its own, so a wait for one holds up no other."""
        store = self._stores.pop((path, project_id), None)
        if store is None and project_id:
            store = self._spare_writer(path)
        if store is None:
            idle = [key for key, other in self._stores.items() if not other.requests_running]
            for key in idle[: max(len(self._stores) + 1 - MAX_OPEN_STORES, 0)]:
                self._stores.pop(key).close()
            store = HostedStore(path, self._host)
            self._services.start_soon(store.write_until_closed)
        self._background.serving(path)
        self._stores[path, project_id] = store
        store.requests_running += 1
        try:
            yield store
        finally:
            store.requests_running -= 1

    def _spare_writer(self, path: str) -> HostedStore | None:
        """Takes over another project's idle writer, which has the global memory open already."""
        for (root, project_id), store in reversed(self._stores.items()):
            if root == path and project_id and not store.requests_running:
                return self._stores.pop((root, project_id))
        return None

    async def _stop_on(self, signals: Any) -> None:
        async for number in signals:
            self.stop(signal.Signals(number).name)

    async def _stop_when_idle(self) -> None:
        while True:
            limit = (await trio.to_thread.run_sync(load_settings)).number("daemon.idle_seconds")
            remaining = self._last_request + limit - trio.current_time()
            if remaining <= 0 and not self._is_busy():
                return self.stop("idle")
            await self._settings_changed.wait(remaining if remaining > 0 else limit)

    def _is_busy(self) -> bool:
        serving = any(store.requests_running for store in self._stores.values())
        return serving or self._background.is_busy

    async def _guard_identity(self) -> None:
        """Stops the daemon if its socket or lock is removed. The next call starts a new one."""
        changed = Wakeup()
        folder = os.path.dirname(socket_path())
        matters = {folder, *self._identity}.__contains__
        async with watching(folder, changed, matters, recursive=False) as is_watched:
            while all(map(self._is_ours, self._identity)):
                await changed.wait(float("inf") if is_watched else _UNWATCHED_POLL_SECONDS)
        self.stop("its socket or lock was removed")

    def _is_ours(self, path: str) -> bool:
        found = signature(path)
        return found is not None and found[0] == self._identity[path]


def _installed_code() -> list[Signature | None]:
    """Signatures of our package and of Python's. Modules load late, so a change ends the daemon."""
    return [signature(optmemd.__file__), signature(os.__file__)]


async def _heartbeat(send: Send) -> None:
    while True:
        await trio.sleep(HEARTBEAT_SECONDS)
        await send({"status": "working"})


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


async def feed_watchdog() -> None:
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    while microseconds.isdecimal():
        notify("WATCHDOG=1")
        await trio.sleep(int(microseconds) / 3e6)
