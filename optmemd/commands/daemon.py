"""The commands that start or stop a server, or tell the daemon of new settings."""

import re
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from optmem_client import variable
from optmemd.commands import configure
from optmemd.commands.context import Context
from optmemd.commands.table import load
from optmemd.core.errors import MemoError
from optmemd.frontends import launch
from optmemd.machine import approved_key, environment, install
from optmemd.machine.settings import change_settings, is_variable, load_settings, parse_assignment

if TYPE_CHECKING:
    from optmemd.commands.sync import Started

_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|HEADERS|=.*@", re.IGNORECASE)


def start(context: Context) -> list[str]:
    try:
        has_key = hand_over_key()
        report = [f"The daemon is running, pid {launch.start()}."]
    except launch.Unavailable as error:
        raise MemoError(f"{error} Commands still work without it.") from None
    if has_key:
        report.append(f"It uses this shell's {load_settings().text('summarizer.key_env')}.")
    return report


def hand_over_key() -> bool:
    """Approves this shell's summarizer.key_env, and replaces a daemon that lacks that key.

    True if the daemon has it, or will when this shell starts one. A service takes none from us.
    """
    settings = load_settings()
    if not approved_key.approve(settings):
        return False

    def daemon_lacks_it() -> bool:
        daemon = launch.control("ping")
        return bool(daemon and daemon.get("key_hash") != approved_key.fingerprint(settings))

    if daemon_lacks_it():
        launch.stop()
        launch.start()
    return not daemon_lacks_it()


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
    changes = dict(map(parse_assignment, assignments))
    if not changes:
        return rows + _variable_rows(sorted(load_settings().values))
    rows += _variable_rows(list(changes))
    if changes.get("search.semantic"):
        rows += _variable_rows(_keep_download_variables(list(changes)))
    if changes.get("summarizer.key_env"):
        with suppress(launch.Unavailable):  # status says if the summarizer lacks its key
            hand_over_key()
    if load_settings().summarizer_backend:
        _reload_or_start()
    else:
        launch.control("reload")
    return rows


def _keep_download_variables(assigned: list[str]) -> list[str]:
    """The shell that asks for the model knows the way to it. Gives the settings made from it."""
    kept = {
        f"search.env.{name}": value
        for name, value in sorted(environment.left_out_of_search(load_settings()).items())
        if value.isprintable() and f"search.env.{name}" not in assigned
    }
    change_settings(kept)
    return list(kept)


def _variable_rows(keys: list[str]) -> list[configure.Row]:
    values = load_settings().values
    rows: list[configure.Row] = []
    for key in filter(is_variable, keys):
        value = values.get(key, "")
        if value and _SECRET.search(f"{key}={value}"):
            value = "(hidden)"
        part = key.partition(".")[0]
        rows.append({"name": key, "value": value, "description": f"a variable for {part}"})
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
        raise MemoError(f"The MCP server needs the SDK. Add it with {install.extra_command('mcp')}")
    load("frontends.mcp_server:serve")(context.store.path, read_only or context.request.readonly)
    return []


def _reload_or_start() -> None:
    """Only a daemon does background work."""
    if not launch.control("reload") and variable("OPTMEM_DIRECT") in ("", "0"):
        with suppress(launch.Unavailable):
            launch.start()
