"""daemon, service and mcp: the commands that start or stop a server."""

from contextlib import suppress
from importlib.util import find_spec

from optmem_client import variable
from optmemd.commands.context import Context, Servers
from optmemd.commands.reply import render_lines
from optmemd.core.errors import MemoError, Unavailable
from optmemd.machine import approved_key, install, service
from optmemd.machine.settings import load_settings


def start(context: Context) -> list[str]:
    try:
        has_key = hand_over_key(context.host.servers)
        report = [f"The daemon is running, pid {context.host.servers.start_daemon()}."]
    except Unavailable as error:
        raise MemoError(f"{error} Commands still work without it.") from None
    if has_key:
        report.append(f"It uses this shell's {load_settings().text('summarizer.key_env')}.")
    return report


def stop(context: Context) -> list[str]:
    pid = context.host.servers.stop_daemon()
    return [f"Stopped the daemon, pid {pid}." if pid else "No daemon was running."]


def restart(context: Context) -> list[str]:
    return stop(context) + start(context)


def install_service(context: Context) -> list[str]:
    return service.install(stop_daemon=context.host.servers.stop_daemon)


def remove_service(context: Context) -> list[str]:
    return service.remove()


def mcp(context: Context, read_only: bool = False) -> list[str]:
    if not find_spec("mcp"):
        raise MemoError(f"The MCP server needs the SDK. Add it with {install.extra_command('mcp')}")
    context.host.servers.serve_mcp(context.memory.path, read_only or context.request.readonly)
    return []


def hand_over_key(servers: Servers) -> bool:
    """Approves this shell's summarizer.key_env, and replaces a daemon that lacks that key.

    True if the daemon has it, or will when this shell starts one. A service takes none from us.
    """
    settings = load_settings()
    if not approved_key.approve(settings):
        return False

    def daemon_lacks_it() -> bool:
        daemon = servers.ping_daemon()
        return bool(daemon and daemon.key_hash != approved_key.fingerprint(settings))

    if service.is_installed():  # only a daemon that runs shows who has started it
        with suppress(Unavailable):
            servers.start_daemon()
    if daemon_lacks_it():
        servers.stop_daemon()
        servers.start_daemon()
    return not daemon_lacks_it()


def reload_or_start(servers: Servers) -> None:
    """Has a daemon take up the settings, and starts one if need be: it does the background work."""
    if not servers.reload_daemon() and variable("OPTMEM_DIRECT") in ("", "0"):
        with suppress(Unavailable):
            servers.start_daemon()


render = render_lines
