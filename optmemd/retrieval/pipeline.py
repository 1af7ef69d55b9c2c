"""From a text to scored notes: candidates, then named features, then the scorer.

`search` and the hooks differ only in their weights, and in what they do with the result.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from optmemd.retrieval import candidates, features, scoring
from optmemd.retrieval.candidates import Filter, Passage, Reach
from optmemd.retrieval.corpus import Candidate, Corpus
from optmemd.retrieval.scoring import Features, Scorer

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning


class Question(NamedTuple):
    purpose: scoring.Purpose
    passages: Sequence[Passage]  # that have been looked up
    reach: Reach
    is_eligible: Filter | None = None
    names_date: Callable[[str], bool] = lambda date: False
    wants_latest: bool = True


class Scored(NamedTuple):
    note: Candidate
    score: float
    features: Features
    passage: Passage  # that it fits best
    successors: list[Candidate]  # later notes that seem to outdate it
    has_copies: bool


def scorer_for(purpose: scoring.Purpose, meaning: Meaning | None) -> Scorer:
    return scoring.scorer(meaning.weights if meaning else scoring.BY_WORDS, purpose)


def ranked(corpus: Corpus, meaning: Meaning | None, question: Question) -> list[Scored]:
    """The best first, and the newer among equals."""
    purpose, passages, reach, is_eligible, names_date, wants_latest = question
    by_words = candidates.by_words(corpus, passages, reach, is_eligible)
    embedded = candidates.worth_embedding(passages, by_words.values()) if meaning else []
    near = candidates.by_meaning(corpus, meaning, embedded, reach, is_eligible) if meaning else []
    leaders = [*by_words][: reach.leaders] + near[: reach.leaders]
    beside = candidates.neighbours_of(corpus, leaders, is_eligible) if reach.has_neighbours else []
    has_copies = without_copies([*by_words, *near, *beside], names_date)
    if not (notes := list(has_copies)):
        return []

    cosines = meaning.to_texts([note.key for note in notes]) if meaning else [[]] * len(notes)
    pool, matched = dict[Candidate, Features](), dict[Candidate, Passage]()
    for note, own in zip(notes, cosines, strict=True):
        with_passage = dict(zip(embedded, own, strict=True))
        matches = {p: features.of_match(note, p, with_passage.get(p, {})) for p in passages}
        matched[note] = max(matches, key=lambda passage: matches[passage]["fit"])
        pool[note] = matches[matched[note]] | {"named_date": names_date(note.date)}
    features.add_of_pool(pool, matched)
    successors = _add_updates(corpus, meaning, pool, reach.leaders) if wants_latest else {}

    score = scorer_for(purpose, meaning).score
    scored = [
        Scored(note, score(each), each, matched[note], successors.get(note, []), copied)
        for (note, each), copied in zip(pool.items(), has_copies.values(), strict=True)
    ]
    return sorted(scored, key=lambda e: (round(e.score, 4), e.note.age), reverse=True)


def outdates(
    corpus: Corpus,
    meaning: Meaning | None,
    note: Candidate,
    others: Sequence[Candidate],
    after: str | None = None,
) -> dict[Candidate, float]:
    """The one judge: how likely the later of two notes is to repeat or outdate the earlier."""
    probability = scorer_for("outdates", meaning).probability
    pairs = features.of_pairs(corpus, note, others, meaning, after)
    return {e: 1 if e.text == note.text else probability(pair) for e, pair in pairs.items()}


def successors_first(scored: Sequence[Scored]) -> list[Scored]:
    """Moves each note above those that it seems to outdate."""
    order: dict[Candidate, Scored] = {}

    def place(each: Scored) -> None:
        for later in scored if each.successors else ():
            if later.note in each.successors and later.note not in order:
                place(later)
        order[each.note] = each

    for each in scored:
        place(each)
    return list(order.values())


def without_copies(
    notes: Iterable[Candidate], names_date: Callable[[str], bool]
) -> dict[Candidate, bool]:
    """The newest of each text, or the one of a day that is named; and whether it has copies."""
    copies: dict[Hashable, set[Candidate]] = {}
    for note in notes:
        copies.setdefault(candidates.identity(note), set()).add(note)
    return {
        max(same, key=lambda note: (names_date(note.date), note.age)): len(same) > 1
        for same in copies.values()
    }


def _add_updates(
    corpus: Corpus, meaning: Meaning | None, pool: dict[Candidate, Features], most: int
) -> dict[Candidate, list[Candidate]]:
    """The new wording of a fact often lacks the words by which it is asked for, so it inherits."""
    successors: dict[Candidate, list[Candidate]] = {}
    bar = scorer_for("outdates", meaning).bars["similar"]
    leaders = sorted(pool, key=lambda note: (pool[note]["fit"], note.age))[-most:]
    last_day = max(note.age[0] for note in pool)  # the notes of one day are parts of one thing
    leaders = sorted((note for note in leaders if note.age[0] < last_day), key=lambda n: n.age)
    corpus.weigh(each for note in leaders for each in note.telling)
    for old in leaders:
        others, own = [note for note in pool if note is not old], pool[old]
        fit = own["fit"] + own.get("inherited", 0)
        for new, chance in outdates(corpus, meaning, old, others, after=old.age[0]).items():
            if new.stands:
                later, sureness = pool[new], chance / (chance + bar)
                later["inherited"] = max(later.get("inherited", 0), sureness * (fit - later["fit"]))
                own["outdated"] = max(own.get("outdated", 0), chance)
                if chance > 0.5:
                    successors.setdefault(old, []).append(new)
    return successors
