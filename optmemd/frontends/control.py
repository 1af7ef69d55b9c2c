"""The commands that start or stop a server, or tell the daemon of new settings."""

from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from optmem_client import variable
from optmemd.commands import configure
from optmemd.commands.context import Context
from optmemd.commands.table import load
from optmemd.core.errors import MemoError
from optmemd.frontends import launch
from optmemd.machine.settings import load_settings

if TYPE_CHECKING:
    from optmemd.commands.sync import Started


def start(context: Context) -> list[str]:
    try:
        return [f"The daemon is running, pid {launch.start()}."]
    except launch.Unavailable as error:
        raise MemoError(f"{error} Commands still work without it.") from None


def stop(context: Context) -> list[str]:
    try:
        pid = launch.stop()
    except launch.Unavailable as error:
        raise MemoError(str(error)) from None
    return [f"Stopped the daemon, pid {pid}." if pid else "No daemon was running."]


def restart(context: Context) -> list[str]:
    return stop(context) + start(context)


def settings(context: Context, assignments: list[str]) -> list[configure.Row]:
    rows = configure.settings(assignments)
    if assignments and load_settings().summarizer_backend:
        _reload_or_start()
    elif assignments:
        launch.control("reload")
    return rows


def sync_init(context: Context, **arguments: Any) -> "Started":
    result: Started = load("commands.sync:init")(context, **arguments)
    _reload_or_start()
    return result


def sync_join(context: Context, **arguments: Any) -> "Started":
    result: Started = load("commands.sync:join")(context, **arguments)
    if not result["dry_run"]:
        _reload_or_start()
    return result


def sync_off(context: Context) -> list[str]:
    report: list[str] = load("commands.sync:off")(context)
    launch.control("reload")
    return report


def mcp(context: Context, read_only: bool = False) -> list[str]:
    if not find_spec("mcp"):
        raise MemoError(
            "The MCP server needs the SDK. Install optmemd with its extra, optmemd[mcp]."
        )
    load("frontends.mcp_server:serve")(context.store.path, read_only or context.request.readonly)
    return []


def _reload_or_start() -> None:
    """Only a daemon does background work."""
    if not launch.control("reload") and variable("OPTMEM_DIRECT") in ("", "0"):
        with suppress(launch.Unavailable):
            launch.start()
