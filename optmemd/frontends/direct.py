"""Direct mode: the same commands, in the caller's own process."""

from typing import Any

from optmemd.commands.context import Context, Host, Request
from optmemd.commands.dispatch import Reply, execute, prepare
from optmemd.store.store import Store


def request_from(message: dict[str, Any]) -> Request:
    return Request(**{field: message[field] for field in Request._fields if field in message})


def run_directly(request: Request, host: Host) -> Reply:
    call = prepare(request)
    if isinstance(call, Reply):
        return call
    with Store(request.store) as store:
        return execute(call, Context(request, store, host))
