"""Chooses the model that the settings name."""

from optmemd.machine.settings import Settings
from optmemd.summarizer.model import Model


def model_from(settings: Settings) -> Model:
    if settings.summarizer_backend == "command":
        from optmemd.summarizer.command import CommandModel
        from optmemd.summarizer.presets import ClaudePreset, CodexPreset

        presets: dict[str, type[CommandModel]] = {"claude": ClaudePreset, "codex": CodexPreset}
        return presets.get(settings.text("summarizer.command"), CommandModel)(settings)
    from optmemd.summarizer.endpoints import AnthropicModel, OpenAIModel

    return (AnthropicModel if settings.summarizer_backend == "anthropic" else OpenAIModel)(settings)
