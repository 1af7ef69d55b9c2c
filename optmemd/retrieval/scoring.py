"""The one scorer: a weighted sum of named features. tests/benchmarks/fit.py makes the weights."""

import json
import math
import os
from collections.abc import Mapping
from functools import cache
from typing import Literal, NamedTuple

WEIGHTS_FILE = f"{os.path.dirname(__file__)}/weights.json"
BY_WORDS = "words"  # the weights for calls without a model. Those with one are named by its profile

Features = dict[str, float]
Purpose = Literal["search", "hook", "need", "outdates", "parts"]


class Scorer(NamedTuple):
    bias: float
    weights: Mapping[str, float]
    bars: Mapping[str, float]  # that policies compare with

    def score(self, features: Features) -> float:
        """The logarithm of the odds. A feature that is left out counts as 0."""
        return self.bias + sum([w * features.get(name, 0) for name, w in self.weights.items()])

    def probability(self, features: Features) -> float:
        return 1 / (1 + math.exp(-self.score(features)))


@cache
def scorer(method: str, purpose: Purpose, is_cued: bool) -> Scorer:
    """Some purposes have other weights for notes with cues."""
    with open(WEIGHTS_FILE) as file:
        scorers = json.load(file)["methods"][method]
    return Scorer(**(is_cued and scorers.get(f"{purpose}, cued") or scorers[purpose]))
