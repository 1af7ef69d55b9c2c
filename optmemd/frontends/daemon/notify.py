"""systemd's notification protocol."""

import os
import socket
from contextlib import suppress

import trio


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
