"""When the daemon's children end."""

import pytest
import trio

from optmemd.frontends.daemon import workers
from optmemd.frontends.daemon.workers import MODEL_SECONDS, WARM_SECONDS, Model, Workers


@pytest.fixture
def children(monkeypatch):
    """Each replies with the message itself, after its `seconds`."""
    started = []

    class Echo:
        variables, is_alive = {}, True

        def __init__(self):
            self.send, self._inbox = (ends := trio.open_memory_channel(9))[0].send, ends[1]

        @classmethod
        async def start(cls, settings, role):
            started.append(cls())
            return started[-1]

        async def receive(self):
            message = await self._inbox.receive()
            await trio.sleep(message["seconds"])
            return {"is_spent": False} | message

        async def kill(self):
            self.is_alive = False

    async def inline(function):
        return function()

    monkeypatch.setattr(workers, "_Child", Echo)
    monkeypatch.setattr(trio.to_thread, "run_sync", inline)  # the clock would jump meanwhile
    return lambda: [each.is_alive for each in started]


async def test_spare_workers_end_soon_and_the_last_later(children, nursery, autojump_clock):
    nursery.start_soon((pool := Workers(Model())).retire_when_idle)
    async with trio.open_nursery() as asking:
        for seconds in (1, 2, 3):
            asking.start_soon(pool.ask, {"seconds": seconds})
    await trio.sleep(WARM_SECONDS / 2)
    assert sorted(children()) == [False, False, True]
    await trio.sleep(WARM_SECONDS)
    assert children() == [False] * 3
    await pool.ask({"seconds": 1, "is_spent": True})
    assert children() == [False] * 4


async def test_the_model_outlives_an_asker_that_gives_up(children, nursery, autojump_clock):
    nursery.start_soon((model := Model()).run)
    with trio.move_on_after(1):
        await model.ask({"seconds": 5})
    assert (await model.ask({"seconds": 2}))["seconds"] == 2 and children() == [True]
    assert "problem" in await model.lend({"op": "query", "seconds": 100})
    await trio.sleep(MODEL_SECONDS)
    assert children() == [False] and not model.is_running
    await model.ask({"seconds": 0})
    assert children() == [False, True]
