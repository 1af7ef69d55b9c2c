"""Asks the model for one line: timeouts, retries, the circuit breaker and the daily cap."""

import random
from collections.abc import Callable
from typing import TypeVar

import trio

from optmemd.core.results import Compression
from optmemd.machine.settings import Settings, load_settings
from optmemd.machine.summarizer_health import Health, changing_health
from optmemd.memory.summaries import prompt
from optmemd.summarizer.grounding import Rejected, accepted_line
from optmemd.summarizer.model import Model, ModelError

ATTEMPTS = 3  # answers per block
FAILURES_TO_OPEN = 3  # failed calls, or blocks given up, in a row
FIRST_BACKOFF_SECONDS = 1
FIRST_PAUSE_SECONDS = 60
LONGEST_PAUSE_SECONDS = 3600

T = TypeVar("T")


class Halted(Exception):
    """No call may be made for now."""


class ModelCalls:
    """The calls to the model. There is one in a process, shared by all stores."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self.settings = settings
        self.resumes_at = float("-inf")  # while the breaker is open
        self._model = model
        self._calls = trio.CapacityLimiter(settings.number("summarizer.concurrency"))
        self._failures = 0
        self._pause = FIRST_PAUSE_SECONDS
        self._next_call_at = float("-inf")
        self._why_open = ""

    @property
    def parallel_calls(self) -> int:
        """How many calls may run at once. After a failure, one at a time probes."""
        return 1 if self._failures else int(self._calls.total_tokens)

    async def line_for(
        self, request: Compression, before_call: Callable[[], object] = lambda: None
    ) -> str:
        """Asks for a summary. Raises `Halted`, what `before_call` raises, or at last `Rejected`."""
        sources = [line["text"] for line in request["sources"]]
        rejection = None
        for _ in range(ATTEMPTS):
            try:
                answer = await self.answer(prompt.for_model(request, rejection), before_call)
                line = accepted_line(answer, sources, request["max_bytes"])
            except Rejected as error:
                rejection = str(error)
                continue
            await self.succeeded()
            return line
        await self._failed(ModelError(f"its lines are refused: {rejection}"))
        raise Rejected(rejection)

    async def succeeded(self) -> None:
        self._failures, self._pause = 0, FIRST_PAUSE_SECONDS
        await self.record(lambda health: setattr(health, "failing", None))

    async def record(self, change: Callable[[Health], T]) -> T:
        def on_thread() -> T:
            with changing_health(self.settings) as health:
                return change(health)

        return await trio.to_thread.run_sync(on_thread)

    async def answer(self, text: str, before_call: Callable[[], object]) -> str:
        """The model's answer, unchecked. It raises as `line_for` does."""
        seconds = self.settings.number("summarizer.timeout_seconds")
        while True:
            async with self._calls:
                await trio.sleep_until(self._next_call_at)
                if trio.current_time() < self.resumes_at:
                    raise Halted(self._why_open)
                await self.record(self._count_call)
                await trio.to_thread.run_sync(before_call)  # after every wait
                try:
                    with trio.move_on_after(seconds):
                        return await self._model.complete(text)
                    failure = ModelError(f"it timed out after {seconds} s")
                except ModelError as error:
                    failure = error
                backoff = (
                    FIRST_BACKOFF_SECONDS * 2 ** min(self._failures, 3) * random.uniform(0.5, 1)
                )
                if not await self._failed(failure):
                    self._next_call_at = trio.current_time() + max(backoff, failure.retry_after)
                    continue
            raise Halted(self._why_open)

    def _count_call(self, health: Health) -> None:
        """Counts a call against the cap before it is made, so that a crash cannot make it free."""
        # The daemon learns of an edit by hand only at its next request, which may never come.
        if load_settings().section("summarizer") != self.settings.section("summarizer"):
            raise Halted("its settings have changed")
        if health.calls >= self.settings.number("summarizer.daily_calls"):
            raise Halted(health.halted_because(self.settings))
        health.calls += 1

    async def _failed(self, error: ModelError) -> bool:
        """Records a failure. True if the breaker is now open."""
        self._failures += 1
        if not error.lasting and self._failures < FAILURES_TO_OPEN:
            return False
        if trio.current_time() >= self.resumes_at:
            pause = min(max(self._pause, error.retry_after), LONGEST_PAUSE_SECONDS)
            self.resumes_at, self._pause = trio.current_time() + pause, self._pause * 2
        self._why_open = str(error)
        await self.record(lambda health: setattr(health, "failing", str(error)))
        return True


def model_from(settings: Settings) -> Model:
    if settings.summarizer_backend == "command":
        from optmemd.summarizer.command import CommandModel
        from optmemd.summarizer.presets import ClaudePreset, CodexPreset

        presets: dict[str, type[CommandModel]] = {"claude": ClaudePreset, "codex": CodexPreset}
        return presets.get(settings.text("summarizer.command"), CommandModel)(settings)
    from optmemd.summarizer.endpoints import AnthropicModel, OpenAIModel

    return (AnthropicModel if settings.summarizer_backend == "anthropic" else OpenAIModel)(settings)
