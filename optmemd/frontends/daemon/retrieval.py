"""Hooks and similar notes in bounded time: by the model if it is quick, else by words.

A child process keeps the model loaded. Nobody waits for it to load.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import trio

from optmemd.commands.arguments import Call
from optmemd.commands.checkouts import checking
from optmemd.commands.context import Context, Host, Request
from optmemd.commands.dispatch import SavedNote, execute
from optmemd.commands.notes.note import similar_notes
from optmemd.commands.reply import Reply
from optmemd.core.results import Line
from optmemd.core.text import MAX_TEXT_BYTES
from optmemd.frontends.daemon.hosted_store import HostedStore
from optmemd.frontends.daemon.workers import Model
from optmemd.harnesses.events import SETTING_FOR, event_of
from optmemd.machine.settings import load_settings
from optmemd.projects.library import Library

MOST_AT_ONCE = 4
# For the model, and for words. Together they stay below the silence after which a client gives up.
_HOOK_SECONDS = (0.8, 1.7)
_SIMILAR_SECONDS = (1.0, 1.0)
_REPLY_SECONDS = 0.2  # notes that count as given must still arrive
_RETRY_SECONDS = 5  # while the model is yet to be downloaded


class Retrieval:
    def __init__(
        self,
        services: trio.Nursery,
        model: Model,
        request_indexing: Callable[[str, list[str]], object],
    ) -> None:
        self.settings = load_settings()
        self._services, self._model, self._request_indexing = services, model, request_indexing
        self._waiting = 0  # for the model
        self._checking = 0  # for similar notes
        self._loaded: object = None  # the settings with which the model was
        self._next_attempt = 0.0

    def warm_up(self) -> bool:
        """True if the model is ready. Otherwise it starts to load, if meaning is on."""
        if not self.settings.flag("search.semantic"):
            return False
        if self._loaded == self.settings.section("search") and self._model.is_running:
            return True
        if trio.current_time() >= self._next_attempt:
            self._next_attempt = float("inf")
            self._services.start_soon(self._load)
        return False

    async def hook(self, store: HostedStore, call: Call, request: Request) -> Reply:
        event = event_of(request.stdin)
        if not call.as_json and not (event and event.is_wanted(self.settings)):
            return Reply(0)

        def by_words(library: Library, host: Host, expires: int) -> object:
            return execute(call, Context(request._replace(expires=expires), library, host))

        message = None
        if event and event.text and self.settings.flag(SETTING_FOR[event.kind]) and self.warm_up():
            message = {"op": "hook", **request._asdict()}
        reply = await self._model_else_words(store, message, by_words, _HOOK_SECONDS)
        return Reply(*reply) if reply else Reply(0)

    def expect_note(self, store: HostedStore, call: Call) -> None:
        """Has a running model read the note during its fsync, unless there are others to save."""
        if not self._model.is_running or store.requests_running > 1 or self._waiting:
            return
        text = str(call.arguments["text"]).strip()
        is_storable = len(text) <= MAX_TEXT_BYTES and text.isprintable() and text != "-"
        is_wanted = self.settings.flag("search.semantic") and self.settings.text("naps") != "eager"
        if is_storable and is_wanted:
            self._services.start_soon(
                self._ask, {"op": "expect", "text": text}, _SIMILAR_SECONDS[0]
            )

    async def reply_to_note(self, store: HostedStore, note: SavedNote, writes: int) -> Reply:
        """With similar notes, unless its memory has too many `writes` or the daemon is busy."""
        is_busy = max(writes, self._checking + 1) > MOST_AT_ONCE
        if is_busy or self.settings.text("naps") == "eager" or note.context.unregistered:
            return note.reply([])
        project, note_id = note.context.project, note.saved["id"]

        def by_words(library: Library, host: Host, expires: int) -> object:
            return similar_notes(library, project, note_id, host)

        message: dict[str, Any] | None = None
        if self.settings.flag("search.semantic"):
            message = {"op": "similar", "store": store.path, "project": project, "id": note_id}
            message["today"] = note.context.request.today
        self._checking += 1
        try:
            lines = await self._model_else_words(store, message, by_words, _SIMILAR_SECONDS)
            if lines and project:
                lines = await _with_marks(store, note, lines)
        finally:
            self._checking -= 1
        return note.reply(lines or [])

    async def _model_else_words(
        self,
        store: HostedStore,
        message: dict[str, Any] | None,
        by_words: Callable[[Library, Host, int], object],
        seconds: tuple[float, float],
    ) -> Any:
        """None if both are late. Each is told when its answer expires."""
        reply, lagging = None, list[str]()
        if message and (answer := await self._ask(message, seconds[0])):
            reply, lagging = answer["reply"], answer["lagging"]
        else:
            host = store.host._replace(request_indexing=lagging.append)
            expires = _expiry(seconds[1])
            with trio.move_on_after(seconds[1]):
                reply = await store.on_thread(lambda each: by_words(each, host, expires), True)
        if lagging:
            self._request_indexing(store.path, lagging)
        return reply

    async def _ask(self, message: dict[str, Any], seconds: float) -> dict[str, Any] | None:
        """None if the child is too busy, late or broken. One that is late is left to finish."""
        if self._waiting >= MOST_AT_ONCE:
            return None
        answers: list[dict[str, Any]] = []
        done, message = trio.Event(), message | {"expires": _expiry(seconds)}

        async def ask() -> None:
            with suppress(Exception):  # whatever ails the child, words still answer
                answers.append(await self._model.ask(message))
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
            if (await self._model.ask({"op": "load"}))["loaded"]:
                self._loaded = settings
        self._next_attempt = trio.current_time() + (0 if self._loaded else _RETRY_SECONDS)


async def _with_marks(store: HostedStore, note: SavedNote, lines: list[Line]) -> list[Line]:
    """Copies with the checkout's marks, or the lines themselves if that takes too long."""
    seconds = note.call.command.git_seconds

    def marked(library: Library) -> list[Line]:
        library.today = note.context.request.today
        with checking(Context(note.context.request, library), seconds) as checkouts:
            return checkouts.mark_all([line.copy() for line in lines])

    with trio.move_on_after(seconds + _REPLY_SECONDS):
        return await store.on_thread(marked, can_abandon=True)
    return lines


def _expiry(seconds: float) -> int:
    return int((time.time() + seconds - _REPLY_SECONDS) * 1000)
