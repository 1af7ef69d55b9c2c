"""Direct mode: the same commands, in the caller's own process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from optmemd.commands.context import Context, Host, Request, RunningDaemon, Servers
from optmemd.commands.dispatch import execute, prepare
from optmemd.commands.reply import Reply
from optmemd.projects.library import Library

_HOOK_SECONDS = 4


class LocalServers(Servers):
    """The servers as the caller's process reaches them. Each is imported when it is called."""

    def ping_daemon(self) -> RunningDaemon | None:
        from optmemd.frontends import launch

        reply = launch.control("ping")
        return RunningDaemon(str(reply.get("release")), reply.get("key_hash")) if reply else None

    def reload_daemon(self) -> bool:
        from optmemd.frontends import launch

        return launch.control("reload") is not None

    def start_daemon(self) -> int:
        from optmemd.frontends import launch

        return launch.start()

    def stop_daemon(self) -> int | None:
        from optmemd.frontends import launch

        return launch.stop()

    def serve_mcp(self, store: str, readonly: bool) -> None:
        from optmemd.frontends.mcp.server import serve

        serve(store, readonly)

    def serve_page(self, request: Request, first_memory: str, port: int, opens: bool) -> None:
        from optmemd.frontends.page.server import serve

        serve(request, Host(self), first_memory, port, opens)


def request_from(message: dict[str, Any]) -> Request:
    return Request(**{field: message[field] for field in Request._fields if field in message})


def run_directly(request: Request, host: Host) -> Reply:
    call = prepare(request)
    if isinstance(call, Reply):
        return call
    with suppress(_TimeIsUp), _in_time(call.command.is_hurried), Library(request.store) as library:
        return execute(call, Context(request, library, host))
    return Reply(0)


class _TimeIsUp(BaseException):
    """No handler for errors may take it for one, and go on."""


@contextmanager
def _in_time(is_hurried: bool) -> Iterator[None]:
    """Ends a hook before its harness does, which would show the user an error."""
    if not is_hurried:
        yield
        return
    import signal
    import threading

    if threading.current_thread() is not threading.main_thread():  # no other gets a signal
        yield
        return

    def stop(*_: object) -> None:
        raise _TimeIsUp

    before = signal.signal(signal.SIGALRM, stop)
    callers_timer = signal.setitimer(signal.ITIMER_REAL, _HOOK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *callers_timer)
        signal.signal(signal.SIGALRM, before)
