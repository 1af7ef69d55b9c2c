"""Scores the judge of lessons on unseen prompts. With --fit, first writes its weights."""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np

from optmemd.lessons import judge
from tests.benchmarks.harness import header, row
from tests.support.machine import DATA

FALSE_ALARMS = 0.025  # allowed on each writer's other prompts, by the weights of the rest
KINDS = {"remind": ("correction", "rule"), "lesson": ("correction", "rule", "fact")}
_FOLDS = 5
_STEPS, _PENALTY, _SMALLEST = 150, 3.0, 0.04


def prompts(name):
    return list(map(json.loads, (DATA / "lessons" / name).read_text().splitlines()))


def fitted(texts, labels):
    """Logistic regression over a soft maximum of sentences. A telling feature is penalised less."""
    counts = Counter(name for text in texts for name in set().union(*text))
    names = sorted(name for name, count in counts.items() if count > 2)
    index = {name: at for at, name in enumerate(names)}
    sentences = [(at, each) for at, text in enumerate(texts) for each in text]
    text_of = np.array([at for at, _ in sentences])
    pairs = [(at, index[n]) for at, (_, each) in enumerate(sentences) for n in each if n in index]
    sentence, feature = np.array(sorted(pairs)).T
    is_positive = labels[text_of[sentence]]
    found = (np.bincount(feature, each, len(names)) + 1 for each in (is_positive, ~is_positive))
    positive, negative = (each / each.sum() for each in found)
    scale = np.abs(np.log(positive / negative)) + 0.5
    scale[index["^"]] = 10  # every sentence has it, so it is the bias
    weights, mean, square = np.zeros((3, len(names)))
    for step in range(1, _STEPS + 1):  # of Adam
        odds = np.exp(np.bincount(sentence, (weights * scale)[feature], len(sentences)))
        total = np.bincount(text_of, odds, len(texts))
        error = (total / (1 + total) - labels)[text_of] * odds / total[text_of]
        slope = np.bincount(feature, error[sentence], len(names)) * scale + _PENALTY * weights
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-3)
        weights -= 0.05 * (1 - step / _STEPS) * move
    found = zip(names, (weights * scale).round(2).tolist(), strict=True)
    return {name: weight for name, weight in found if abs(weight) >= _SMALLEST}


def model_for(kinds):
    rows = [each for each in prompts("prompts.jsonl") if each["kind"] in (*kinds, "other")]
    rows = [each for each in rows if judge.features_of(each["prompt"])]
    texts = [judge.features_of(each["prompt"]) for each in rows]
    labels = np.array([each["kind"] in kinds for each in rows])
    writers, scores = np.array([each["writer"] for each in rows]), np.zeros(len(rows))
    for fold in range(_FOLDS):
        rest = np.flatnonzero(writers % _FOLDS != fold)
        weights = fitted([texts[at] for at in rest], labels[rest])
        for at in np.flatnonzero(writers % _FOLDS == fold):
            scores[at] = judge.score(weights, rows[at]["prompt"])
    is_english = np.array(["language" not in each for each in rows])
    threshold = round(float(np.quantile(scores[is_english & ~labels], 1 - FALSE_ALARMS)), 2)
    caught = (scores[is_english & labels] >= threshold).mean()
    print(f"Of English {', '.join(kinds)}, each writer's by the rest's weights: {caught:.3f}")
    return {"threshold": threshold, "weights": fitted(texts, labels)}


def rates(rows):
    """The shares that get a reminder: of corrections and rules, and of the other prompts."""
    groups = ([each for each in rows if (each["kind"] == "other") == it] for it in (False, True))
    return [np.mean([judge.calls_for_a_note(r["prompt"]) for r in group]) for group in groups]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--no-score", action="store_true", help="while trying out features")
    options = parser.parse_args()
    for name, kinds in KINDS.items() if options.fit else ():
        text = json.dumps(model_for(kinds), ensure_ascii=False, separators=(",", ":"))
        Path(judge.model_path(name)).write_text(f"{text}\n")
    if options.no_score:
        return
    header("Prompts", "Count", "Corrections and rules caught", "Others that fire")
    for name, is_foreign in ("English", False), ("Other languages", True):
        rows = [each for each in prompts("unseen.jsonl") if ("language" in each) == is_foreign]
        row(name, len(rows), *(f"{rate:.3f}" for rate in rates(rows)))


if __name__ == "__main__":
    main()
