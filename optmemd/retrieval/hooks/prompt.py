"""Finds the notes that a moment calls for, in the global memory and a project's together."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from optmemd.retrieval import features as relevance
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.features import Candidate, Choice
from optmemd.retrieval.hooks.passages import passages_of, respellings
from optmemd.retrieval.likeness import total_weight, words_of
from optmemd.retrieval.memories import split_key
from optmemd.retrieval.tally import add_to, best_first

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.nearness import Nearness

ERROR_MARGIN = 0.05
_POOL = 16  # notes by words, and as many by meaning
_MOST_HOLDERS = 1500
_MOST_WORDS_FOLLOWED = 48
_MOST_RESPELT = 4
_RESPELT_WEIGHT = 0.7
_LEAST_ASKED = 1.0  # or a prompt of two everyday words would fit well wherever they are
_MOST_NAMED = 2
_MOST_EMBEDDED = 3
_IDENTIFIER = re.compile(r"\b(?=\w{8})(?:[A-Za-z0-9]+_\w+|[A-Z]{8,}|[A-Z]?[a-z]+[A-Z]\w+)\b")
_LETTERS = re.compile(r"\b[a-z]{5,20}\b")


def notes_for(corpus: Corpus, text: str, nearness: Nearness | None, is_error: bool) -> list[Choice]:
    passages = passages_of(text)
    asked = [_words_in(passage) for passage in passages]
    known = set(corpus.weigh(set().union(*asked)))
    if not is_error:
        known |= _add_respellings(corpus, passages, asked, known)
    by_words = _sharing_most(corpus, asked, known, _POOL)
    if not any(asked) or not (by_words or nearness):
        return []
    embedded = _worth_embedding(len(passages), by_words)
    near = nearness.nearest([passages[at] for at in embedded], _POOL) if nearness else []
    rule = relevance.WITH_MEANING if nearness else relevance.BY_WORDS
    found: dict[int, Candidate] = {}

    def add(keys: Iterable[int]) -> None:
        notes = {key: note for key in keys if key not in found and (note := corpus.note(key))}
        words = {key: frozenset(_words_in(note.text)) for key, note in notes.items()}
        corpus.weigh(set().union(*words.values()))
        for key, note in notes.items():
            fits = [_overlap(corpus, each, words[key]) for each in asked]
            cosines = nearness.to_texts(key) if nearness else []
            for at, cosine in zip(embedded, cosines, strict=False):
                fits[at] = max(fits[at], (fits[at] + cosine) / 2)
            matched = words[key] & asked[fits.index(max(fits))]
            among = corpus.memories[split_key(key)[0]].log.count
            found[key] = Candidate(key, among, note.date, note.text, words[key], max(fits), matched)

    add([*by_words, *near])
    if not nearness:  # meaning brings a note's successors by itself
        for leader in sorted(found.values(), key=lambda each: -each.fit)[:2]:
            if relevance.could_pass(leader, rule):  # or it has no fit worth inheriting
                add(_sharing_most(corpus, [set(leader.words)], set(leader.words), 5))
    add([later for key in found for later in corpus.in_place_of(key)])
    rule = rule._replace(gate=rule.gate + ERROR_MARGIN) if is_error else rule
    cosine = nearness.between if nearness else None
    standing = _with_names(_standing(corpus, found), " ".join(passages))
    return relevance.chosen(standing, corpus.weights, cosine, rule, len(passages))


def _words_in(passage: str) -> set[str]:
    """Where a script has no spaces, pairs of characters stand for words."""
    words = set(words_of(passage))
    return words if passage.isascii() else {w for w in words if len(w) > 1 or w.isascii()} or words


def _standing(corpus: Corpus, found: dict[int, Candidate]) -> list[Candidate]:
    """A replaced note passes its fit on, and leaves. Of copies, the newest stays."""
    for key, old in list(found.items()):
        for later in corpus.in_place_of(key):
            if later in found and found[later].fit < old.fit:
                found[later] = found[later]._replace(fit=old.fit)
    standing = [each for key, each in found.items() if corpus.in_place_of(key) == [key]]
    newest_last = sorted(standing, key=lambda each: (each.date, each.key))
    return list({each.text.strip(): each for each in newest_last}.values())


def _with_names(candidates: list[Candidate], text: str) -> list[Candidate]:
    """An exception's class says less than it seems: many errors share one."""
    names = {n for n in _IDENTIFIER.findall(text) if not n.endswith(("Error", "Exception"))}
    holders = [{each.key for each in candidates if name in each.text} for name in names]
    named = set[int]().union(*(keys for keys in holders if len(keys) <= _MOST_NAMED))
    return [each._replace(is_named=each.key in named) for each in candidates]


def _overlap(corpus: Corpus, asked: set[str], words: frozenset[str]) -> float:
    if not (shared := asked & words):
        return 0
    asked_weight = max(total_weight(asked, corpus.weights), _LEAST_ASKED)
    both = asked_weight * total_weight(words, corpus.weights)
    return total_weight(shared, corpus.weights) / math.sqrt(both)


def _add_respellings(
    corpus: Corpus, passages: list[str], asked: list[set[str]], known: set[str]
) -> set[str]:
    """People type the start and the end of a prompt. There, an unknown word may be a typo."""
    unknown = [
        (at, word, stem)
        for at in {0, len(passages) - 1}
        for word in dict.fromkeys(_LETTERS.findall(passages[at].lower()))
        for stem in words_of(word)
        if stem not in known and not relevance.is_everyday(stem)
    ]
    added = set()
    for at, word, stem in sorted(unknown, key=lambda each: -len(each[1]))[:_MOST_RESPELT]:
        for meant, _ in corpus.counts(respellings(word)).most_common(1):
            corpus.weigh([meant])
            if meant not in known and meant not in added:
                corpus.weights[meant] *= _RESPELT_WEIGHT
            asked[at] = asked[at] - {stem} | {meant}
            added.add(meant)
    return added


def _sharing_most(
    corpus: Corpus, asked: list[set[str]], known: set[str], most: int
) -> dict[int, int]:
    """Keys of notes, each with its best passage. The work does not grow with the memory."""
    shared: list[dict[int, float]] = [{} for _ in asked]
    followed = 0
    rarest_first = sorted(known, key=lambda word: (-corpus.weights[word], word))
    for word in rarest_first[:_MOST_WORDS_FOLLOWED]:
        holders, weight = corpus.holders(word), corpus.weights[word]
        for words, sums in zip(asked, shared, strict=True):
            if word in words:
                add_to(sums, holders, weight)
        if (followed := followed + len(holders)) >= _MOST_HOLDERS:
            break
    leaders = [
        (sums[key], key, at)
        for at, sums in enumerate(shared)
        for key in islice(filter(corpus.in_place_of, best_first(sums)), most)
    ]
    best: dict[int, int] = {}
    for _, key, at in sorted(leaders, reverse=True):
        best.setdefault(key, at)
    return dict(islice(best.items(), most))


def _worth_embedding(passages: int, by_words: dict[int, int]) -> list[int]:
    """The passage that words favour, the first and the last."""
    favoured = list(by_words.values())
    wanted = dict.fromkeys([*favoured[:1], 0, passages - 1, *favoured])
    return list(wanted)[:_MOST_EMBEDDED]
