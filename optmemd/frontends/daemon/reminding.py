"""Answers the hooks at a prompt and after a tool, in bounded time."""

import time
from collections.abc import Callable

import trio

from optmemd.commands.arguments import Call
from optmemd.commands.context import Request
from optmemd.commands.hooks.prompt import SETTING_FOR
from optmemd.commands.reply import Reply
from optmemd.frontends.daemon.hosted_store import HostedStore
from optmemd.frontends.daemon.model import Model
from optmemd.harnesses.events import moment_of

MODEL_SECONDS = 0.6
WORDS_SECONDS = 1.5
_REPLY_SECONDS = 0.2  # notes that count as given must still arrive


async def reminded(
    store: HostedStore,
    call: Call,
    request: Request,
    model: Model,
    request_indexing: Callable[[str, list[str]], object],
) -> Reply:
    moment = moment_of(request.stdin)
    if not call.as_json and not (moment and model.settings.flag(SETTING_FOR[moment.kind])):
        return Reply(0)
    reply, lagging = Reply(0), list[str]()
    wants_meaning = moment and moment.kind != "file" and model.warm_up()
    message = {"op": "remind", **_due_in(MODEL_SECONDS, request)._asdict()}
    if wants_meaning and (done := await model.ask(message, MODEL_SECONDS + _REPLY_SECONDS)):
        reply, lagging = Reply(*done["reply"]), done["lagging"]
    else:
        with trio.move_on_after(WORDS_SECONDS + _REPLY_SECONDS):
            reply = await store.read_in_haste(call, _due_in(WORDS_SECONDS, request), lagging.append)
    if lagging:
        request_indexing(request.store, lagging)
    return reply


def _due_in(seconds: float, request: Request) -> Request:
    return request._replace(expires=int((time.time() + seconds) * 1000))
