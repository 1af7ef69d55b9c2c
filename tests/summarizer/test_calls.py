"""Retries, backoff and the breaker, on a virtual clock."""

import pytest
import trio

from optmemd.machine.settings import Settings, change_settings, load_settings
from optmemd.machine.summarizer_health import read_health
from optmemd.summarizer.calls import FIRST_PAUSE_SECONDS, Halted, ModelCalls
from optmemd.summarizer.foreground import _SAMPLE
from optmemd.summarizer.grounding import Rejected
from optmemd.summarizer.model import ModelError

GOOD = "Uploads on staging work: the nginx body limit is 50 MB."


class Scripted:
    def __init__(self, *answers):
        self.answers, self.times, self.prompts = list(answers), [], []

    async def complete(self, prompt):
        self.times.append(trio.current_time())
        self.prompts.append(prompt)
        answer = self.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        await trio.sleep(1 if answer else float("inf"))
        return answer


@pytest.fixture(autouse=True)
def no_threads(scratch_home, monkeypatch):
    """The virtual clock would jump while a thread works."""

    async def inline(function):
        return function()

    (scratch_home / ".optmem").mkdir()
    monkeypatch.setattr(trio.to_thread, "run_sync", inline)


async def test_a_refused_line_is_retried_with_the_reason_a_bounded_number_of_times(autojump_clock):
    model = Scripted("Uploads fail over 9 MB.", GOOD, *["Nonsense"] * 3)
    model_calls = ModelCalls(Settings({}), model)
    assert await model_calls.line_for(_SAMPLE) == GOOD
    assert "'9' is not in the notes" in model.prompts[1]
    with pytest.raises(Rejected):
        await model_calls.line_for(_SAMPLE)
    assert len(model.prompts) == 5


async def test_backoff_and_retry_after(autojump_clock):
    model = Scripted(ModelError("busy"), ModelError("slow down", retry_after=30), GOOD)
    assert await ModelCalls(Settings({}), model).line_for(_SAMPLE) == GOOD
    assert 0.5 <= model.times[1] <= 1 and model.times[2] - model.times[1] == pytest.approx(30)


async def test_the_breaker_opens_pauses_longer_each_time_and_closes(autojump_clock):
    settings, model = Settings({}), Scripted(None, None, None, ModelError("down"), GOOD)
    model_calls = ModelCalls(settings, model)
    for calls, pause in [(3, FIRST_PAUSE_SECONDS), (4, FIRST_PAUSE_SECONDS * 2)]:
        for _ in range(2):
            with pytest.raises(Halted):
                await model_calls.line_for(_SAMPLE)
        assert len(model.times) == calls and read_health(settings).failing
        assert model_calls.resumes_at - trio.current_time() == pytest.approx(pause)
        await trio.sleep_until(model_calls.resumes_at)
    assert await model_calls.line_for(_SAMPLE) == GOOD
    assert not read_health(settings).failing


async def test_concurrency_and_the_daily_cap_bound_the_calls(autojump_clock):
    change_settings({"summarizer.daily_calls": 5})
    settings, model = load_settings(), Scripted(*[GOOD] * 9)
    model_calls = ModelCalls(settings, model)
    async with trio.open_nursery() as nursery:
        for _ in range(5):
            nursery.start_soon(model_calls.line_for, _SAMPLE)
    assert model.times == [0, 0, 1, 1, 2]
    with pytest.raises(Halted, match="5 calls for today"):
        await ModelCalls(settings, model).line_for(_SAMPLE)


async def test_no_call_is_made_once_the_file_says_otherwise(autojump_clock, scratch_home):
    change_settings({"summarizer.command": "claude"})
    model = Scripted(GOOD, GOOD)
    model_calls = ModelCalls(load_settings(), model)
    await model_calls.line_for(_SAMPLE)
    with (scratch_home / ".optmem/settings.toml").open("a") as file:
        file.write('backend = "Off"\n')
    with pytest.raises(Halted):
        await model_calls.line_for(_SAMPLE)
    assert len(model.prompts) == 1
