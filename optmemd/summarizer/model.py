"""The one interface to every back end."""

from typing import Protocol

from optmemd.machine.settings import Settings

MAX_ANSWER_BYTES = 1 << 20


class ModelError(Exception):
    """The call failed. The message never holds a key."""

    def __init__(self, message: str, lasting: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.lasting = lasting  # trying again soon would not help
        self.retry_after = retry_after


class Model(Protocol):
    async def complete(self, prompt: str) -> str:
        """Raises `ModelError` or `Rejected`. Cancelling it leaves nothing running."""
        ...


def model_from(settings: Settings) -> Model:
    if settings.summarizer_backend == "command":
        from optmemd.summarizer.command import CommandModel

        return CommandModel(settings)
    from optmemd.summarizer.endpoints import AnthropicModel, OpenAIModel

    return (AnthropicModel if settings.summarizer_backend == "anthropic" else OpenAIModel)(settings)
