"""Tells whether a prompt holds a lesson: a correction, a standing rule or a lasting fact.

A linear model weighs a prompt's words, their classes, and pairs of those. Its weights are
written by `tests.benchmarks.lessons`.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise
from math import exp, inf
from typing import Any

from optmemd.harnesses.events import working_commands

_END_CHARS = 1000  # that are read of each end. Between them lies what was pasted
_PASTED = re.compile(r"```.*?(?:```|\Z)|^(?: {4}|\t|> |\$ |[+-]{3} |@@ ).*?$", re.S | re.M)
_SENTENCE = re.compile(r"(?:[^\n.!?。！？]|[.!?](?=\S))+[.!?。！？]*")
_CODE = re.compile(r"`[^`]*`|\S*\w[/_.]\w\S*\w")
_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+|\d+|[?!,;:\"？，]")
_LONG_STEM = 6  # letters, past which the endings of a word differ
_ENDINGS = ("ed", "ing", "s", "ly")

# Words that count alike, so that a rare one is weighed with its fellows.
_CLASSES = {
    "NOT": "dont never no not nope nah isnt arent wasnt doesnt didnt shouldnt cant wont avoid stop "
    "quit nothing nobody none neither",
    "EVERY": "always never every each any all whenever anytime anything everything everywhere "
    "anywhere ever wherever whatever",
    "WE": "we our us were weve ours team repo codebase project company",
    "I": "i im ive id my me",
    "YOU": "you u youre youve your ur youd yours",
    "DID": "did didnt made put wrote added changed removed deleted used ran broke missed forgot "
    "skipped left ignored edited touched said claimed assumed invented renamed pushed committed "
    "dropped reverted gave picked took got went introduced hardcoded rewrote overwrote misread "
    "misunderstood replaced created installed",
    "ASKED": "told said asked meant wanted mentioned specified agreed requested explained",
    "MUST": "must should shall need needs has have required mandatory ought supposed",
    "PREFER": "prefer prefers preference like hate dislike rather want expect",
    "NORM": "rule convention policy standard habit practice style default general generally "
    "guideline principle standing permanent permanently",
    "LATER": "future forward forwards onwards onward henceforth sessions remember memorize "
    "reference record reminder note mind",
    "WRONG": "wrong incorrect mistake mistaken false untrue opposite backwards nonsense",
    "UNDO": "revert undo restore back rollback",
    "ONCE": "today tonight just temporarily quick quickly once moment yet now",
    "MAKE": "add create write implement build make fix generate set update refactor rename convert "
    "move remove show explain find check run look help draft bump migrate investigate",
    "ASK": "what whats why how where which who can could would is are does do should",
    "WHEN": "when whenever if before after unless until",
    "FAILS": "fails failing crashes returns throws shows hangs breaks loads fires bug error",
    "THANKS": "thanks thank great perfect nice good awesome cool lgtm yes yep ok okay",
    "QUESTION": "? ？",
    "DET": "the this that these those it",
}
_CLASSES_OF: dict[str, list[str]] = {}
for _name, _words in _CLASSES.items():
    for _word in _words.split():
        _CLASSES_OF.setdefault(_word, []).append(_name)


def calls_for_a_note(prompt: str) -> bool:
    """Whether the user corrects the agent, or states a standing rule."""
    model = _model("remind")
    return bool(score(model["weights"], prompt) >= model["threshold"])


def worth_of(prompt: str) -> float:
    """From 0 to 1: how likely it is such a prompt, or one with a decision or a lasting fact."""
    return 1 / (1 + exp(-max(score(_model("lesson")["weights"], prompt), -50)))


def command_key(command: str) -> str:
    """What stays the same when a command is tried again. Empty if it only shows something."""
    return "".join(working_commands(command)[-1:])


def features_of(prompt: str) -> list[set[str]]:
    """For each sentence. One that holds a lesson is enough, however much else is said."""
    if len(prompt) > 2 * _END_CHARS:
        prompt = f"{prompt[:_END_CHARS]}\n{prompt[-_END_CHARS:]}"
    text = _CODE.sub(" code ", _PASTED.sub("", prompt)).lower()
    found = (_TOKEN.findall(each) for each in _SENTENCE.findall(re.sub("['’]", "", text)))
    sentences = [[(_stem(word), _classes(word)) for word in words] for words in found if words]
    around = {f"in {name}" for words in sentences for _, classes in words for name in classes}
    around |= {f"opens {name}" for (stem, classes), *_ in sentences for name in (stem, *classes)}
    around.add(f"sentences {min(len(sentences), 4)}")
    return [{f"at {min(at, 2)}", *around, *_features(each)} for at, each in enumerate(sentences)]


def _stem(word: str) -> str:
    return "0" if word.isdigit() else word[:_LONG_STEM]


def _classes(word: str) -> list[str]:
    endings = _ENDINGS if len(word) > 4 else ()
    return _CLASSES_OF.get(word) or [each.upper() for each in endings if word.endswith(each)]


def _features(words: list[tuple[str, list[str]]]) -> Iterator[str]:
    yield from ("^", f"length {len(words).bit_length()}", *(stem for stem, _ in words))
    for first, second in pairwise([["^"], *([stem, *classes] for stem, classes in words), ["$"]]):
        yield from (f"{a} {b}" for a in first for b in second)
    present = sorted({name for _, classes in words for name in classes})
    yield from (f"{a}+{b}" for at, a in enumerate(present) for b in present[at:])
    yield from (f"^{words[0][0]}+{name}" for name in present)


def score(weights: Mapping[str, float], prompt: str) -> float:
    scores = (sum(weights.get(name, 0) for name in each) for each in features_of(prompt))
    return max(scores, default=-inf)


def model_path(name: str) -> str:
    return f"{os.path.dirname(__file__)}/{name}.json"


@cache
def _model(name: str) -> Any:
    with open(model_path(name), "rb") as file:
        return json.load(file)
