"""Fits the weights and bars of retrieval, and writes optmemd/retrieval/weights.json.

The features come from the product's own pipeline. The scores that it prints, and keeps in that
file, are cross-validated: each memory is scored by weights and bars that were fitted without it.
"""

import argparse
import json
import os
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from optmemd.memory.memory import Memory
from optmemd.retrieval import features, scoring, search, similar
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.embedding.profiles import ENGLISH
from optmemd.retrieval.hooks import prompt as hook
from optmemd.retrieval.memories import split_key
from optmemd.retrieval.query import parse_query
from optmemd.retrieval.scoring import Scorer
from tests.support import labelled
from tests.support.machine import DATA

TRAINING = (DATA / "workdays", DATA / "subjects", DATA / "diary")


class Recipe(NamedTuple):
    outdates: str  # the features of each scorer
    hook: str
    search: str
    # A bar is the lowest that gives this silence and precision on the training data.
    hook_aims: dict
    false_similar: float  # the share of unrelated notes for which another may be named


_HOOK = "overlap best_fit borrowed inherited outdated newness memory_size"
_SEARCH = "relative_coverage borrowed beside_best named_date"
BY_WORDS = Recipe(
    outdates="overlap log_overlap change crowd",
    hook=f"{_HOOK} shared",
    search=_SEARCH,
    hook_aims={"prompt": (0.88, 0.53), "error": (0.95, 0.7)},
    false_similar=0.13,
)
WITH_MEANING = Recipe(
    outdates="log_overlap change crowd cosine",
    hook=f"{_HOOK} cosine length",
    search=f"{_SEARCH} inherited centred_cosine",
    hook_aims={"prompt": (0.88, 0.58), "error": (0.95, 0.7)},
    false_similar=0.12,
)
RIDGE = 3  # on features of variance 1
WEAK = 0.1  # the share of right first results that search may call weak
UNRELATED = 0.02  # the share of needed notes whose cosine may count as none
_UNFITTED = Scorer(0, {}, {})


def regression(names, rows):
    """Logistic, for a probability. Each row has features, a label and a weight."""
    x = np.array([[*(each.get(name, 0) for name in names), 1] for each, _, _ in rows], float)
    y, weight = np.array([row[1:] for row in rows], float).T

    def slopes(fitted):
        p = 1 / (1 + np.exp(-x @ fitted))
        return x.T @ (weight * (p - y)), (x.T * (weight * p * (1 - p))) @ x

    *weights, bias = _minimum(slopes, x.std(0))
    return Scorer(bias, dict(zip(names, weights, strict=True)), {})


def ranking(names, questions):
    """By a softmax over each question's rows, for an order alone."""
    questions = [rows for rows in questions if any(label for _, label, _ in rows)]
    xs = [np.array([[f.get(name, 0) for name in names] for f, _, _ in rows]) for rows in questions]
    ys = [np.array([label for _, label, _ in rows]) for rows in questions]

    def slopes(fitted):
        gradient = curvature = 0
        for x, y in zip(xs, ys, strict=True):
            p = np.exp(x @ fitted) / np.exp(x @ fitted).sum()
            gradient += x.T @ (p - y / y.sum())
            curvature += ((x - p @ x).T * p) @ (x - p @ x)
        return gradient, curvature

    return Scorer(0, dict(zip(names, _minimum(slopes, np.concatenate(xs).std(0)), strict=True)), {})


def _minimum(slopes, spread):
    """By Newton's method. `slopes` gives the loss's gradient and curvature."""
    ridge, fitted = np.diag(RIDGE * spread**2 + 1e-9), np.zeros(len(spread))
    for turn in range(1, 100):
        gradient, curvature = slopes(fitted)
        step = np.linalg.solve(curvature + ridge, gradient + ridge @ fitted)
        fitted -= step / max(1, turn * abs(step * spread).max())  # or a rare feature oscillates
        if abs(step).max() < 1e-6:
            return fitted.round(3).tolist()
    raise ArithmeticError("the fit does not converge")


@contextmanager
def using(scorers):
    """The product scores with these, in this process."""
    with patch.object(scoring, "scorer", lambda method, purpose: scorers.get(purpose, _UNFITTED)):
        yield


def load_model(name):
    """It embeds each text once."""
    from optmemd.retrieval.embedding import model

    model.load(name, True)
    embedder = model.load(name, False)  # the one that commands will use
    embedder._token_vectors = cache(embedder._token_vectors)
    return embedder


class Trainer:
    """Holds the training sets as stores. Without an embedder, it fits the weights for words."""

    def __init__(self, folder, embedder=None):
        self.sets = [labelled.read_set(each) for each in TRAINING]
        self._folder, self._embedder, self._stack = Path(folder), embedder, ExitStack()
        self._recipe = WITH_MEANING if embedder else BY_WORDS
        self._stores, self._pairs = {}, {}
        for data in self.sets:
            others = [n | {"fact": None} for s in self.sets if s is not data for n in s.notes]
            for name, notes in data.memories.items():
                self._add_store(name, notes)
                if not data.is_for_search_alone:
                    self._add_store(f"crowded {name}", [*others, *notes])
                    self._pairs[name] = list(self._pairs_in(name))

    def close(self):
        self._stack.close()

    def fitted(self, without=None):
        """The scorers. A project's prompts read the global memory, so that is left out with it."""
        left_out = (without, labelled.GLOBAL) if without else ()
        scorers = {"outdates": self._judge([m for m in self._pairs if m not in left_out])}
        cases = [(d, p) for d in self.sets for p in d.prompts if p["project"] != without]
        questions = [case for case in cases if case[1]["kind"] == "question"]
        cases = [(data, prompt) for data, prompt in cases if prompt["project"] in self._pairs]
        with using(scorers):
            plain = [self._scored(self._for_hook, *case) for case in cases]
            # Among more notes chance matches are more common, which the hook has to learn.
            crowded = [self._scored(self._for_hook, *case, crowded=True) for case in cases]
            found = [self._scored(self._for_search, *case) for case in questions]
        scorers["hook"] = _hook(self._recipe, plain, crowded)
        return scorers | {"search": _search(self._recipe, found)}

    def _add_store(self, name, notes):
        labelled.write_log(self._folder / name, notes)
        memory = self._stack.enter_context(Memory(str(self._folder / name)))
        memory.refresh()
        self._stores[name] = memory, notes

    def _meaning(self, memories):
        if not self._embedder:
            return None
        from optmemd.retrieval.embedding.meaning import Meaning

        meaning = Meaning(memories, self._embedder)
        meaning.catch_up(10_000)
        return meaning

    def _pairs_in(self, name):
        memory, notes = self._stores[name]
        meaning = self._meaning([memory])
        with Corpus([memory]) as corpus:
            for note in corpus.read(range(len(notes))):
                if others := similar.earlier_candidates(corpus, note):
                    pairs = features.of_pairs(corpus, note, others, meaning)
                    yield (
                        notes[note.key],
                        [(notes[e.key]["fact"], pair) for e, pair in pairs.items()],
                    )

    def _judge(self, names):
        """Repeats are rarer than updates, and count as much together."""
        cases = [case for name in names for case in self._pairs[name]]
        repeats, updates = (
            sum(n[k] is not None for n, _ in cases) for k in ("repeats", "replaces")
        )
        rows = [
            (pair, is_it, updates / repeats if is_it and note["repeats"] is not None else 1)
            for note, pairs in cases
            for fact, pair in pairs
            for is_it in [fact == note["earlier"]]
        ]
        judge = regression(self._recipe.outdates.split(), rows)
        unrelated = [pairs for note, pairs in cases if note["earlier"] is None]
        highest = [max(judge.probability(pair) for _, pair in pairs) for pairs in unrelated]
        return judge._replace(bars={"similar": _quantile(highest, 1 - self._recipe.false_similar)})

    def _scored(self, pipeline, data, prompt, crowded=False):
        """The prompt, and the fact and features of each candidate, the newest first."""
        names = data.read_for(prompt)
        if crowded:
            names[-1] = f"crowded {names[-1]}"
        memories, notes = zip(*map(self._stores.get, names), strict=True)
        with Corpus(memories) as corpus:
            scored = pipeline(corpus, self._meaning(memories), prompt["prompt"])
        places = [split_key(each.note.key) for each in scored]
        facts = [notes[position][note_id]["fact"] for position, note_id in places]
        return prompt, [(fact, each.features) for fact, each in zip(facts, scored, strict=True)]

    def _for_hook(self, corpus, meaning, text):
        return hook.scored_for(corpus, meaning, text, "prompt")

    def _for_search(self, corpus, meaning, text):
        query = parse_query([text], 10, "", "", "2030-01-01")
        return search.scored_for(corpus, meaning, query, search.passage_of(corpus, query))


def _rows(prompt, candidates):
    """Notes that are only fair to show teach nothing, and nor do those that a later one repeats."""
    seen = prompt["also"] - prompt["gold"]
    for fact, each in candidates:
        if fact is None or fact not in seen:
            yield each, fact in prompt["gold"], 1
        seen.add(fact)


def _ranked(scorer, cases):
    return [
        (prompt, sorted(((scorer.probability(f), fact) for fact, f in found), key=lambda e: -e[0]))
        for prompt, found in cases
    ]


def _hook(recipe, plain, crowded):
    scorer = regression(
        recipe.hook.split(), [row for case in plain + crowded for row in _rows(*case)]
    )
    ranked = _ranked(scorer, plain)

    def meets(bar, kind):
        most = hook.MOST_NOTES[kind]
        shown = [
            (p, [fact for chance, fact in found[:most] if chance > bar]) for p, found in ranked
        ]
        _, silence, precision = labelled.recall_silence_precision(shown)
        least_silence, least_precision = recipe.hook_aims[kind]
        return silence >= least_silence and precision >= least_precision

    bars = [step / 200 for step in range(1, 200)]
    return scorer._replace(bars={k: next(b for b in bars if meets(b, k)) for k in recipe.hook_aims})


def _search(recipe, cases):
    scorer = ranking(recipe.search.split(), [list(_rows(*case)) for case in cases])
    firsts = [
        (p, max(found, key=lambda e: scorer.probability(e[1]))) for p, found in cases if found
    ]
    right = [each for prompt, (fact, each) in firsts if fact in prompt["gold"]]
    needed = [each for prompt, found in cases for fact, each in found if fact in prompt["gold"]]
    bars = {
        "weak_coverage": _quantile([each["coverage"] for each in right], WEAK),
        "weak_cosine": _quantile([each.get("cosine", 0) for each in right], WEAK),
        "cosine": _quantile([each.get("cosine", 0) for each in needed], UNRELATED),
    }
    return scorer._replace(bars=bars)


def _quantile(values, share):
    return round(float(np.quantile(values, share)), 3)


@contextmanager
def scratch_home():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, HOME=folder):
        yield Path(folder)


def main():
    from tests.benchmarks import quality

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=ENGLISH.name)
    model = parser.parse_args().model
    with open(scoring.WEIGHTS_FILE) as file:
        content = json.load(file)
    with scratch_home() as home:
        for embedder in (None, load_model(model)):
            method = embedder.profile.weights if embedder else scoring.BY_WORDS
            trainer = Trainer(home / method, embedder)
            content["methods"][method] = {k: v._asdict() for k, v in trainer.fitted().items()}
            scores = quality.cross_validated(
                trainer, home / f"{method} held out", embedder and model
            )
            content["cross_validated"][method] = scores
            quality.report(method, scores)
            trainer.close()
    Path(scoring.WEIGHTS_FILE).write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
