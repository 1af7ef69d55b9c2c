"""The commands that talk to the daemon about itself."""

from optmemd.commands import configure
from optmemd.commands.context import Context
from optmemd.core.errors import MemoError
from optmemd.frontends import launch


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
    if assignments:
        launch.control("reload")
    return rows
