"""Accepts clients and holds each to the limits, so that none can harm another."""

import errno
import logging
import os
import socket
import struct
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import trio

from optmemd.frontends.daemon.protocol import Frames, ProtocolError, frame

MAX_CONNECTIONS = 256
IDLE_SECONDS = 60  # to send a whole request, or to take a whole reply

Send = Callable[[dict[str, Any]], Awaitable[None]]
Handler = Callable[[dict[str, Any], Send], Awaitable[dict[str, Any]]]

log = logging.getLogger(__name__)


def peer_uid(peer: trio.socket.SocketType) -> int:
    if sys.platform == "darwin":  # SOL_LOCAL, LOCAL_PEERCRED
        return int(struct.unpack_from("2I", peer.getsockopt(0, 1, 76))[1])
    return int(struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])


class Connections:
    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._open = 0
        self._waiting_on_peer: dict[trio.CancelScope, None] = {}  # longest first
        self._closing = False

    async def accept_forever(self, listener: trio.socket.SocketType, nursery: trio.Nursery) -> None:
        while True:
            try:
                peer, _ = await listener.accept()
            except OSError as error:
                if error.errno not in (errno.EMFILE, errno.ENFILE, errno.ECONNABORTED):
                    raise
                await trio.sleep(0.1)
                continue
            nursery.start_soon(self.serve, peer)

    def close_idle(self) -> None:
        """Closes the idle connections. Every request that is running still gets its reply."""
        self._closing = True
        for scope in self._waiting_on_peer:
            scope.deadline = min(scope.deadline, trio.current_time() + 0.2)

    async def serve(self, peer: trio.socket.SocketType) -> None:
        self._open += 1
        try:
            with peer, trio.CancelScope() as scope:
                if peer_uid(peer) == os.getuid() and self._make_room():
                    await self._converse(peer, scope)
        except OSError:
            pass  # the client left
        except Exception as error:
            log.error("A connection failed with %s", type(error).__name__)
        finally:
            self._open -= 1

    def _make_room(self) -> bool:
        """Frees a place at the limit, by dropping the client that has kept us waiting longest."""
        if self._open <= MAX_CONNECTIONS:
            return True
        for scope in self._waiting_on_peer:
            del self._waiting_on_peer[scope]
            scope.cancel()
            return True
        return False

    async def _converse(self, peer: trio.socket.SocketType, scope: trio.CancelScope) -> None:
        """Reads and writes the descriptor itself, which halves the task switches per request."""

        async def send(message: dict[str, Any]) -> None:
            data = memoryview(frame(message))
            while data:
                try:
                    data = data[os.write(peer.fileno(), data) :]
                except BlockingIOError:
                    await trio.lowlevel.wait_writable(peer)

        async def send_interim(message: dict[str, Any]) -> None:
            with trio.fail_after(IDLE_SECONDS), suppress(OSError):
                await send(message)

        frames, reply = Frames(), None
        try:
            while True:
                self._waiting_on_peer[scope] = None
                scope.deadline = trio.current_time() + (1 if self._closing else IDLE_SECONDS)
                if reply:
                    await send(reply)
                    if self._closing:
                        return
                while (message := frames.next()) is None:
                    await trio.lowlevel.wait_readable(peer)
                    if not (data := os.read(peer.fileno(), 1 << 16)):
                        return
                    frames.feed(data)
                self._waiting_on_peer.pop(scope, None)
                scope.deadline = float("inf")
                reply = await self._handler(message, send_interim)
        except ProtocolError as error:
            scope.deadline = trio.current_time() + 1
            await send({"status": "refused", "err": str(error)})
        finally:
            self._waiting_on_peer.pop(scope, None)
