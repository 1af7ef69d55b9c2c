"""How the background summarizer is doing. In a file, so that direct mode and a restart know too."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from zlib import crc32

from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.lock import locked
from optmemd.machine.settings import Settings

FORMAT_VERSION = 1
GIVEN_UP_SECONDS = 6 * 3600
_SMALLEST_CAP_WITH_RESERVE = 50


class Health:
    def __init__(self, settings: Settings, saved: dict[str, Any]) -> None:
        self.day = time.strftime("%Y-%m-%d")
        self.calls: int = saved["calls"] if saved.get("day") == self.day else 0
        self.stores: list[str] = saved.get("stores", [])
        self.setup = crc32(repr(settings.section("summarizer")).encode())
        if saved.get("setup") != self.setup:  # what went wrong before says nothing of this set-up
            saved = {}
        self.failing: str | None = saved.get("failing")  # set while the breaker is open
        self.last_rejection: str | None = saved.get("last_rejection")
        self.given_up: dict[str, dict[str, float]] = saved.get("given_up", {})

    def halted_because(self, settings: Settings) -> str | None:
        if self.calls >= (cap := settings.number("summarizer.daily_calls")):
            return f"it has made its {cap} calls for today (summarizer.daily_calls)"
        return self.failing

    def is_down_to_reserve(self, settings: Settings) -> bool:
        """A long backlog must leave some of the day's calls for what new notes will need."""
        cap = settings.number("summarizer.daily_calls")
        return cap >= _SMALLEST_CAP_WITH_RESERVE and self.calls >= cap * 0.8

    def given_up_in(self, store: str) -> dict[str, float]:
        blocks = self.given_up.get(os.path.realpath(store), {})
        return {name: at for name, at in blocks.items() if time.time() - at < GIVEN_UP_SECONDS}

    def give_up(self, store: str, block: str, why: str) -> None:
        self.put_off(store, [block])
        self.last_rejection = why

    def put_off(self, store: str, names: list[str]) -> None:
        if added := dict.fromkeys(names, time.time()):
            self.given_up[os.path.realpath(store)] = self.given_up_in(store) | added


def read_health(settings: Settings) -> Health:
    with suppress(OSError, ValueError, LookupError, TypeError), open(paths.summarizer()) as file:
        if (saved := json.load(file))["version"] == FORMAT_VERSION:
            return Health(settings, saved)
    return Health(settings, {})


@contextmanager
def changing_health(settings: Settings) -> Iterator[Health]:
    with locked(f"{paths.base()}/.summarizer.lock", 5):
        health = read_health(settings)
        before = json.dumps(vars(health))
        yield health
        if json.dumps(vars(health)) != before:
            content = json.dumps({"version": FORMAT_VERSION, **vars(health)})
            Disk().publish(paths.summarizer(), [content.encode()])
