"""Adds similar notes to the reply to a note, within a time budget and only if there is room."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import trio

from optmemd.commands.arguments import Call
from optmemd.commands.context import Request
from optmemd.commands.dispatch import SavedNote
from optmemd.commands.hooks.prompt import SETTING_FOR
from optmemd.commands.reply import Reply
from optmemd.core.results import Line
from optmemd.frontends.daemon.hosted_store import HostedStore
from optmemd.frontends.daemon.workers import Workers
from optmemd.harnesses.events import moment_of
from optmemd.machine.settings import load_settings

MOST_WAITING = 4
WARM_SECONDS = 3600  # prompts can be far apart
_RETRY_SECONDS = 5  # while the model is yet to be downloaded


class Model:
    def __init__(self, services: trio.Nursery, workers: Workers) -> None:
        self.settings = load_settings()
        self._services = services
        self._workers = workers
        self._waiting = 0
        self._loaded: object = None  # the settings with which it was
        self._next_attempt = 0.0

    def warm_up(self) -> bool:
        """True if it is ready. Otherwise it starts to load, if meaning is on."""
        if not self.settings.flag("search.semantic"):
            return False
        if self._loaded == self.settings.section("search") and self._workers.has_one:
            return True
        if trio.current_time() >= self._next_attempt:
            self._next_attempt = float("inf")
            self._services.start_soon(self._load)
        return False

    async def ask(self, message: dict[str, Any], seconds: float) -> dict[str, Any] | None:
        """None if it is too busy, late or broken. One that is late is left to finish."""
        if self._waiting >= MOST_WAITING:
            return None
        answers: list[dict[str, Any]] = []
        done = trio.Event()

        async def ask() -> None:
            with suppress(Exception):  # whatever ails the worker, words still answer
                answers.append(await self._workers.ask(message))
            self._waiting -= 1
            done.set()

        self._waiting += 1
        self._services.start_soon(ask)
        with trio.move_on_after(seconds):
            await done.wait()
        return answers[0] if answers else None

    async def _load(self) -> None:
        self._loaded, settings = None, self.settings.section("search")
        with suppress(Exception):
            if (await self._workers.ask({"op": "load"}))["loaded"]:
                self._loaded = settings
        self._next_attempt = trio.current_time() + (0 if self._loaded else _RETRY_SECONDS)


MOST_AT_ONCE = 4
MODEL_SECONDS = 1.0
WORDS_SECONDS = 1.0  # both together stay below the silence after which a client gives up


class Hinter:
    def __init__(self, model: Model, request_indexing: Callable[[str, list[str]], object]) -> None:
        self._model, self._request_indexing = model, request_indexing
        self._checking = 0

    async def reply(self, store: HostedStore, note: SavedNote) -> Reply:
        if max(store.load, self._checking + 1) > MOST_AT_ONCE:
            return note.reply([])
        self._checking += 1
        try:
            lines, index_lags = await self._check(store, note)
        finally:
            self._checking -= 1
        if index_lags:
            project = note.context.project
            self._request_indexing(store.path, [project.store if project else store.path])
        return note.reply(lines)

    async def _check(self, store: HostedStore, note: SavedNote) -> tuple[list[Line], bool]:
        settings = self._model.settings
        if settings.text("naps") == "eager" or note.context.unregistered:
            return [], False
        if settings.flag("search.semantic"):
            project, note_id = list(note.context.project or ()), note.saved["id"]
            message = {"op": "similar", "store": store.path, "project": project, "id": note_id}
            if answer := await self._model.ask(message, MODEL_SECONDS):
                return answer["lines"], answer["wants_index"]
        with trio.move_on_after(WORDS_SECONDS):
            return await store.hints(note)
        return [], False


HOOK_MODEL_SECONDS = 0.6
HOOK_WORDS_SECONDS = 1.5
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
    message = {"op": "remind", **_due_in(HOOK_MODEL_SECONDS, request)._asdict()}
    if wants_meaning and (done := await model.ask(message, HOOK_MODEL_SECONDS + _REPLY_SECONDS)):
        reply, lagging = Reply(*done["reply"]), done["lagging"]
    else:
        with trio.move_on_after(HOOK_WORDS_SECONDS + _REPLY_SECONDS):
            reply = await store.read_in_haste(
                call, _due_in(HOOK_WORDS_SECONDS, request), lagging.append
            )
    if lagging:
        request_indexing(request.store, lagging)
    return reply


def _due_in(seconds: float, request: Request) -> Request:
    return request._replace(expires=int((time.time() + seconds) * 1000))
