"""Serves the page on this machine's loopback address, in the foreground."""

import signal
import socket
import webbrowser
from contextlib import suppress
from typing import Any, cast
from urllib.parse import urlencode

import hypercorn.trio
import trio
from hypercorn.config import Config

from optmemd.commands.context import Host, Request
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL
from optmemd.frontends.page.access import Access
from optmemd.frontends.page.routes import Application


def serve(request: Request, host: Host, first_memory: str, port: int, opens: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        advice = "Choose another --port." if port else "Without --serve, view saves the page."
        raise MemoError(f"Cannot listen on 127.0.0.1: {error.strerror}. {advice}") from None
    port = listener.getsockname()[1]
    access, config = Access(port), Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.loglevel, config.include_server_header, config.graceful_timeout = "ERROR", False, 0.2

    def address(**key: str) -> str:
        """The page's address, with the token in the fragment, which a browser does not send."""
        place = {} if first_memory == GLOBAL else {"memory": first_memory}
        return f"http://127.0.0.1:{port}/#{urlencode(place | key)}"

    async def run() -> None:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:

            async def stopped() -> None:
                await anext(signals)

            mode = ", read-only" if request.readonly else ""
            print(f"Serving the memory{mode}, at {address(token=access.token)}")
            print("Keep that address to yourself. Ctrl-C stops the server.", flush=True)
            async with trio.open_nursery() as nursery:
                if opens:
                    nursery.start_soon(_open, address(ticket=access.new_ticket()))
                application = cast(Any, Application(request, host, access))
                await hypercorn.trio.serve(
                    application, config, shutdown_trigger=stopped, mode="asgi"
                )
                nursery.cancel_scope.cancel()

    trio.run(run)


async def _open(address: str) -> None:
    """Opens a browser without waiting: some return only when they are closed."""
    with suppress(webbrowser.Error):
        if await trio.to_thread.run_sync(webbrowser.open, address, abandon_on_cancel=True):
            return
    print("No browser could be started. Open the address yourself.", flush=True)
