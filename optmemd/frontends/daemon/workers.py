"""The daemon's children: one that has the model, and workers that borrow it.

Workers run what holds the interpreter's lock, takes long or may have to be killed.
"""

import math
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

import trio

from optmemd.frontends.daemon.protocol import Frames, frame
from optmemd.machine import environment
from optmemd.machine.settings import Settings, load_settings

MODEL_SECONDS = 3600  # prompts can be far apart
WARM_SECONDS = 300
SPARE_SECONDS = 2
_LENDING_SECONDS = 30
_LARGEST_REPLY = 1 << 31
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}  # as the daemon has, which `main` explains

Message = dict[str, Any]


class _Child:
    def __init__(self, process: trio.Process, variables: dict[str, str]) -> None:
        assert process.stdio
        self.variables = variables
        self._process, self._stdio = process, process.stdio
        self._frames = Frames(_LARGEST_REPLY)

    @classmethod
    async def start(cls, settings: Settings, role: str) -> "_Child":
        command = [sys.executable, "-EPm", "optmemd.frontends.worker", role]
        pipe = subprocess.PIPE
        variables = environment.for_part(settings, "search") | _ONE_HEAP
        process = await trio.lowlevel.open_process(command, stdin=pipe, stdout=pipe, env=variables)
        return cls(process, settings.variables("search"))

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def send(self, message: Message) -> None:
        await self._stdio.send_all(frame(message))

    async def receive(self) -> Message:
        while (message := self._frames.next()) is None:
            if not (data := await self._stdio.receive_some()):
                raise trio.BrokenResourceError
            self._frames.feed(data)
        return message

    async def kill(self) -> None:
        self._process.kill()
        with trio.CancelScope(shield=True):
            await self._stdio.aclose()
            await self._process.wait()


class Model:
    """The one child with the model. It starts when it is asked, and ending it unloads the model."""

    def __init__(self) -> None:
        self.is_running = False
        self.descriptions: dict[str, Message] = {}  # of the model that it has, by its name
        self._outbox, self._unsent = trio.open_memory_channel[Message](math.inf)
        self._numbers = count()
        self._waiting: dict[int, trio.MemorySendChannel[Message]] = {}
        self._life = trio.CancelScope()

    async def ask(self, message: Message) -> Message:
        """Raises `trio.EndOfChannel` if the child ends first. Giving up does the child no harm."""
        number = next(self._numbers)
        self._waiting[number], replies = trio.open_memory_channel[Message](1)
        self._outbox.send_nowait(message | {"number": number})
        self._life.deadline = trio.current_time() + MODEL_SECONDS
        try:
            return await replies.receive()
        finally:
            self._waiting.pop(number, None)

    async def lend(self, message: Message) -> Message:
        """Answers a worker. A backlog may wait, since it gets only the time that others leave."""
        with trio.move_on_after(math.inf if message["op"] == "backlog" else _LENDING_SECONDS):
            for _ in range(2):
                with suppress(trio.EndOfChannel):
                    reply = await self.ask(message)
                    if "problem" in reply:
                        self.descriptions = {}
                    elif message["op"] == "describe":
                        self.descriptions = {message["model"]: reply}
                    return reply
        return {"problem": "the model's process does not answer"}

    async def run(self) -> None:
        async for first in self._unsent:
            if first["number"] not in self._waiting:
                continue
            child, self.is_running = None, True
            try:
                with trio.move_on_after(MODEL_SECONDS) as self._life, suppress(Exception):
                    child = await _Child.start(
                        await trio.to_thread.run_sync(load_settings), "model"
                    )
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(self._send_all, child, first)
                        await self._receive_all(child)
                        nursery.cancel_scope.cancel()
            finally:
                self.is_running, self.descriptions = False, {}
                while self._waiting:
                    self._waiting.popitem()[1].close()
                if child:
                    await child.kill()

    async def _send_all(self, child: _Child, message: Message) -> None:
        with suppress(trio.BrokenResourceError):
            while True:
                if message["number"] in self._waiting:
                    await child.send(message)
                message = await self._unsent.receive()

    async def _receive_all(self, child: _Child) -> None:
        with suppress(trio.BrokenResourceError):
            while True:
                reply = await child.receive()
                if asker := self._waiting.pop(reply["number"], None):
                    asker.send_nowait(reply)


class Workers:
    """Keeps one worker warm for a while, and starts more while it is busy."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._idle: list[_Child] = []  # the last used last
        self._busy = 0
        self._cooling = trio.CancelScope()

    async def ask(self, message: Message) -> Message:
        async with self._worker() as worker:
            await worker.send(message | {"descriptions": self._model.descriptions})
            while "op" in (reply := await worker.receive()):  # it asks for the model
                answer = await self._model.lend(reply)
                if reply["op"] != "begin":  # for which it does not wait
                    await worker.send(answer)
            if reply["is_spent"]:
                await worker.kill()
            return reply

    async def retire_when_idle(self) -> None:
        try:
            while True:
                with self._cooling:
                    await trio.sleep_forever()
                self._cooling = trio.CancelScope()
                if self._idle:
                    oldest = self._idle.pop(0)
                    self._cool()
                    await oldest.kill()
        finally:
            while self._idle:
                await self._idle.pop().kill()

    @asynccontextmanager
    async def _worker(self) -> AsyncIterator[_Child]:
        """One that is interrupted or fails is killed."""
        settings, worker = await trio.to_thread.run_sync(load_settings), None
        self._busy += 1
        self._cool()
        try:
            while self._idle and not worker:
                worker = self._idle.pop()
                if not worker.is_alive or worker.variables != settings.variables("search"):
                    await worker.kill()
                    worker = None
            worker = worker or await _Child.start(settings, "worker")
            yield worker
            if worker.is_alive:
                self._idle.append(worker)
        except BaseException:
            if worker:
                await worker.kill()
            raise
        finally:
            self._busy -= 1
            self._cool()

    def _cool(self) -> None:
        """Sets when the next worker ends. While one is busy, a spare saves others a start."""
        seconds = SPARE_SECONDS if len(self._idle) > 1 else WARM_SECONDS
        is_due = self._idle and not self._busy
        self._cooling.deadline = trio.current_time() + seconds if is_due else math.inf


class Share:
    """The workers as one kind of work gets them: `most` at once, so that it holds up no other."""

    def __init__(self, workers: Workers, most: int) -> None:
        self._workers, self._limit = workers, trio.CapacityLimiter(most)

    async def ask(self, message: Message) -> Message:
        async with self._limit:
            return await self._workers.ask(message)
