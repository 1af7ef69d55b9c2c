"""Keeps indexes and vectors up to date, in a child process of low priority."""

from collections.abc import Callable

import trio

from optmemd.frontends.daemon.watching import Hint, watching
from optmemd.frontends.daemon.workers import Workers

GATHER_SECONDS = 0.5
RETRY_SECONDS = 60


async def keep_indexed(
    path: str, wanted: Hint, workers: Workers, embeds: bool, set_busy: Callable[[bool], object]
) -> None:
    """Searches say when the index lags. Vectors are slow to make, so they follow every note."""
    async with watching(path, wanted, lambda name: embeds and name.endswith("/LOG.txt"), False):
        try:
            while True:
                set_busy(True)
                wanted.clear()
                while (step := await workers.ask({"op": "index", "store": path}))["more"]:
                    pass
                set_busy(False)
                await trio.sleep(RETRY_SECONDS if step["failed"] else 0)
                await wanted.wait()
                await trio.sleep(GATHER_SECONDS)
        finally:
            set_busy(False)
