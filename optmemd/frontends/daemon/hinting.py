"""Adds similar notes to the reply to a note, within a time budget and only if there is room."""

from collections.abc import Callable

import trio

from optmemd.commands.dispatch import SavedNote
from optmemd.commands.reply import Reply
from optmemd.core.results import Line
from optmemd.frontends.daemon.hosted_store import HostedStore
from optmemd.frontends.daemon.model import Model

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
