"""The one interface to every back end."""

from typing import Protocol

from optmemd.core.text import clipped, harmless
from optmemd.summarizer.grounding import Rejected

MAX_ANSWER_BYTES = 1 << 20
# Some servers give no reason. Any that is not listed may mean a line that was cut short.
_NATURAL_ENDS = ("", "stop", "end_turn", "stop_sequence", "eos", "eos_token")
_OUT_OF_TOKENS = ("length", "max_tokens")


class ModelError(Exception):
    """The call failed. The message never holds a key."""

    def __init__(self, message: str, lasting: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.lasting = lasting  # trying again soon would not help
        self.retry_after = retry_after


class CutOff(Rejected):
    def __init__(self) -> None:
        super().__init__(
            "It was cut off (summarizer.max_tokens). Answer at once, without reasoning."
        )


def require_finished(stop_reason: object) -> None:
    reason = str(stop_reason or "").lower()
    if reason in _OUT_OF_TOKENS:
        raise CutOff
    if reason not in _NATURAL_ENDS:
        raise Rejected(f"It did not finish its answer ({clipped(harmless(reason), 60)}).")


class Model(Protocol):
    async def complete(self, prompt: str) -> str:
        """Answers, or raises `ModelError` or `Rejected`. Cancelling leaves nothing running."""
        ...
