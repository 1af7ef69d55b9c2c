"""Scores of thousands of notes. The loops over all of them run in C."""

from collections.abc import Iterable, Mapping


def add_to(scores: dict[int, float], keys: Iterable[int], gain: float) -> None:
    gains = dict.fromkeys(keys, gain)
    for key in gains.keys() & scores.keys():
        gains[key] += scores[key]
    scores |= gains


def best_first(scores: Mapping[int, float]) -> list[int]:
    """Among equals, the highest key first."""
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)
