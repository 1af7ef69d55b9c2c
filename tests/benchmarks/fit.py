"""Fits the weights and bars of retrieval, and writes optmemd/retrieval/weights.json.

The features come from the product's own pipeline. quality.py says how well the result does.
"""

import argparse
import json
import math
import os
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from optmemd.memory.memory import Memory
from optmemd.retrieval import features, pipeline, scoring, search, similar
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.embedding.profiles import ENGLISH, MULTILINGUAL
from optmemd.retrieval.hooks import prompt as hook
from optmemd.retrieval.hooks import subjects
from optmemd.retrieval.index.lexicon import Effort
from optmemd.retrieval.memories import split_key
from optmemd.retrieval.query import parse_query
from optmemd.retrieval.scoring import Scorer
from tests.support import labelled
from tests.support.machine import DATA

TRAINING = ("workdays", "subjects", "diary", "trades", "languages", "monorepo")
METHODS = {scoring.BY_WORDS: None} | {m.profile.weights: m.name for m in (ENGLISH, MULTILINGUAL)}
_FOR_SEARCH = ("workdays", "subjects", "diary")
_WITHOUT_CUES = ("workdays", "subjects")  # that the judge of such notes is fitted on
FOLDS = 3


class Recipe(NamedTuple):
    """The features of each scorer."""

    outdates: str
    parts: str
    hook: str
    hook_without_cues: str  # besides those
    hook_with_cues: str
    need: str
    search: str
    aims: dict  # the silence and precision that the hook's bars are set for, without cues and with


_HOOK = "best_fit crowd borrowed inherited outdated memory_size"
_SEARCH = "relative_coverage borrowed beside named_date inherited"
BY_WORDS = Recipe(
    outdates="root_overlap rarest change crowd",
    parts="rarest same_name distance",
    hook=f"{_HOOK} overlap shared relative_coverage chatter length",
    hook_without_cues="",
    hook_with_cues="cue_overlap",
    need="score best_fit crowd small_talk shared",
    search=_SEARCH,
    aims={"plain": (0.85, 0.55), "cued": (0.85, 0.58)},
)
WITH_MEANING = Recipe(
    outdates="root_overlap rarest change crowd cosine",
    parts="rarest same_name distance cosine",
    hook=f"{_HOOK} cosine length beside",
    hook_without_cues="overlap shortfall",
    hook_with_cues="cue_overlap cue_cosine shared chatter commonness",
    need="score best_fit crowd chatter commonness memory_size",
    search=f"{_SEARCH} centred_cosine",
    aims={"plain": (0.85, 0.55), "cued": (0.88, 0.6)},
)
ACROSS_LANGUAGES = WITH_MEANING._replace(
    hook=f"{WITH_MEANING.hook} strange_cosine", hook_without_cues="overlap shortfall chatter"
)
AFTER_AN_ERROR = (0.95, 0.7)  # the same, after an error
FALSE_HINTS = {False: 0.11, True: 0.07}  # the share of unrelated notes, without cues and with
KINDS = {"chat": 8, "joined": 0.3, "foreign": 3}  # the weights of prompts
# Chosen, not fitted. A session that is on record says more than a date does.
PART_BARS = {"plain": 0.8, "cued": 0.55, "session": 0.25}
REWORDED = 0.775  # chosen too: the sets have no note that is reworded on the day of its saving
RIDGE = 3  # on features of variance 1
WEAK = 0.1  # the share of right first results that search may call weak
UNRELATED = 0.02  # the share of needed notes whose cosine may count as none
BLUR = 0.6  # in the logarithm of the odds
_BARS = [step / 100 for step in range(5, 100)]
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
        fitted -= step / max(1, max(turn - 40, 1) * abs(step * spread).max())  # or it may oscillate
        if abs(step).max() < 1e-6:
            return fitted.round(3).tolist()
    raise ArithmeticError("the fit does not converge")


@contextmanager
def using(scorers):
    """The product scores with these, in this process."""

    def scorer(method, purpose, is_cued):
        return is_cued and scorers.get(f"{purpose}, cued") or scorers.get(purpose, _UNFITTED)

    with patch.object(scoring, "scorer", scorer):
        yield


def load_model(name):
    """It embeds each text once."""
    from optmemd.retrieval.embedding import model

    model.load(name, True)
    embedder = model.load(name, False)  # the one that commands will use
    embedder._token_vectors = cache(embedder._token_vectors)
    embedder.begin = lambda text, is_query: None  # it would pass by that cache
    return embedder


class Case(NamedTuple):
    """A note or a prompt, with its candidates: for each, the labelled note and the features."""

    set: str
    variant: str
    fold: int
    subject: dict
    candidates: list


class Trainer:
    """Collects the features of all training cases once. Without an embedder, those for words."""

    def __init__(self, folder, embedder=None):
        self.sets = [labelled.read_set(DATA / name) for name in TRAINING]
        self._folder, self._embedder = Path(folder), embedder
        self._is_for_english = bool(embedder) and embedder.profile == ENGLISH.profile
        with_meaning = WITH_MEANING if self._is_for_english else ACROSS_LANGUAGES
        self._recipe = with_meaning if embedder else BY_WORDS
        self.pairs, self.parts, self.prompts, self.questions = [], [], [], []
        for variant, data in self._variants():
            if variant in ("plain", "cued") and not data.is_for_search_alone:
                self._collect_pairs(variant, data)
        # `inherited` and `outdated` come from the judge. In training, it is the one that ships.
        with using(self._judges(self.pairs)):
            for variant, data in self._variants():
                self._collect_prompts(variant, data)

    def fitted(self, without=None):
        """The scorers, from all cases, or from those outside a fold."""

        def kept(cases):
            return [c for c in cases if without is None or c.fold not in (without, -1)]

        scorers = self._judges(kept(self.pairs))
        scorers["parts"] = _parts(self._recipe, kept(self.parts))
        for suffix, variant in ("", "plain"), (", cued", "cued"):
            cases = [c for c in kept(self.parts) if c.variant == variant]
            links = _links(scorers["parts"], cases)
            both = _hook(self._recipe, kept(self.prompts), variant, links)
            scorers[f"hook{suffix}"], scorers[f"need{suffix}"] = both
        return scorers | {"search": _search(self._recipe, kept(self.questions))}

    def _variants(self):
        """Each set without cues and with them; some with half of them, and among other notes."""
        sets = {data.name: data for data in self.sets}
        for data in self.sets:
            if data.name == "languages" and self._is_for_english:
                # Such a memory has this model only until the other one is downloaded.
                chat = [
                    each | {"weight": 1, "weight for need": 3}
                    for each in data.prompts
                    if each["kind"] == "chat"
                ]
                data = data._replace(prompts=chat)
            yield "plain", data.with_cues(0)
            if any(note["when"] for note in data.notes):
                yield "cued", data
        yield "mixed", sets["workdays"].with_cues(2)
        yield "mixed", sets["trades"].with_cues(2)
        others = [*sets["trades"].notes, *sets["monorepo"].notes]
        others = [note | {"fact": None, "id": None, "when": None} for note in others]
        yield "plain, crowded", sets["workdays"].with_cues(0).among(others)
        yield "cued, crowded", sets["workdays"].among(others)

    @contextmanager
    def _opened(self, variant, data, names):
        with ExitStack() as stack:
            paths = [self._folder / f"{data.name} {variant} {name}" for name in names]
            for path, name in zip(paths, names, strict=True):
                if not path.exists():
                    labelled.write_log(path, data.memories[name])
            memories, meaning = [stack.enter_context(Memory(str(path))) for path in paths], None
            for memory in memories:
                memory.refresh()
            if self._embedder:
                from optmemd.retrieval.embedding.meaning import Meaning

                (meaning := Meaning(memories, self._embedder)).catch_up(10_000)
            yield stack.enter_context(Corpus(memories, Effort(math.inf))), meaning

    def _collect_pairs(self, variant, data):
        if data.name == "languages" and self._is_for_english:
            return
        for name, notes in data.memories.items():
            with self._opened(variant, data, [name]) as (corpus, meaning):
                for note in corpus.read(range(len(notes))):
                    own = notes[note.key]
                    case = partial(Case, data.name, variant, data.fold_of(own, FOLDS), own)
                    if others := similar.earlier_candidates(corpus, note):
                        pairs = features.of_pairs(corpus, note, others, meaning).items()
                        self.pairs.append(case([(notes[e.key], pair) for e, pair in pairs]))
                    if others := subjects.saved_with(corpus, note):
                        pairs = features.of_parts(corpus, note, others, meaning)
                        found = zip((notes[e.key] for e in others), pairs, strict=True)
                        self.parts.append(case(list(found)))

    def _collect_prompts(self, variant, data):
        for name in data.memories:
            if not (prompts := [each for each in data.prompts if each["project"] == name]):
                continue
            names = data.read_for(prompts[0])
            with self._opened(variant, data, names) as (corpus, meaning):

                def case(prompt, scored, names=names):
                    places = [split_key(each.note.key) for each in scored]
                    notes = [data.memories[names[at]][note_id] for at, note_id in places]
                    found = list(zip(notes, (each.features for each in scored), strict=True))
                    return Case(data.name, variant, data.fold_of(prompt, FOLDS), prompt, found)

                for each in () if data.is_for_search_alone else [*prompts, *_joined(prompts)]:
                    scored = hook.scored_for(corpus, meaning, each["prompt"], "prompt")
                    self.prompts.append(case(each, scored))
                for each in prompts if "crowded" not in variant else ():
                    if each["kind"] == "question":
                        query = parse_query([each["prompt"]], 10, "", "", "2030-01-01")
                        passage = search.passage_of(corpus, query)
                        scored = search.scored_for(corpus, meaning, query, passage)
                        self.questions.append(case(each, scored))

    def _judges(self, cases):
        judges = {}
        for name, is_cued in ("outdates", False), ("outdates, cued", True):
            own = [c for c in cases if c.variant == ("cued" if is_cued else "plain")]
            own = own if is_cued else [c for c in own if c.set in _WITHOUT_CUES]
            judges[name] = _judge(self._recipe, own, is_cued)
        return judges


def _joined(prompts):
    """Prompts with two subjects, each made of two short ones."""
    short = [each for each in prompts if each["gold"] and len(each["prompt"]) < 170]
    return [
        one
        | {"prompt": f"{one['prompt']}\n{other['prompt']}", "kind": "joined"}
        | {label: one[label] | other[label] for label in ("gold", "also")}
        for one, other in list(zip(short, short[len(short) // 2 :], strict=False))[::4]
    ]


def _weight(case):
    """The workdays are the most lifelike set, and small talk the most common prompt."""
    of_kind = KINDS.get(case.subject.get("kind"), 1)
    return (3 if case.set == "workdays" else 1) * case.subject.get("weight", of_kind)


def _judge(recipe, cases, is_cued):
    """Repeats are rarer than updates, and count as much together."""
    judge = Scorer(0, {}, {"reworded": REWORDED})
    cases = [
        case._replace(candidates=found)
        for case in cases
        if (found := [each for each in case.candidates if not pipeline.is_part(judge, each[1])])
    ]
    repeats, updates = (
        sum(c.subject[k] is not None for c in cases) for k in ("repeats", "replaces")
    )
    rows = [
        (pair, is_it, updates / repeats if is_it and case.subject["repeats"] is not None else 1)
        for case in cases
        for other, pair in case.candidates
        for is_it in [other["fact"] == case.subject["earlier"]]
        if not is_cued or case.subject["when"] and other["when"]
    ]
    judge = regression(recipe.outdates.split(), rows)._replace(bars=judge.bars)
    unrelated = [c for c in cases if c.subject["earlier"] is None and c.set == "workdays"]
    highest = [max(judge.probability(pair) for _, pair in c.candidates) for c in unrelated]
    bar = _quantile(highest, 1 - FALSE_HINTS[is_cued])
    return judge._replace(bars=judge.bars | {"similar": bar})


def _parts(recipe, cases):
    """In the workdays, the notes of a day are about different things."""
    rows = [
        (pair, bool(other.get("subject")) and other["subject"] == case.subject["subject"], 1)
        for case in cases
        for other, pair in case.candidates
        if case.set != "subjects"  # which has no such labels
    ]
    return regression(recipe.parts.split(), rows)._replace(bars=PART_BARS)


def _links(scorer, cases):
    """By the set and a note's id, the facts of the notes that count as its parts."""
    return {
        (case.set, case.subject["id"]): [
            other["fact"]
            for other, pair in case.candidates
            if scorer.probability(pair) > scorer.bars[case.variant]
        ]
        for case in cases
    }


def _rows(case, is_wanted=lambda note: True):
    """Notes that are only fair to show teach nothing, and nor do those that a later one repeats."""
    gold = case.subject["gold"]
    seen = case.subject["also"] - gold
    for note, each in case.candidates:
        if is_wanted(note) and (note["fact"] is None or note["fact"] not in seen):
            yield each, note["fact"] in gold, _weight(case)
        seen.add(note["fact"])


def _with_score(scorer, rows):
    return [(each | {"score": scorer.score(each)}, *rest) for each, *rest in rows]


def _extended(scorer, second):
    """Adds the features of a second scorer, which was fitted with the score of the first."""
    unit = second.weights["score"]
    more = {name: round(w / unit, 3) for name, w in second.weights.items() if name != "score"}
    return scorer._replace(weights=scorer.weights | more)


def _hook(recipe, cases, variant, links):
    """The scorers for notes and for the prompt's need, for notes without cues or with them."""
    is_cued = variant == "cued"
    own = [case for case in cases if case.variant.startswith("plain") != is_cued]
    rows = [row for case in own for row in _rows(case, lambda note: bool(note["when"]) == is_cued)]
    more = recipe.hook_with_cues if is_cued else recipe.hook_without_cues
    scorer = regression(f"{recipe.hook} {more}".split(), rows)

    def best_first(case):
        found = [(note, each | {"score": scorer.score(each)}) for note, each in case.candidates]
        return case._replace(candidates=sorted(found, key=lambda each: -each[1]["score"]))

    own = list(map(best_first, own))
    rows = [
        (best, bool(case.subject["gold"]), case.subject.get("weight for need", _weight(case)))
        for case in own
        for note, best in case.candidates[:1]
        if bool(note["when"]) == is_cued
        # Where the best note is a wrong one, its features say nothing of the need.
        if not case.subject["gold"] or _is_fair(note["fact"], case)
    ]
    need = regression(recipe.need.split(), rows)
    own = [c for c in own if (c.set, c.variant) == ("workdays", variant)]
    own = [c for c in own if c.subject["kind"] != "joined"]
    aims = {"prompt": recipe.aims[variant], "error": AFTER_AN_ERROR}
    bars = {kind: _bars(need, own, links, kind, *each) for kind, each in aims.items()}
    return (
        scorer._replace(bars={kind: for_notes for kind, (for_notes, _) in bars.items()}),
        need._replace(bars={kind: for_need for kind, (_, for_need) in bars.items()}),
    )


def _is_fair(fact, case):
    return fact in case.subject["gold"] | case.subject["also"]


def _bars(need, cases, links, kind, silence, precision):
    """The lowest for notes and for the need that meet the aims on the workdays, the hardest set."""
    needs = [need.score(c.candidates[0][1]) if c.candidates else -math.inf for c in cases]
    idle = np.array([e for e, case in zip(needs, cases, strict=True) if not case.subject["gold"]])
    for_need = next(bar for bar in _BARS if 1 - _passing(idle, bar).mean() >= silence)
    rows = []
    for case, passes in zip(cases, _passing(np.array(needs), for_need), strict=True):
        shown = {}
        for note, each in case.candidates[: hook.MOST_NOTES[kind]]:
            for fact in note["fact"], *links.get((case.set, note["id"]), ()):
                shown.setdefault(fact, (each["score"], passes, _is_fair(fact, case)))
        rows += shown.values()
    scores, passes, is_fair = np.array(rows).T
    reached = (np.average(is_fair, weights=passes * _passing(scores, bar)) for bar in _BARS)
    return next(b for b, e in zip(_BARS, reached, strict=True) if e >= precision), for_need


def _passing(scores, bar):
    """A score near the bar passes in part, so that no single prompt decides where the bar lies."""
    return (1 + np.tanh((scores - math.log(bar / (1 - bar))) / BLUR)) / 2


def _search(recipe, cases):
    """Cues get their weights afterwards, so that they change nothing for notes without them."""
    plain = [c for c in cases if c.variant == "plain" and c.set in _FOR_SEARCH and c.candidates]
    scorer = ranking(recipe.search.split(), [list(_rows(case)) for case in plain])
    cued = [_with_score(scorer, _rows(case)) for case in cases if case.variant != "plain"]
    scorer = _extended(scorer, ranking(["score", "cued", "cue_gain"], cued))
    firsts = [(c, max(c.candidates, key=lambda e: scorer.score(e[1]))) for c in plain]
    right = [each for case, (note, each) in firsts if note["fact"] in case.subject["gold"]]
    needed = [each for case in plain for each, is_needed, _ in _rows(case) if is_needed]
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


def write(method, scorers):
    path = Path(scoring.WEIGHTS_FILE)
    methods = json.loads(path.read_text())["methods"]
    methods[method] = {name: scorer._asdict() for name, scorer in scorers.items()}
    path.write_text(json.dumps({"methods": methods}, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    with scratch_home() as home:
        for method in parser.parse_args().methods:
            embedder = METHODS[method] and load_model(METHODS[method])
            write(method, Trainer(home / method, embedder).fitted())


if __name__ == "__main__":
    main()
