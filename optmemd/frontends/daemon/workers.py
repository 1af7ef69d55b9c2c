"""Child processes for commands that hold the interpreter's lock or may have to be killed."""

import subprocess
import sys
from typing import Any

import trio

from optmemd.frontends.daemon.protocol import Frames, frame
from optmemd.machine import environment
from optmemd.machine.settings import Settings, load_settings

WARM_SECONDS = 300
_LARGEST_REPLY = 1 << 31


class Worker:
    """Takes one message at a time. Ending it is what unloads a model."""

    def __init__(self, process: trio.Process, variables: dict[str, str]) -> None:
        self.variables = variables
        self._process = process
        self._frames = Frames(_LARGEST_REPLY)

    @classmethod
    async def start(cls, settings: Settings) -> "Worker":
        command = [sys.executable, "-EPm", "optmemd.frontends.worker"]
        pipe = subprocess.PIPE
        variables = environment.for_part(settings, "search")
        process = await trio.lowlevel.open_process(command, stdin=pipe, stdout=pipe, env=variables)
        return cls(process, settings.variables("search"))

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def ask(self, message: dict[str, Any]) -> dict[str, Any]:
        """A worker that is interrupted or fails is killed."""
        stdio = self._process.stdio
        assert stdio
        try:
            await stdio.send_all(frame(message))
            while (reply := self._frames.next()) is None:
                if not (data := await stdio.receive_some()):
                    raise trio.BrokenResourceError
                self._frames.feed(data)
        except BaseException:
            await self.kill()
            raise
        return reply

    async def kill(self) -> None:
        self._process.kill()
        with trio.CancelScope(shield=True):
            assert self._process.stdio
            await self._process.stdio.aclose()
            await self._process.wait()


class Workers:
    """Keeps one worker warm for a while, and starts more while it is busy."""

    def __init__(self, most: int, warm_seconds: float = WARM_SECONDS) -> None:
        self._warm_seconds = warm_seconds
        self._warm: Worker | None = None
        self._limit = trio.CapacityLimiter(most)
        self._cooling = trio.CancelScope()

    @property
    def has_one(self) -> bool:
        return bool(self._limit.borrowed_tokens or self._warm and self._warm.is_alive)

    async def ask(self, message: dict[str, Any]) -> dict[str, Any]:
        async with self._limit:
            settings = await trio.to_thread.run_sync(load_settings)
            worker, self._warm = self._warm, None
            if worker and worker.variables != settings.variables("search"):
                await worker.kill()
            if not (worker and worker.is_alive):
                worker = await Worker.start(settings)
            reply = await worker.ask(message)
            spare, self._warm = self._warm, worker
            self._cooling.deadline = trio.current_time() + self._warm_seconds
            if spare:
                await spare.kill()
            return reply

    async def retire_when_idle(self) -> None:
        while True:
            try:
                with trio.CancelScope() as self._cooling:
                    await trio.sleep_forever()
            finally:
                worker, self._warm = self._warm, None
                if worker:
                    await worker.kill()
