"""The child that keeps the model loaded for hooks and hints. Nobody waits for it to load."""

from contextlib import suppress
from typing import Any

import trio

from optmemd.frontends.daemon.workers import Workers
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
