"""What the client does when no daemon answered: start or replace one, or else go direct.

It is the client's only way into the package, so a person's terminal is reached through it too.
"""

import errno
import os
import sys
from typing import Any

import optmem_client

_NO_DAEMON = (errno.ENOENT, errno.ECONNREFUSED, errno.ECONNRESET, errno.EPIPE)


def answer(message: dict[str, Any], failure: dict[str, Any]) -> dict[str, Any]:
    if failure["status"] == "terminal":
        from optmemd.frontends.terminal import main as terminal

        return terminal.answer(message.pop("argv"), message | {"terminal": True})._asdict()
    problem, maybe_delivered = None, False
    if failure["status"] in ("outdated", "stopping") or failure.get("errno") in _NO_DAEMON:
        if os.path.isdir(message["store"]) and not _asks_for_help(message["argv"]):
            try:
                from optmemd.frontends import launch

                return launch.exchange_with_new_daemon(message, failure)
            except Exception as error:  # no command needs the daemon, whatever ails it
                problem = str(error) or f"The daemon cannot start: {type(error).__name__}."
    elif failure["status"] != "direct":
        maybe_delivered = not failure.get("errno")
        problem = f"The daemon cannot be reached: {failure.get('err') or failure['status']}."

    from optmemd.commands.context import Host
    from optmemd.frontends.direct import LocalServers, request_from, run_directly

    host = Host(LocalServers(), daemon_problem=problem, daemon_has_request=maybe_delivered)
    return run_directly(request_from(message), host)._asdict()


def _asks_for_help(argv: list[str]) -> bool:
    return not {"--help", "-h", "--version"}.isdisjoint(argv)


if __name__ == "__main__":  # the client was run by an interpreter that lacks optmemd
    _handover = bytes.fromhex(os.environ.pop("OPTMEM_HANDOVER", "")) or sys.stdin.buffer.read()
    try:
        _reply = answer(*optmem_client.unpack(_handover)[0])
    except KeyboardInterrupt:
        sys.exit(130)
    optmem_client.finish(_reply["code"], _reply["out"], _reply["err"])
