"""Adds similar notes to the reply to a note, within a time budget and only if there is room."""

from collections.abc import Callable
from contextlib import suppress

import trio

from optmemd.commands.dispatch import SavedNote
from optmemd.commands.render.wording import Reply
from optmemd.core.lines import Line
from optmemd.frontends.daemon.hosting import HostedStore
from optmemd.frontends.daemon.workers import Workers
from optmemd.machine.settings import load_settings

MOST_AT_ONCE = 4
MODEL_SECONDS = 1.0
WORDS_SECONDS = 1.0  # both together stay below the silence after which a client gives up


class Hinter:
    def __init__(
        self,
        with_model: Workers,
        services: trio.Nursery,
        request_indexing: Callable[[str, list[str]], object],
    ) -> None:
        self._with_model, self._services = with_model, services
        self._request_indexing = request_indexing
        self.settings = load_settings()
        self._checking = 0
        self._asking_model = 0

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
        if self.settings.text("naps") == "eager" or note.context.unregistered:
            return [], False
        asks_model = self.settings.flag("search.semantic") and self._asking_model < MOST_AT_ONCE
        if asks_model and (found := await self._ask_model(store.path, note)):
            return found
        with trio.move_on_after(WORDS_SECONDS):
            return await store.hints(note)
        return [], False

    async def _ask_model(self, path: str, note: SavedNote) -> tuple[list[Line], bool] | None:
        """A worker that is late goes on loading the model, for the next note."""
        project = list(note.context.project or ())
        message = {"op": "similar", "store": path, "project": project, "id": note.saved["id"]}
        answers: list[tuple[list[Line], bool]] = []
        done = trio.Event()

        async def ask() -> None:
            with suppress(Exception):  # whatever ails the worker, words still answer
                answer = await self._with_model.ask(message)
                answers.append((answer["lines"], answer["wants_index"]))
            self._asking_model -= 1
            done.set()

        self._asking_model += 1
        self._services.start_soon(ask)
        with trio.move_on_after(MODEL_SECONDS):
            await done.wait()
        return answers[0] if answers else None
